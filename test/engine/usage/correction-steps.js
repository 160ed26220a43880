// The steps of a history that correct events, close a period, or use quotas, snapshots and backups.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, vi } from 'vitest';
import { backUp as backUpCatalog } from '../../../src/engine/admin/backup.js';
import { restore } from '../../../src/engine/admin/restore.js';
import { refusal } from '../../support/server.js';
import { times } from '../../support/store.js';
import { amountOf, MEASURES, SPAN_MS, toInput } from './events.js';
import { isInScope } from './oracle.js';
import { drawFields, drawFilter, drawRange, scopeVariables } from './questions.js';
import { loadFile, newEvents, remove } from './steps.js';

const AMEND =
  'mutation ($events: [EventInput!]!, $dryRun: Boolean! = false) { amend(events: $events, dryRun: $dryRun) { removed added } }';

function voidOf({ fromMs }) {
  const [declared, bounds] =
    fromMs === undefined ? ['', ''] : ['$from: Timestamp, $to: Timestamp', 'timestampFrom: $from, timestampTo: $to'];
  return `mutation ($where: EventFilter!, $expected: Int, $dryRun: Boolean! = false, ${declared}) {
    void(where: $where, expectRemoved: $expected, dryRun: $dryRun, ${bounds}) { removed } }`;
}

/** The clock stands still otherwise, and an id's latest event is told by its arrival. */
const tick = () => vi.setSystemTime(Date.now() + 1);

async function voidScope(world, scope) {
  const { store, log } = world;
  const variables = scopeVariables(scope);
  log.push(`  ${JSON.stringify(variables)}`);
  const { length: removed } = remove(world, scope, 'voiding', 'voided');
  expect(await refusal(store, voidOf(scope), { ...variables, expected: removed + 1 })).toMatch(/^CONFLICT/);
  for (const dryRun of [true, false])
    expect((await store.query(voidOf(scope), { ...variables, expected: removed, dryRun })).void).toEqual({ removed });
  if (world.runs.all.some(({ segments }) => segments.some(({ eventBlocks }) => eventBlocks?.patches)))
    world.coverage.note('a patched run');
}

function voidSome(world) {
  return voidScope(world, {
    ...(world.random.below(3) > 0 && drawRange(world)),
    where: drawFilter(world, drawFields(world)),
  });
}

/** Among them are the first and last events, and those with extreme values, which summaries must then forget. */
async function voidIds(world) {
  const { random, oracle } = world;
  for (const field of world.hasIds ? ['timeMs', 'cost', 'latency'] : []) {
    const sorted = oracle.events
      .filter((event) => event.id && event[field] !== null)
      .sort((a, b) => (a[field] < b[field] ? -1 : 1));
    const chosen = [sorted.at(random.pick([0, -1])), ...times(random.below(4), () => random.pick(sorted))];
    await voidScope(world, { where: { id: { in: chosen.map((event) => event?.id ?? 'unknown') } } });
  }
}

/** New values for stored ids, voided ids and new ones. An id that several events have is left out. */
async function drawAmendments(world, count) {
  const { random, oracle, source, store } = world;
  const voided = oracle.storedIds.filter((id) => oracle.isVoided(id));
  const ids = [...times(count, () => random.pick(oracle.events)?.id), random.pick(voided), source.event().id];
  const withId = (id) => oracle.events.filter((event) => event.id === id);
  const events = [...new Set(ids)].filter(Boolean).map((id) => ({ ...source.event(), id }));
  const ambiguous = events.find(({ id }) => withId(id).length > 1);
  if (ambiguous) expect(await refusal(store, AMEND, { events: [toInput(ambiguous)] })).toMatch(/^CONFLICT: Several/);
  if (voided.length > 0) world.coverage.note('a voided id that is amended');
  return events.filter(({ id }) => withId(id).length < 2);
}

function applyAmendments({ oracle }, events) {
  const ids = new Set(events.map(({ id }) => id));
  const { length: removed } = oracle.removeEach(({ id }) => ids.has(id), 'used');
  return { removed, added: oracle.add(events, { checksIds: false }) };
}

async function amend(world) {
  if (!world.hasIds) return;
  tick();
  const events = await drawAmendments(world, world.random.pick([1, 4, 100]));
  const expected = applyAmendments(world, events);
  for (const dryRun of [true, false])
    expect((await world.store.query(AMEND, { events: events.map(toInput), dryRun })).amend).toEqual(expected);
}

async function loadAmending(world) {
  if (!world.hasIds) return;
  tick();
  const events = await drawAmendments(world, world.random.pick([3, 300]));
  if (events.length === 0) return;
  const { removed, added } = applyAmendments(world, events);
  expect(await loadFile(world, events, { amend: true, expectRemoved: removed })).toMatchObject({
    removed,
    events: added,
  });
}

async function undo({ random, store, oracle, loads, hasIds, coverage }) {
  const id = random.pick(loads.slice(-2));
  const mutation = `mutation { undoLoad(id: "${id}") { removed } }`;
  if (!hasIds) return expect(await refusal(store, mutation)).toMatch(/rolled up/);
  const { length: removed } = oracle.removeEach(({ load }) => load === id, 'freed');
  if (removed > 0) coverage.note('an undone load');
  expect((await store.query(mutation)).undoLoad).toEqual({ removed });
}

/** Closes a period, tries every kind of write on it, and reopens it. */
async function close(world) {
  const { store, oracle, source, hasIds, coverage } = world;
  const toMs = drawRange(world).toMs;
  const closeBefore = (timeMs) =>
    store.query(`mutation { close(before: "${new Date(timeMs).toISOString()}") { closedBefore } }`);
  await closeBefore(toMs);
  await store.reopen();

  const events = newEvents(world, 40);
  const refused = [];
  for (const [index, event] of events.entries()) {
    if (event.timeMs >= toMs) oracle.add([event]);
    else if (!oracle.remembers(event.id)) refused.push({ index });
  }
  const ingest = 'mutation ($events: [EventInput!]!) { ingest(events: $events, onError: SKIP) { rejected { index } } }';
  expect((await store.query(ingest, { events: events.map(toInput) })).ingest.rejected).toEqual(refused);

  const closed = oracle.events.find((event) => isInScope(event, { toMs }) && event.id !== null);
  if (closed) {
    coverage.note('a write into a closed period');
    const where = hasIds ? { id: { eq: closed.id } } : { status: { eq: closed.status } };
    expect(await refusal(store, voidOf({}), { where })).toMatch(/^CONFLICT.*closed/);
    const movedOut = toInput({ ...source.event(), id: closed.id, timeMs: Math.max(toMs, Date.now()) });
    if (hasIds) expect(await refusal(store, AMEND, { events: [movedOut] })).toMatch(/^CONFLICT.*(closed|Several)/);
  }
  if (toMs > Date.now() - SPAN_MS) {
    const late = { ...source.event(), id: hasIds ? null : undefined, timeMs: toMs - 1 };
    await expect(loadFile(world, [late], {})).rejects.toThrow(/closed/);
  }
  await closeBefore(Date.UTC(1900, 0));
}

/** Sends events under a limit that they pass by one unit, and then under one that they just reach. */
async function ingestWithQuota(world) {
  const { random, oracle, store } = world;
  const scope = { ...(random.below(2) === 0 && drawRange(world)), where: drawFilter(world, drawFields(world)) };
  const { where, from, to } = scopeVariables(scope);
  // The sum of credits may be past any limit that a Long can give.
  const name = random.pick(Object.keys(MEASURES).filter((measure) => measure !== 'credits'));
  const figures = () => {
    const events = oracle.events.filter((event) => isInScope(event, scope));
    return { total: events.length, units: events.reduce((sum, event) => sum + (event[name] ?? 0n), 0n) };
  };
  const [before, events] = [figures(), newEvents(world, 40)];
  const accepted = oracle.add(events);
  const { total, units } = figures();
  const send = (limit) =>
    store.request(
      'mutation ($events: [EventInput!]!, $quota: EventQuota!) { ingest(events: $events, quotas: [$quota]) { accepted } }',
      {
        events: events.map(toInput),
        quota: { where, timestampFrom: from, timestampTo: to, total, sum: { [name]: amountOf(name, limit) } },
      },
    );
  expect((await send(units - 1n)).errors[0].extensions).toMatchObject({
    code: 'QUOTA_EXCEEDED',
    used: amountOf(name, before.units),
  });
  expect(await send(units)).toEqual({ data: { ingest: { accepted } } });
}

async function snapshot({ store, oracle, snapshots, log }) {
  const name = `after step ${log.length}`;
  tick();
  await store.query(`mutation { createSnapshot(name: "${name}") { name } }`);
  snapshots.set(name, { oracle: oracle.copy(), erased: 0 });
}

export async function dropSnapshot({ random, store, snapshots }, name = random.pick([...snapshots.keys()])) {
  if (snapshots.delete(name)) await store.query(`mutation { dropSnapshot(name: "${name}") { name } }`);
}

/** The history goes on in the restored store. */
async function backUp({ store }) {
  const bytes = await buffer(backUpCatalog(store.engine.catalog));
  const dataDir = join(store.folder, 'data');
  await store.close();
  rmSync(dataDir, { recursive: true });
  await restore({ dataDir }, Readable.from([bytes]), 'a backup');
  await store.reopen();
}

export const CORRECTION_STEPS = {
  void: voidSome,
  voidIds,
  amend,
  loadAmending,
  undo,
  close,
  ingestWithQuota,
  snapshot,
  dropSnapshot,
  backUp,
};
