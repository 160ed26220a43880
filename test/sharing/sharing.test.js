// The protocol between processes, with one RocksDB standing in for the cluster. `npm run test:cluster` uses MongoDB.
import { onTestFinished } from 'vitest';
import { RocksDbStore } from '../../src/store/rocksdb-store.js';
import { interposed } from '../support/interposed-store.js';
import { scratchFolder, TestStore } from '../support/store.js';
import { testSharing } from './suite.js';

async function newStore() {
  const shared = await RocksDbStore.open(scratchFolder());
  onTestFinished(() => shared.close());
  const inPlaceOf = (own) => interposed(shared, () => undefined, { isShared: true, close: () => own.close() });
  return (options, wrap) => TestStore.open({ ...options, wrapStore: (own) => wrap(inPlaceOf(own)) });
}

testSharing(newStore, { leaseMs: 500 });
