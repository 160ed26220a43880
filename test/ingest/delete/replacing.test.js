import { expect, test } from 'vitest';
import { eventually } from '../../support/cli.js';
import { TestStore } from '../../support/store.js';
import { csv, expectNoLeftovers, loadPipe, total } from '../support.js';

const at = (...timestamps) => timestamps.map((timestamp) => ({ timestamp }));
const series = async (store) => (await store.getCount('timestampFrom: 0, timestampTo: 6', 'count')).count;
const replace = async (store, args) => (await store.query(`mutation { replace(${args}) { removed added } }`)).replace;

async function filled() {
  const store = await TestStore.open();
  await store.loadFiles([store.file(csv(0, 6))]);
  await store.ingest(at(1, 2, 4));
  return store;
}

test('a load swaps exactly its range, live events included, as its dry run said', async () => {
  const store = await filled();
  const file = store.file(csv(3, 4));
  expect(await store.loadFiles([file], { replace: '2/4', dryRun: true })).toMatchObject({ removed: 3, events: 1 });
  expect(await series(store)).toEqual([1, 2, 2, 1, 2, 1]);
  expect(await store.loadFiles([file], { replace: '2/4' })).toMatchObject({ removed: 3, events: 1 });
  expect(await store.loadFiles([file], { replace: '2/4' })).toMatchObject({ removed: 1, events: 1, skipped: [] });
  expect((await store.loadFiles([file])).skipped).toEqual([file]);
  await store.reopen();
  expect(await series(store)).toEqual([1, 2, 0, 1, 2, 1]);
  await expectNoLeftovers(store);
});

test('the mutation keeps to its filter, and its retry spares later events', async () => {
  const store = await filled();
  const args =
    'events: [{ timestamp: 2, userId: 1 }], timestampFrom: 1, timestampTo: 5, where: { userId: { eq: 1 } }, key: "k"';
  expect(await replace(store, `${args}, dryRun: true`)).toEqual({ removed: 4, added: 1 });
  expect(await replace(store, args)).toEqual({ removed: 4, added: 1 });
  await store.ingest([{ timestamp: 3, userId: 1 }]);
  expect(await replace(store, args)).toEqual({ removed: 0, added: 0 });
  await expect(replace(store, args.replace('To: 5', 'To: 6'))).rejects.toThrow(/^CONFLICT/);
  expect(await series(store)).toEqual([1, 1, 2, 1, 1, 1]);
});

test('an event outside the range, or a bad range, changes nothing', async () => {
  const store = await filled();
  await expect(store.load(at(2, 4), { replace: '2/4' })).rejects.toThrow(/line 2: .*outside/);
  await expect(replace(store, 'events: [{ timestamp: 4 }], timestampFrom: 2, timestampTo: 4')).rejects.toThrow(
    /outside/,
  );
  for (const range of ['2', '2/', '/4', '4/2', '1.5/4', 'a/b'])
    await expect(store.load([], { replace: range }), range).rejects.toThrow(/^--replace/);
  expect(await series(store)).toEqual([1, 2, 2, 1, 2, 1]);
});

test('events acknowledged meanwhile stay, through a compaction that was asked for too', async () => {
  const store = await filled();
  const { pipe, record, ending } = loadPipe(store, { replace: '0/6' });
  await eventually(() => expect(record.state).toBe('RUNNING'));
  await store.ingest(at(5, 5));
  const compacted = store.engine.compact();
  pipe.end(csv(0, 1));
  expect(await ending).toMatchObject({ removed: 9, events: 1 });
  await compacted;
  expect(await series(store)).toEqual([1, 0, 0, 0, 0, 2]);
});

test('of two replacements queued on one range, the later stands', async () => {
  const store = await filled();
  const args = (timestamp) => `events: [{ timestamp: ${timestamp} }], timestampFrom: 0, timestampTo: 6`;
  const results = await Promise.all([replace(store, args(1)), replace(store, args(2))]);
  expect(results.map(({ removed }) => removed)).toEqual([9, 1]);
  expect(await series(store)).toEqual([0, 0, 1, 0, 0, 0]);
  await Promise.all([store.load(at(3), { replace: '0/6' }), store.load(at(4), { replace: '0/6' })]);
  expect(await total(store)).toBe(1);
});
