import { expect, test } from 'vitest';
import { eventually, HEADER, rows } from '../../support/cli.js';
import { TestStore } from '../../support/store.js';
import { BAD_ROW, csv, EARLY, expectNoLeftovers, loadPipe, loadStream, total } from '../support.js';

/** A store that holds the first 200 rows of a.csv. */
async function interrupted(options = {}) {
  const store = await TestStore.open({ splitBytes: 700 });
  const file = store.file(csv(0, 250) + BAD_ROW + rows(251, 330), 'a.csv');
  await expect(store.loadFiles([file], { ...EARLY, ...options })).rejects.toThrow(/line 252/);
  expect(await total(store)).toBe(200);
  return store;
}

test.each([
  ['early', (store) => store.loadFiles([store.file(csv(0, 330), 'a.csv')], EARLY)],
  ['in other parts', (store) => store.loadFiles([store.file(csv(0, 330))], { ...EARLY, publishEvery: 33 })],
  ['atomically', (store) => store.loadFiles([store.file(csv(0, 330), 'a.csv')])],
  ['from a pipe', (store) => loadStream(store, csv(0, 330))],
  ['early from a pipe', (store) => loadStream(store, csv(0, 330), EARLY)],
])('the fixed file resumes %s', async (_, rerun) => {
  const store = await interrupted();
  await store.reopen({ splitBytes: 1100 });
  expect(await rerun(store)).toMatchObject({ events: 130, duplicates: 200 });
  expect((await rerun(store)).events).toBe(0);
  expect((await store.getCount('granularity: SECOND', 'count')).count).toEqual(Array(330).fill(1));
  await expectNoLeftovers(store);
});

test('a change to the published part is refused', async () => {
  const store = await interrupted();
  const edits = [
    `${HEADER}0,2,1\n${rows(1, 330)}`,
    `${csv(0, 199)}199,2,1\n${rows(200, 330)}`,
    csv(0, 50) + rows(51, 330),
    csv(0, 199),
  ];
  for (const text of edits)
    for (const options of [{}, EARLY])
      await expect(store.loadFiles([store.file(text, 'a.csv')], options)).rejects.toThrow(
        /first 200 rows .* have changed/,
      );
  expect(await total(store)).toBe(200);
});

test.each([undefined, 'k'])('several files resume without counting the finished ones again, key %s', async (key) => {
  const store = await TestStore.open();
  const files = [store.file(csv(0, 130)), store.file(csv(200, 220)), store.file(csv(300, 480) + BAD_ROW, 'c.csv')];
  await expect(store.loadFiles(files, { ...EARLY, key })).rejects.toThrow(/c\.csv, line 182/);
  expect(await total(store)).toBe(300);
  store.file(csv(300, 481), 'c.csv');
  await store.loadFiles(files, { ...EARLY, key });
  await store.loadFiles(files, { ...EARLY, key });
  expect(await total(store)).toBe(331);
});

test('a file that begins like the one before it in the load is no rerun of that one', async () => {
  const store = await TestStore.open();
  await store.loadFiles(
    [store.file(csv(0, 150)), store.file(csv(0, 120)), store.file(csv(0, 1) + rows(500, 600))],
    EARLY,
  );
  expect(await total(store)).toBe(371);
});

test('a rerun that forgot its key is told which to give', async () => {
  const store = await interrupted({ key: 'may' });
  const file = store.file(csv(0, 330), 'a.csv');
  await expect(store.loadFiles([file], EARLY)).rejects.toThrow(/with --key "may"\. Give that key to resume/);
  await store.loadFiles([file], { key: 'may' });
  await store.loadFiles([file]);
  expect(await total(store)).toBe(330);
});

test.each([
  ['emptied', HEADER, 0],
  ['corrected', csv(1, 330), 329],
])('it does not resume once its range has been %s', async (_, replacement, events) => {
  const store = await interrupted();
  await store.loadFiles([store.file(replacement)], { replace: '0/1000' });
  await expect(store.loadFiles([store.file(csv(0, 330), 'a.csv')], EARLY)).rejects.toThrow(/removed since/);
  expect(await total(store)).toBe(events);
});

test('replacing with the corrected file frees its name for the next', async () => {
  const store = await interrupted();
  await store.loadFiles([store.file(csv(1, 330), 'a.csv')], { replace: '0/1000' });
  await store.loadFiles([store.file(csv(1000, 1010), 'a.csv')], EARLY);
  expect(await total(store)).toBe(339);
});

test('a pipe that ended resumes when it is replayed with more rows', async () => {
  const store = await TestStore.open();
  await loadStream(store, csv(0, 150), EARLY);
  expect(await loadStream(store, csv(0, 170), EARLY)).toMatchObject({ events: 20, duplicates: 150 });
});

test('an open pipe publishes on a timer, does not block files, and refuses a second copy of itself', async () => {
  const store = await TestStore.open();
  const { pipe, ending } = loadPipe(store, EARLY);
  pipe.write(csv(0, 30));
  await eventually(async () => expect(await total(store)).toBe(30));
  await store.loadFiles([store.file(csv(500, 510))]);
  await expect(loadStream(store, csv(0, 60), EARLY)).rejects.toThrow(/still running/);
  pipe.end(rows(30, 60));
  expect((await ending).events).toBe(60);
  expect(await total(store)).toBe(70);
});

test('early publishing cannot be combined with a replacement', async () => {
  const store = await TestStore.open();
  await expect(store.load([], { ...EARLY, replace: '0/5' })).rejects.toThrow(/half replaced/);
});
