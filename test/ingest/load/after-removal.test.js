// A loaded input is refused only if its own events may be gone.
import { expect, test } from 'vitest';
import { jsonLines, TestStore } from '../../support/store.js';
import { EARLY, loadStream, total } from '../support.js';

const sdl = 'type Event @dataset { at: Timestamp! customer: String region: String }';
const eventsOf = (customer, ...seconds) => jsonLines(seconds.map((at) => ({ at, customer, region: 'eu' })));
const erase = (store, args) => store.query(`mutation { erase(${args}) { removed } }`);

const ROUTES = {
  'a file': (store, text) => store.loadFiles([store.file(text)]),
  'a pipe': (store, text) => loadStream(store, text),
  'an early pipe': (store, text) => loadStream(store, text, { ...EARLY, publishEvery: 2 }),
};

test.each(Object.keys(ROUTES))('erasing one customer leaves %s of another recognised as loaded', async (route) => {
  const store = await TestStore.open({ sdl });
  const [kept, erased] = [eventsOf('a', 1, 5, 9), eventsOf('b', 2, 5, 8)];
  for (const text of [kept, erased]) await ROUTES[route](store, text);
  await erase(store, 'where: { customer: { eq: "b" } }');
  for (let repeat = 0; repeat < 2; repeat++) {
    expect((await ROUTES[route](store, kept)).events).toBe(0);
    await expect(ROUTES[route](store, erased)).rejects.toThrow(/some of its events have been removed since/);
    await store.reopen();
  }
  expect(await total(store)).toBe(3);
});

test('a file that has passed one erasure is checked against the next', async () => {
  const store = await TestStore.open({ sdl });
  const file = store.file(eventsOf('a', 1, 9));
  await store.loadFiles([file, store.file(eventsOf('b', 5))]);
  await erase(store, 'where: { customer: { eq: "b" } }');
  expect((await store.loadFiles([file])).skipped).toEqual([file]);
  await erase(store, 'where: { region: { eq: "eu" } }, timestampFrom: 9');
  await expect(store.loadFiles([file])).rejects.toThrow(/removed since/);
});

test('a replacement between the events of a file leaves it recognised as loaded', async () => {
  const store = await TestStore.open({ sdl });
  const file = store.file(eventsOf('a', 1, 9));
  await store.loadFiles([file, store.file(eventsOf('a', 5))]);
  await store.query('mutation { replace(events: [], timestampFrom: 2, timestampTo: 9) { removed } }');
  expect((await store.loadFiles([file])).skipped).toEqual([file]);
  expect(await total(store)).toBe(2);
});

test('erasing by a dimension that was gained later removes the rows where it is null', async () => {
  const store = await TestStore.open({ sdl: 'type Event @dataset { at: Timestamp! customer: String }' });
  const file = store.file(eventsOf('a', 1, 2));
  await store.loadFiles([file]);
  await store.reopen({ sdl });
  await store.ingest([{ at: 1, customer: 'a', region: 'eu' }]);
  await erase(store, 'where: { region: { eq: "eu" } }');
  expect((await store.loadFiles([file])).skipped).toEqual([file]);
  await erase(store, 'where: { region: { isNull: true } }');
  await expect(store.loadFiles([file])).rejects.toThrow(/removed since/);
});

test('a half published file resumes after another customer is erased', async () => {
  const store = await TestStore.open({ sdl });
  const options = { ...EARLY, publishEvery: 2 };
  await store.ingest([{ at: 2, customer: 'b' }]);
  await expect(loadStream(store, `${eventsOf('a', 1, 3, 5)}{"at":"soon"}\n`, options)).rejects.toThrow(/line 4/);
  await erase(store, 'where: { customer: { eq: "b" } }');
  expect(await loadStream(store, eventsOf('a', 1, 3, 5, 7), options)).toMatchObject({ events: 2, duplicates: 2 });
  expect(await total(store)).toBe(4);
});
