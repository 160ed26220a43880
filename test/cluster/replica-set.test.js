// Runs the tests that need no shards on a replica set, where they cost less. They run beside those of the sharded cluster.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/engine/store-location.js';
import { testDefinitions } from '../sharing/definitions.js';
import { testHistory } from '../sharing/history.js';
import { testIds } from '../sharing/ids.js';
import { testQuotas } from '../sharing/quotas.js';
import { testTombstones } from '../sharing/tombstones.js';
import { Shell } from '../support/cli.js';
import { lacksKcat, MockKafka } from '../support/kafka.js';
import { killWhileConsuming } from '../support/kafka-kills.js';
import { TestStore } from '../support/store.js';
import { testLargeWrites } from './large-writes.js';
import { testOutages } from './outages.js';
import { ReplicaSet } from './replica-set.js';

const KILLS = Number(process.env.KILLS ?? 2);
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
  testDefinitions(newStore, { histories: 1, steps: 32 });
});

test.skipIf(lacksKcat)(
  'two servers on one topic count each message once, though they are killed and frozen',
  async () => {
    const kafka = await MockKafka.start(2);
    onTestFinished(() => kafka.stop());
    const flags = ['--store', set.newDatabase().storeUrl, '--lease', '2'];
    await killWhileConsuming({ shell: new Shell(), kafka, topic: 'usage', kills: KILLS, servers: 2, flags });
  },
  120_000 + KILLS * 15_000,
);

describe('outages', () => testOutages(set));
describe('large writes', () => testLargeWrites(set));
