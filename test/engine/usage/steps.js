// The steps of a history of usage events. Each runs on the store, checks the outcome and updates the oracle.
import { expect, vi } from 'vitest';
import { textsOnDisk } from '../../support/disk.js';
import { jsonLines, times } from '../../support/store.js';
import { DAY_MS, DIMENSIONS, SPAN_MS, toCsv, toInput } from './events.js';
import { levelsBefore } from './gauges.js';
import { isInScope } from './oracle.js';
import { drawFields, drawFilter, drawRange, scopeVariables, someOf } from './questions.js';

/** Some of them carry the ids of removed events. */
export function newEvents({ random, source, oracle, removals, coverage }, count) {
  const events = times(count, () => source.event());
  for (const { cause, ids } of removals) {
    const id = random.pick(ids);
    random.pick(events).id = id;
    if (oracle.remembers(id)) coverage.note(`an id that outlives its event's ${cause}`);
  }
  if (events.some(({ id }) => oracle.hasForgotten(id))) coverage.note('an id that is sent again after its window');
  return events;
}

export function remove({ oracle, removals }, scope, cause, fate = 'used') {
  const removed = oracle.remove(scope, fate);
  const ids = removed.map(({ id }) => id).filter(Boolean);
  if (ids.length > 0) removals.push({ cause, ids });
  return removed;
}

function drawPartitioning(random) {
  if (random.below(2) === 0) return {};
  return {
    by: random.pick(['RANGE', 'RANGE', 'HASH', 'DYNAMIC']),
    on: random.pick([undefined, someOf(random, DIMENSIONS, 2)]),
    timeChunk: random.pick([undefined, 'DAY', 'ALL']),
    targetRows: random.pick([undefined, 200, 700]),
  };
}

export function loadFile({ random, store, log }, events, options = drawPartitioning(random)) {
  const [format, render] = random.pick([
    ['csv', toCsv],
    ['jsonl', jsonLines],
  ]);
  log.push(`  ${events.length} events as ${format}, ${JSON.stringify(options)}`);
  return store.loadFiles([store.file(render(events.map(toInput)), `${log.length}.${format}`)], options);
}

export async function load(world, count = world.random.pick([30, 400]), partitioning = undefined) {
  const events = newEvents(world, count);
  const result = await loadFile(world, events, partitioning);
  const added = world.oracle.add(events, { load: result.id });
  expect(result).toMatchObject({ events: added, duplicates: count - added });
  world.loads.push(result.id);
}

async function ingest(world) {
  const events = newEvents(world, world.random.pick([20, 150]));
  const accepted = world.oracle.add(events);
  expect(await world.store.ingest(events.map(toInput))).toMatchObject({
    accepted,
    duplicates: events.length - accepted,
  });
}

/** Events in the scope that retention still admits: new ones, and corrections of those that were removed. */
function replacementsIn(world, scope, removed) {
  const corrected = removed
    .filter(({ isLevel }) => !isLevel)
    .slice(0, 5)
    .map((event) => ({ ...event, cost: event.cost + 1n }));
  return [...corrected, ...newEvents(world, 30)].filter(
    (event) => isInScope(event, scope) && event.timeMs >= Date.now() - SPAN_MS,
  );
}

async function replace(world) {
  const { random, oracle, store, log } = world;
  const scope = { ...drawRange(world), where: random.below(5) > 0 ? drawFilter(world) : undefined };
  log.push(`  ${JSON.stringify(scopeVariables(scope))}`);
  const voided = new Set(oracle.storedIds.filter((id) => oracle.isVoided(id, scope)));
  const removed = remove(world, scope, 'replacement');
  const events = replacementsIn(world, scope, removed);
  if (events.some(({ id }) => voided.has(id))) world.coverage.note('a replacement with a voided id');
  const mutation = `mutation ($events: [EventInput!]!, $from: Timestamp!, $to: Timestamp!${scope.where ? ', $where: EventFilter' : ''}) {
    replace(events: $events, timestampFrom: $from, timestampTo: $to${scope.where ? ', where: $where' : ''}) { removed added } }`;
  expect((await store.query(mutation, { ...scopeVariables(scope), events: events.map(toInput) })).replace).toEqual({
    removed: removed.length,
    added: oracle.add(
      events.filter(({ id }) => !voided.has(id)),
      { checksIds: false },
    ),
  });
}

async function loadReplacing(world) {
  const scope = drawRange(world);
  const events = replacementsIn(world, scope, []);
  if (events.length === 0) return;
  const { from, to } = scopeVariables(scope);
  const admitted = events.filter(({ id }) => !world.oracle.isVoided(id, scope));
  expect(await loadFile(world, events, { ...drawPartitioning(world.random), replace: `${from}/${to}` })).toMatchObject({
    removed: remove(world, scope, 'replacement').length,
    events: world.oracle.add(admitted, { checksIds: false }),
  });
}

async function erase(world) {
  const { random, oracle, store, log, snapshots } = world;
  const customer = { eq: random.pick(oracle.events)?.customer ?? null };
  const where = random.below(3) > 0 ? { customer } : drawFilter(world, world.corrects ? drawFields(world) : DIMENSIONS);
  log.push(`  ${JSON.stringify(where)}`);
  const removed = remove(world, { where }, 'erasure');
  for (const snapshot of snapshots.values()) snapshot.erased += snapshot.oracle.remove({ where }).length;
  const mutation = 'mutation ($where: EventFilter!) { erase(where: $where) { removed } }';
  expect((await store.query(mutation, { where })).erase).toEqual({ removed: removed.length });
  const textsOf = (events) => events.flatMap(({ customer, apiKey }) => [customer, apiKey]).filter(Boolean);
  const left = new Set(
    [{ oracle }, ...snapshots.values()].flatMap((each) => textsOf([...each.oracle.events, ...each.oracle.levels])),
  );
  const gone = new Set(textsOf(removed).filter((text) => !left.has(text)));
  expect(textsOnDisk(store, [...gone].slice(0, 20)), 'erased values').toEqual([]);
}

async function compact(world) {
  if (world.hasRetention) {
    const toMs = Math.floor((Date.now() - SPAN_MS) / DAY_MS) * DAY_MS;
    const levels = world.hasGauges ? levelsBefore(world, toMs) : [];
    remove(world, { toMs }, 'expiry');
    world.oracle.levels = levels;
  }
  if (world.runs.all.some(({ tombstones }) => tombstones.length > 0)) world.coverage.note('compaction of tombstones');
  await world.store.engine.compact();
  expect(world.runs.all.flatMap(({ tombstones }) => tombstones)).toEqual([]);
}

/** What the background tasks do, at a moment that the seed decides. */
async function maintain({ store }) {
  const { flusher, compactor, summaries } = store.engine.writer();
  await flusher.flushThrough();
  while (compactor.mergesDue.length > 0) await compactor.compactStep();
  await compactor.dropExpiredIds();
  await summaries.summarise();
}

function restart({ store, runs, coverage }) {
  if (runs.all.some(({ tombstones }) => tombstones.length > 0)) coverage.note('a restart with tombstones');
  if (runs.retired.length > 0) coverage.note('a restart with retired ids');
  return store.reopen();
}

function waitADay() {
  vi.setSystemTime(Date.now() + DAY_MS);
}

/** Sends an event for each id that is still in its window, so that a single id that the store has lost shows. */
export async function resendEveryId({ store, oracle, source }) {
  const event = source.event();
  const events = oracle.storedIds.filter((id) => oracle.remembers(id)).map((id) => toInput({ ...event, id }));
  expect(await store.ingest(events)).toMatchObject({ accepted: 0, duplicates: events.length });
}

export const STEPS = { load, ingest, replace, loadReplacing, erase, compact, maintain, restart, waitADay };
