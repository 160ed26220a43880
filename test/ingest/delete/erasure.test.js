import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../../support/cli.js';
import { textsOnDisk } from '../../support/disk.js';
import { dataset, refusal } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';
import { total } from '../support.js';

const SECRET = 'forget-me@example.com';
const sdl = dataset('email: String region: String');
const ERASE = `mutation ($email: String, $from: Timestamp, $dryRun: Boolean) {
  erase(where: { email: { eq: $email } }, timestampFrom: $from, dryRun: $dryRun) { removed added } }`;
const events = (timestamp) =>
  [SECRET, 'a@example.com', 'z@example.com'].map((email) => ({ timestamp, email, region: 'north' }));
const erase = async (store, variables) => (await store.query(ERASE, { email: SECRET, from: 0, ...variables })).erase;

const isOnDisk = (store, text) => textsOnDisk(store, [text]).length > 0;

test('erased text is in no file: not in segments, bounds, the log, merged runs or a version kept for a cursor', async () => {
  const store = await TestStore.open({ sdl });
  await store.load(events(1), { targetRows: 1 });
  await store.engine.compact();
  for (const timestamp of [2, 3]) await store.load(events(timestamp));
  await store.ingest(events(4), 'a key');
  await store.reopen();
  await store.engine.writer().compactor.compactFully();
  await store.ingest(events(5));
  const page = (after) => store.getCount('', `groups(by: [email], first: 1${after}) { pageInfo { endCursor } }`);
  const { endCursor } = (await page('')).groups.pageInfo;

  expect(await erase(store, { dryRun: true })).toEqual({ removed: 5, added: 0 });
  expect(isOnDisk(store, SECRET)).toBe(true);
  expect(await erase(store)).toEqual({ removed: 5, added: 0 });
  expect(isOnDisk(store, SECRET)).toBe(false);
  expect(isOnDisk(store, 'z@example.com')).toBe(true);
  await expect(page(`, after: "${endCursor}"`)).rejects.toThrow(/^CONFLICT/);
  // A late retry must not bring it back.
  expect((await store.ingest(events(4), 'a key')).accepted).toBe(0);
  await store.reopen();
  expect([await total(store), await total(store, `email: "${SECRET}"`)]).toEqual([10, 0]);
});

test('erased text is in no page of any dictionary, be it of a segment, a declared index or a rollup', async () => {
  const directives = '@dataset @index(on: ["region", "email"])';
  const store = await TestStore.open({ sdl: dataset('email: String region: String', directives), rollupShare: 100 });
  const others = times(600, (number) => ({ timestamp: 1, email: `${'az'[number % 2]}${number}@example.com` }));
  await store.load([...others, { timestamp: 1, email: SECRET, region: 'where only one user lives' }], {
    targetRows: 400,
  });
  const values = [SECRET, 'where only one user lives'];
  expect(textsOnDisk(store, values)).toEqual(values);
  expect((await erase(store)).removed).toBe(1);
  expect([textsOnDisk(store, values), await total(store)]).toEqual([[], 600]);
});

test('text that compression hides is found in the log and in tables, until it is erased', async () => {
  const store = await TestStore.open({ sdl });
  const emails = times(200, (number) => `one-of-many-alike-${number}-@example.com`);
  await store.load(emails.map((email) => ({ timestamp: 1, email })));
  expect(isOnDisk(store, emails[150])).toBe(true);
  await erase(store, { email: emails[150] });
  expect(textsOnDisk(store, emails.slice(149, 152))).toEqual([emails[149], emails[151]]);
});

test.each([
  ['lies under a tombstone', `{ email: { eq: "${SECRET}" } }`, events(1), 2],
  ['is only named by a tombstone', `{ email: { in: ["${SECRET}", "a@example.com"] } }`, events(1).slice(1), 1],
])('text that %s is erased too, though no event is left to count', async (_, where, loaded, left) => {
  const store = await TestStore.open({ sdl });
  await store.load(loaded);
  await store.query(`mutation { replace(events: [], where: ${where}, timestampFrom: 0, timestampTo: 9) { removed } }`);
  await store.reopen();
  expect(isOnDisk(store, SECRET)).toBe(true);
  // The erasure's times need not meet the tombstone's.
  expect((await erase(store, { from: 100 })).removed).toBe(0);
  expect([isOnDisk(store, SECRET), await total(store)]).toEqual([false, left]);
});

test("an erased event's id stays on disk until its window ends, and no longer", async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime('2030-01-01');
  const store = await TestStore.open({ sdl: dataset('id: ID @eventId(window: "P2D") email: String') });
  const old = ['0f8fad5b-d9cb-469f-a165-70867728950e', 'order-of-long-ago'];
  const recent = ['7c9e6679-7425-40de-944b-e07fc1f90ae7', 'yesterday-a-purchase'];
  const withIds = (ids) => ids.map((id) => ({ timestamp: 1, id, email: SECRET }));
  await store.load([...withIds(old), { timestamp: 1, id: 'of-another-user' }]);
  vi.setSystemTime('2030-01-03');
  await store.ingest(withIds(recent));
  await store.engine.compact();
  const onDisk = () => textsOnDisk(store, [SECRET, ...old, ...recent]);
  expect(onDisk()).toEqual([SECRET, ...old, ...recent]);

  expect((await erase(store)).removed).toBe(4);
  expect(onDisk()).toEqual(recent);
  expect((await store.ingest(withIds(recent))).accepted).toBe(0);
  vi.setSystemTime('2030-01-05');
  await store.engine.compact();
  expect([onDisk(), await total(store)]).toEqual([[], 1]);
});

test('events leave answers at once, and the erasure is done only when their last reader is', async () => {
  const store = await TestStore.open({ sdl });
  await store.load(events(1));
  const session = store.engine.openSession();
  let isDone = false;
  const erasing = erase(store).then(() => {
    isDone = true;
  });
  await eventually(async () => expect(await total(store)).toBe(2));
  await store.ingest(events(2).slice(1));
  expect([isDone, isOnDisk(store, SECRET)]).toEqual([false, true]);
  session.close();
  await erasing;
  expect(isOnDisk(store, SECRET)).toBe(false);
});

test('time bounds narrow an erasure, and reloading a file that lost events to it is refused', async () => {
  const store = await TestStore.open({ sdl });
  const all = times(4, events).flat();
  await store.load(all);
  expect((await erase(store, { from: 3 })).removed).toBe(1);
  expect(await total(store, `email: "${SECRET}"`)).toBe(3);
  await expect(store.load(all)).rejects.toThrow('some of its events have been removed since');
});

test.each([
  [{ from: 0 }, '$email in where is not set'],
  [{ email: SECRET }, '$from in timestampFrom is not set'],
  [{ email: SECRET, from: null }, 'timestampFrom is null'],
  [{ email: SECRET, from: 0, dryRun: null }, 'dryRun is null'],
  [{ email: SECRET, from: 0.5 }, 'falls inside one second'],
])('with %j it is refused', async (variables, message) => {
  const store = await TestStore.open({ sdl });
  await store.ingest(events(1));
  expect(await refusal(store, ERASE, variables)).toContain(message);
  expect(await total(store)).toBe(3);
});
