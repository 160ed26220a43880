// Runs the tests that need no shards on a replica set, where they cost less. They run beside those of the sharded cluster.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openStore } from '../../src/engine/store-location.js';
import { testHistory } from '../sharing/history.js';
import { testIds } from '../sharing/ids.js';
import { testQuotas } from '../sharing/quotas.js';
import { testTombstones } from '../sharing/tombstones.js';
import { TestStore } from '../support/store.js';
import { testLargeWrites } from './large-writes.js';
import { testOutages } from './outages.js';
import { ReplicaSet } from './replica-set.js';

const set = new ReplicaSet();

beforeAll(() => set.start());
afterAll(() => set.stop());

test('a user of another database is told to give authSource, which lets it in', async () => {
  await expect(openStore({ storeUrl: `${set.origin}/usage` })).rejects.toThrow(
    /^Cannot open the store: Authentication failed\..* path is also the authentication database.*\?authSource=admin\.$/,
  );
  // Without a path, users are looked up in admin.
  for (const storeUrl of [`${set.origin}/usage?authSource=admin`, set.origin])
    await (await openStore({ storeUrl })).close();
});

describe('engines', () => {
  const newStore =
    (storeUrl = set.newDatabase().storeUrl) =>
    (options, wrapStore) =>
      TestStore.open({ ...options, storeUrl, wrapStore });
  testIds(newStore);
  testTombstones(newStore);
  testHistory(newStore);
  testQuotas(newStore);
});

describe('outages', () => testOutages(set));
describe('large writes', () => testLargeWrites(set));
