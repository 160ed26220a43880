// Opens the stores in test/fixtures, and checks that they have lost nothing.
import { cpSync, createReadStream } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { readArchive } from '../../src/engine/admin/archive.js';
import { verifyStore } from '../../src/engine/admin/verify.js';
import { replaceEvents } from '../../src/ingest/delete/replace-events.js';
import { answer, QUERY, variablesOf } from '../support/model.js';
import { recordsUnder } from '../support/records.js';
import { TestStore } from '../support/store.js';
import { FLUSHED, fixture, IDENTIFIED, KEYED, LOADED, loadEvents, WRITTEN_MS } from './baseline.js';
import { CALLS, ERASED, loadCalls, REPLACEMENT, UNPUBLISHED, UUIDS } from './history.js';

export const DAY_MS = 86_400_000;
export const BASELINE_EVENTS = [...LOADED, ...FLUSHED, ...KEYED, ...IDENTIFIED];
const QUESTIONS = [
  { bounds: [], by: ['user', 'paid'], orderBy: 'KEY_ASC' },
  { bounds: [-50_000, 60_000], by: ['account'], orderBy: 'SUM_price_ASC', where: { region: { startsWith: 'a' } } },
  { bounds: [0], by: ['region', 'device'], orderBy: 'TOTAL_DESC', where: { user: { gte: 1 } } },
].map((question) => ({ ...question, step: 12, first: 50 }));

/** Stops the clock a day after the fixtures were written, until the test ends. */
export function setClock() {
  vi.useFakeTimers({ toFake: ['Date'], now: WRITTEN_MS + DAY_MS });
  onTestFinished(() => vi.useRealTimers());
}

/** A copy of a store in test/fixtures, not yet opened. */
export function copyFixture(name) {
  setClock();
  const store = new TestStore();
  onTestFinished(() => store.close());
  cpSync(fixture(name), join(store.folder, 'data'), { recursive: true });
  return store;
}

export async function openFixture(name, options = {}) {
  const store = copyFixture(name);
  await store.reopen({ workers: 1, onMigration: () => undefined, ...options });
  return store;
}

/** The records of backup-1. Put in any kind of store, they make the store that release 1 would have there. */
export async function format1Entries() {
  const entries = [];
  for await (const entry of readArchive(createReadStream(fixture('backup-1')), 'the fixture')) entries.push(entry);
  return entries;
}

/** The answers come from the brute-force model, not from the release that wrote the store. */
export async function expectAnswers(store, events) {
  for (const question of QUESTIONS)
    expect((await store.query(QUERY, variablesOf(question))).getCount).toEqual(answer(events, question));
}

export async function expectBaselineRemembered(store) {
  for (const [events, key] of [[FLUSHED, 'sealed'], [KEYED, 'live'], [IDENTIFIED], [LOADED]])
    expect(await store.ingest(events, key)).toMatchObject({ accepted: 0, duplicates: events.length });
  expect((await loadEvents(store.engine)).skipped).toEqual(['events.jsonl']);
}

/** Checks a store that was migrated from backup-1. It adds events, so it can check a store only once. */
export async function expectMigratedWhole(store) {
  const { engine } = store;
  const nulls = Object.fromEntries(Object.keys(LOADED[0]).map((field) => [field, null]));
  const events = [...BASELINE_EVENTS, ...UUIDS, ...REPLACEMENT.events].map((event) => ({ ...nulls, ...event }));
  expect(await verifyStore(engine.catalog)).toMatchObject({ events: events.length + CALLS.length, problems: [] });
  await expectAnswers(store, events);
  await expectBaselineRemembered(store);
  expect((await loadCalls(engine)).skipped).toEqual(['calls.jsonl']);
  expect(await replaceEvents(engine.writer(), REPLACEMENT)).toMatchObject({ removed: 0, added: 0 });
  expect((await store.ingest([...UUIDS, ...ERASED, ...REPLACEMENT.events])).accepted).toBe(0);
  expect((await store.ingest(UNPUBLISHED)).accepted).toBe(UNPUBLISHED.length);
  for (const prefix of [['migration'], ['receipt', 'Event', 'id'], ['receipt', 'Event', 'claim']])
    expect(await recordsUnder(engine.catalog.store, ...prefix)).toEqual([]);
  expect(store.failures).toEqual([]);
}
