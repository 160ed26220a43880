// An input is identified by its raw records, however the definition parses them.
import { expect, onTestFinished, test, vi } from 'vitest';
import { jsonLines, TestStore, times } from '../../support/store.js';
import { EARLY, loadStream, total, totalsBy } from '../support.js';

const dataset = (fields, args = '') => `type Event @dataset${args} { at: Timestamp! ${fields} }`;
const IN_PAIRS = { ...EARLY, publishEvery: 2 };

test.each([
  ['times that the granularity floors alike', (index) => ({ at: 10 + index, user: 1 })],
  ['a column that no field reads', (index) => ({ at: index, user: 1, request: 'other' })],
])('early pipes that differ only in %s are different inputs', async (_, makeOther) => {
  const store = await TestStore.open({ sdl: dataset('user: Int', '(granularity: DAY)') });
  await loadStream(store, jsonLines(times(3, (index) => ({ at: index, user: 1 }))), EARLY);
  expect(await loadStream(store, jsonLines(times(4, makeOther)), EARLY)).toMatchObject({ events: 4, duplicates: 0 });
  expect(await total(store)).toBe(7);
});

test.each([
  ['a dimension that the input has', 'user: Int region: String'],
  ['a dimension that it lacks', 'user: Int plan: String'],
  ['a measure', 'user: Int bytes: Int @measure'],
])('a pipe resumes after the dataset gains %s', async (_, fields) => {
  const store = await TestStore.open({ sdl: dataset('user: Int') });
  const events = times(4, (at) => ({ at, user: 1, region: 'eu', bytes: 5 }));
  await expect(loadStream(store, jsonLines([...events.slice(0, 3), { at: 'soon' }]), IN_PAIRS)).rejects.toThrow(
    /line 4/,
  );
  expect(await total(store)).toBe(2);
  await store.reopen({ sdl: dataset(fields) });
  expect(await loadStream(store, jsonLines(events), IN_PAIRS)).toMatchObject({ events: 2, duplicates: 2 });
  expect(await total(store)).toBe(4);
});

test('an early pipe that repeats a loaded file adds nothing after the dataset gains a field', async () => {
  const store = await TestStore.open({ sdl: dataset('user: Int') });
  const text = jsonLines(times(5, (at) => ({ at, user: 1, region: 'eu' })));
  await store.loadFiles([store.file(text)]);
  await store.reopen({ sdl: dataset('user: Int region: String') });
  expect((await loadStream(store, text, IN_PAIRS)).events).toBe(0);
  expect(await totalsBy(store, 'region')).toEqual([[null, 5]]);
});

const withIds = (...ids) => jsonLines(ids.map((id) => ({ at: 1, id })));

test.each(['ID!', 'ID'])('when every event has an id (%s), a replay may come in any order', async (type) => {
  const store = await TestStore.open({ sdl: dataset(`id: ${type} @eventId`) });
  await loadStream(store, withIds('a', 'b', 'c', 'd'), IN_PAIRS);
  expect(await loadStream(store, withIds('a', 'd', 'e', 'b'), IN_PAIRS)).toMatchObject({ events: 1, duplicates: 3 });
  expect(await loadStream(store, withIds('a', 'c'), IN_PAIRS)).toMatchObject({ events: 0, duplicates: 2 });
  expect(await total(store)).toBe(5);
});

test('ids do not decide for a published part that has an event without one', async () => {
  const store = await TestStore.open({ sdl: dataset('id: ID @eventId') });
  await loadStream(store, withIds('a', null, 'c'), IN_PAIRS);
  await expect(loadStream(store, withIds('a', 'c', 'd', null), IN_PAIRS)).rejects.toThrow(/have changed since/);
  expect(await loadStream(store, withIds('a', null, 'c', 'd'), IN_PAIRS)).toMatchObject({ events: 1 });
  expect(await total(store)).toBe(4);
});

test('a published part is still skipped once its ids have expired', async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime('2030-01-01T00:00:00Z');
  const store = await TestStore.open({ sdl: dataset('id: ID! @eventId(window: "P2D")') });
  await loadStream(store, withIds('a', 'b', 'c'), IN_PAIRS);
  vi.setSystemTime('2030-01-10T00:00:00Z');
  expect(await loadStream(store, withIds('a', 'b', 'c', 'd'), IN_PAIRS)).toMatchObject({ events: 1, duplicates: 3 });
  expect(await total(store)).toBe(4);
});

test.each([
  ['a file', (store, text) => store.loadFiles([store.file(text)])],
  ['an early file', (store, text) => store.loadFiles([store.file(text)], IN_PAIRS)],
  ['an atomic pipe', (store, text) => loadStream(store, text)],
])('%s resumes where an early pipe ended too soon', async (_, load) => {
  const store = await TestStore.open({ sdl: dataset('') });
  const text = (count) => jsonLines(times(count, (at) => ({ at })));
  await loadStream(store, text(3), IN_PAIRS);
  expect(await load(store, text(5))).toMatchObject({ events: 2, duplicates: 3 });
  expect((await load(store, text(5))).events).toBe(0);
  expect((await loadStream(store, text(5), IN_PAIRS)).events).toBe(0);
  expect(await total(store)).toBe(5);
});
