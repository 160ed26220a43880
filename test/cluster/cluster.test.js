// Runs the sharded cluster's tests from one file, because they share one cluster and some of them disrupt it.
import { afterAll, beforeAll, describe } from 'vitest';
import { testMigration } from '../sharing/migration.js';
import { testSharing } from '../sharing/suite.js';
import { TestStore } from '../support/store.js';
import { testAdapter } from './adapter.js';
import { Cluster } from './cluster.js';
import { testServers } from './servers.js';

let cluster;
let databases = 0;
const newUrl = () => `${cluster.url}/test${++databases}`;

beforeAll(async () => {
  cluster = await Cluster.start();
});
afterAll(() => cluster?.stop());

describe('the adapter', () => testAdapter(() => cluster, newUrl));

describe('engines', () => {
  const newStore =
    (storeUrl = newUrl()) =>
    (options, wrapStore) =>
      TestStore.open({ ...options, storeUrl, wrapStore });
  testSharing(newStore, { leaseMs: 2500 });
  testMigration(newStore, { killStride: 29 });
});

describe('servers', () => testServers(() => cluster, newUrl));
