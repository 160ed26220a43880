// Simulates a power cut under the real RocksDB, by truncating its write-ahead log to its size at the last write that
// reached the native binding with `sync: true`.
import { cpSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { scratchFolder } from '../support/store.js';
import { countsIn, expectSound, FILL_STEPS, Harness } from './support.js';

const require = createRequire(import.meta.url);
const binding = createRequire(require.resolve('level-rocksdb'))('rocksdb/binding.js');
const logsIn = (folder) => readdirSync(folder).filter((name) => name.endsWith('.log'));

function watchWrites(onWritten, { dropsSync = false } = {}) {
  const write = binding.batch_do;
  const spy = vi.spyOn(binding, 'batch_do').mockImplementation((context, operations, given, done) => {
    const options = dropsSync ? { ...given, sync: false } : given;
    write(context, operations, options, (error) => {
      onWritten(operations, options.sync === true);
      done(error);
    });
  });
  onTestFinished(() => spy.mockRestore());
}

/** Returns, for each write, the counts that were acknowledged and the counts left by a power cut right after it. */
async function cutAfterEachWrite(options) {
  const harness = new Harness();
  const folder = join(harness.dataDir, 'rocksdb');
  const syncedBytes = new Map();
  watchWrites((_operations, isSynced) => {
    if (isSynced) for (const name of logsIn(folder)) syncedBytes.set(name, statSync(join(folder, name)).size);
  }, options);
  const [acknowledged, copies, left] = [[], [], []];
  await harness.use({}, async (engine) => {
    for (const fillStep of FILL_STEPS) {
      await fillStep(engine);
      const copy = join(harness.folder, `cut ${copies.length}`);
      cpSync(folder, join(copy, 'rocksdb'), { recursive: true });
      for (const name of logsIn(folder)) truncateSync(join(copy, 'rocksdb', name), syncedBytes.get(name) ?? 0);
      // COMMITS is not synced after commits, so assume that its contents are lost.
      writeFileSync(join(copy, 'rocksdb', 'COMMITS'), '');
      copies.push(copy);
      acknowledged.push(await countsIn(engine));
    }
  });
  for (const dataDir of copies)
    left.push(await harness.use({ dataDir }, (engine) => expectSound(engine).then(() => countsIn(engine))));
  return { acknowledged, left };
}

test('what was acknowledged outlives a power cut', async () => {
  const { acknowledged, left } = await cutAfterEachWrite();
  expect(left).toEqual(acknowledged);
});

test('without the sync, it would not', async () => {
  const { acknowledged, left } = await cutAfterEachWrite({ dropsSync: true });
  expect(left).toEqual(FILL_STEPS.map(() => ({})));
  expect(acknowledged).not.toContainEqual({});
});

test('blocks are synced before the commit that publishes them is written', async () => {
  const store = await RocksDbStore.open(scratchFolder());
  onTestFinished(() => store.close());
  const writes = [];
  watchWrites((operations, isSynced) =>
    writes.push([operations.find(({ value }) => value)?.value.toString(), isSynced]),
  );
  await store.putMany([[Buffer.of(1), Buffer.from('block')]]);
  for (const text of ['publish', 'mutate']) await store.commit({ put: [[Buffer.of(2), Buffer.from(text)]] });
  expect(writes).toEqual([
    ['block', false],
    [undefined, true],
    ['publish', true],
    ['mutate', true],
  ]);
});
