import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../../support/cli.js';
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

function filesHolding({ folder }, text) {
  return readdirSync(join(folder, 'data'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map(({ name }) => name);
}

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
  expect(filesHolding(store, SECRET)).not.toEqual([]);
  expect(await erase(store)).toEqual({ removed: 5, added: 0 });
  expect(filesHolding(store, SECRET)).toEqual([]);
  expect(filesHolding(store, 'z@example.com')).not.toEqual([]);
  await expect(page(`, after: "${endCursor}"`)).rejects.toThrow(/^CONFLICT/);
  // A late retry must not bring it back.
  expect((await store.ingest(events(4), 'a key')).accepted).toBe(0);
  await store.reopen();
  expect([await total(store), await total(store, `email: "${SECRET}"`)]).toEqual([10, 0]);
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
  expect([isDone, filesHolding(store, SECRET).length > 0]).toEqual([false, true]);
  session.close();
  await erasing;
  expect(filesHolding(store, SECRET)).toEqual([]);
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
