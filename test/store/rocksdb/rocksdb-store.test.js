import { expect, onTestFinished, test } from 'vitest';
import { RocksDbStore } from '../../../src/store/rocksdb/rocksdb-store.js';
import { scratchFolder } from '../../support/store.js';
import { testConformance } from '../conformance.js';

async function open(folder = scratchFolder()) {
  const store = await RocksDbStore.open(folder);
  onTestFinished(() => store.close());
  return store;
}

testConformance(open);

test('a store that is open is refused, with the remedy', async () => {
  const folder = scratchFolder();
  await open(folder);
  await expect(RocksDbStore.open(folder)).rejects.toThrow(/is in use by another process\. Stop that one/);
});
