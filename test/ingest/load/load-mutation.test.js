import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { savedLoads, saveLoad } from '../../../src/ingest/load/load-history.js';
import { eventually } from '../../support/cli.js';
import { scratchFolder, TestStore, times } from '../../support/store.js';
import { BAD_ROW, csv, expectNoLeftovers, loadPipe, total } from '../support.js';

const loads = async (store) => (await store.query('{ loads { id state files events error } }')).loads;

async function load(store, args) {
  const { id } = (await store.query(`mutation { load(${args}) { id } }`)).load;
  await store.engine.loads.idle();
  return (await loads(store)).find((record) => record.id === id);
}

async function importing(files) {
  const importDir = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(importDir, name), text);
  return { importDir, store: await TestStore.open({ importDir }) };
}

test('it loads from the import folder, and its history outlives a restart', async () => {
  const { store, importDir } = await importing({ 'a.csv': csv(0, 5), 'b.csv': csv(5, 8) + BAD_ROW });
  const failed = await load(store, 'files: ["*.csv"]');
  expect(failed).toMatchObject({ state: 'FAILED', events: 0, error: expect.stringMatching(/^b\.csv, line 5: /) });
  const loaded = await load(store, 'files: ["."], options: { rejects: "bad.jsonl", key: null }');
  expect(loaded).toEqual({ id: '2', state: 'SUCCEEDED', files: ['a.csv', 'b.csv'], events: 8, error: null });
  expect(JSON.parse(readFileSync(join(importDir, 'bad.jsonl')))).toMatchObject({ file: 'b.csv', line: 5 });
  await store.reopen();
  expect(await loads(store)).toEqual([loaded, failed]);
  expect(await load(store, 'files: ["a.csv"]')).toMatchObject({ id: '3', events: 0 });
});

test('the history keeps the newest thousand loads', async () => {
  const store = await TestStore.open();
  const { catalog } = store.engine;
  for (const at of times(1005, (index) => index))
    await saveLoad(catalog, { id: `old ${at}`, createdMs: at, files: [], state: 'QUEUED' });
  await store.loadFiles([store.file(csv(0, 5), 'a.csv')]);
  const kept = (await savedLoads(catalog.store, Infinity)).map(({ id }) => id);
  expect([kept.length, kept[0], kept.at(-1)]).toEqual([1000, '1', 'old 6']);
});

test('it reads nothing outside that folder, and overwrites nothing', async () => {
  const { store, importDir } = await importing({ 'a.csv': csv(0, 5) });
  const outside = store.file(csv(0, 9));
  symlinkSync(outside, join(importDir, 'link.csv'));
  for (const file of [outside, '../a.csv', 'link.csv', '*.csv/../../*'])
    await expect(load(store, `files: ["${file}"]`), file).rejects.toThrow(/^FORBIDDEN/);
  await expect(load(store, 'files: ["a.csv"], options: { rejects: "../bad" }')).rejects.toThrow(/^FORBIDDEN/);
  await expect(load(store, 'files: ["a.csv"], options: { rejects: "a.csv" }')).rejects.toThrow(/EEXIST/);
  await store.reopen({});
  await expect(load(store, 'files: ["a.csv"]')).rejects.toThrow(/^FORBIDDEN.*--import-dir/);
  expect(await loads(store)).toEqual([]);
});

test('cancelLoad stops a waiting load and a running one', async () => {
  const { store } = await importing({ 'a.csv': csv(0, 5) });
  const cancel = async (id) => (await store.query(`mutation { cancelLoad(id: ${id}) { state events } }`)).cancelLoad;
  const { pipe, record } = loadPipe(store, {});
  pipe.write(csv(0, 100));
  await eventually(() => expect(record.state).toBe('RUNNING'));
  expect((await store.query('mutation { load(files: ["a.csv"]) { state } }')).load.state).toBe('QUEUED');
  for (const id of [2, 1]) expect(await cancel(id)).toEqual({ state: 'CANCELLED', events: 0 });
  await expect(cancel(3)).rejects.toThrow(/no load with the id "3"/);
  await load(store, 'files: ["a.csv"]');
  expect(await cancel(3)).toEqual({ state: 'SUCCEEDED', events: 5 });
});

test.each(['reading', 'shuffling', 'merging', 'indexing', 'publishing'])(
  'a load cancelled while %s leaves nothing',
  async (phase) => {
    const store = await TestStore.open({ splitBytes: 10_000 });
    const onProgress = (progress) => progress.phase === phase && store.engine.loads.cancel('1');
    await expect(store.loadFiles([store.file(csv(0, 3000))], { targetRows: 500 }, { onProgress })).rejects.toThrow(
      /cancelled/,
    );
    expect(await total(store)).toBe(0);
    await expectNoLeftovers(store);
  },
);
