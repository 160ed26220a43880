// Stops the migration of a format 1 store at each of its writes, and starts it again.
import { expect, test, vi } from 'vitest';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { expectMigratedWhole, format1Entries, setClock } from '../compatibility/support.js';
import { runTasksInline } from '../support/inline-tasks.js';
import { orphanRuns } from '../support/records.js';
import { TestStore } from '../support/store.js';
import { FaultyStore } from './faulty-store.js';

function open(records) {
  const spy = vi.spyOn(RocksDbStore, 'open').mockResolvedValue(records);
  return TestStore.open({ workers: 1, onMigration: () => undefined }).finally(() => spy.mockRestore());
}

/** What a kill leaves of the store, and what a power cut does. */
const OUTAGES = [(records) => records, (records) => records.afterPowerCut()];
/** To save time the two take turns, unless `RUNS` is set. */
const STRIDE = process.env.RUNS ? 1 : 2;

test('a migration goes on after a kill or a power cut at any write', async () => {
  setClock();
  runTasksInline();
  const start = new FaultyStore();
  await start.commit({ put: await format1Entries() });
  const failed = new Set();
  for (const [index, whatIsLeft] of OUTAGES.entries()) {
    for (let step = index % STRIDE; ; step += STRIDE) {
      const records = start.afterPowerCut();
      records.failAt(step, { applies: true, permanent: true });
      const interrupted = await open(records).catch((error) => void expect(error.message).toMatch(/^The test failed/));
      await interrupted?.close();
      if (!records.failedOperation) break;
      failed.add(records.failedOperation);
      records.heal();
      const store = await open(whatIsLeft(records));
      await expectMigratedWhole(store);
      await store.engine.writer().services.sweeper.sweep();
      expect(await orphanRuns(store.engine)).toEqual([]);
      await store.close();
    }
  }
  expect([...failed].sort()).toEqual(['commit', 'deleteRange', 'putMany', 'reclaim']);
});
