// Races between processes, each forced by pausing one store operation.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { claimForRestore } from '../../src/catalog/format.js';
import { KEYS, ROOT_KEY } from '../../src/catalog/keys.js';
import { exportText } from '../../src/engine/admin/export.js';
import { eraseEvents } from '../../src/ingest/delete/erase-events.js';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { total } from '../ingest/support.js';
import { eventually } from '../support/cli.js';
import { interposed, Pause } from '../support/interposed-store.js';
import { orphanRuns } from '../support/records.js';
import { dataset } from '../support/server.js';
import { scratchFolder, TestStore } from '../support/store.js';
import { isOfKind, joinNodes, newLocalStore, replace, users, writes, writesBlocks } from './support.js';

const nodes = async (count, options) => joinNodes(await newLocalStore(), count, { leaseMs: 600_000, ...options });
const FIRST_TEN = { timestampFrom: 0, timestampTo: 10 };

function newPause() {
  const pause = new Pause();
  onTestFinished(() => pause.resume());
  return pause;
}

/** Makes state scans pause after the root and then read the writer slots afresh, which simulates a torn scan. */
const scanningAcross = (pause) => (store) => ({
  ...store,
  async *scan(range, options) {
    if (!isOfKind(range.start, KEYS.state)) return yield* store.scan(range, options);
    const all = async () => {
      const entries = [];
      for await (const entry of store.scan(range)) entries.push(entry);
      return entries;
    };
    const before = await all();
    await pause.before('scan');
    yield before[0];
    yield* (await all()).filter(([key]) => !key.equals(ROOT_KEY));
  },
});

test("an event id counts once though its load's commit throws and is applied late", async () => {
  const [first] = await nodes(1, { sdl: dataset('id: ID @eventId') });
  let late;
  let isApplied = false;
  const wrap = (store) => ({
    ...store,
    async commit(change) {
      if (writes(KEYS.edits)('commit', change)) late ??= change;
      // Apply the commit after the mutation has found the id unused, and just before it is stored.
      if (late && !isApplied && writes(KEYS.log)('commit', change)) isApplied = await store.commit(late);
      if (late && !isApplied) throw new Error('no answer');
      return store.commit(change);
    },
  });
  const node = await first.another({ wrap });
  await expect(node.load([{ timestamp: 0, id: 'x' }])).rejects.toThrow('no answer');
  expect((await node.ingest([{ timestamp: 0, id: 'x' }])).duplicates).toBe(1);
  expect(await total(first)).toBe(1);
});

test('an erasure removes what the replacement before it added, though its scan was torn by that commit', async () => {
  const [a] = await nodes(1);
  const scan = newPause();
  const b = await a.another({ wrap: scanningAcross(scan), stalenessMs: 1e9 });
  const where = { userId: { eq: 0 } };
  const reached = a.pause.at(writesBlocks);
  const replacing = replace(a, { ...FIRST_TEN, where, events: users(1) });
  await reached;
  const erasing = eraseEvents(b.engine.writer(), { where });
  await eventually(() => expect(b.engine.catalog.replacements).toHaveLength(2));
  await scan.at();
  a.pause.resume();
  await replacing;
  await a.close();
  scan.resume();
  expect([(await erasing).removed, await total(b)]).toEqual([1, 0]);
});

test('a flusher with a stale view does not let a replacement remove events that arrived after it began', async () => {
  const [a] = await nodes(1);
  const b = await a.another({ stalenessMs: 1e9 });
  await b.ingest(users(1, 50));
  const reached = a.pause.at((name, keys) => name === 'getMany' && isOfKind(keys[0], KEYS.locks));
  const { catalog } = b.engine;
  const write = catalog.write.bind(catalog);
  let replacing;
  // The replacement begins, and events arrive, after the flusher has refreshed its view but before it takes the lock.
  vi.spyOn(catalog, 'write').mockImplementationOnce(async (change) => {
    replacing = replace(a, FIRST_TEN);
    await reached;
    const isOurs = await write(change);
    await b.ingest(users(3, 5));
    return isOurs;
  });
  await b.engine.writer().flusher.flushThrough();
  a.pause.resume();
  expect([(await replacing).removed, await total(a)]).toEqual([0, 4]);
});

test('a rewrite that an erasure overtook leaves no copy of the erased rows', async () => {
  const [a, b] = await nodes(2);
  // The replacement takes more than half of the run, so it rewrites it.
  await a.load([...users(2, 1), ...users(3, 15)]);
  const reached = a.pause.at(writesBlocks);
  const replacing = replace(a, { timestampFrom: 10, timestampTo: 20 });
  await reached;
  const erasing = eraseEvents(b.engine.writer(), { ...FIRST_TEN, where: { userId: { eq: 0 } } });
  await eventually(async () => expect(await total(b)).toBe(4));
  a.pause.resume();
  await a.pause.at(writes(KEYS.pendingRuns));
  // The replacement has restarted. The only orphan is the original run, which the erasure is waiting to sweep.
  expect(await orphanRuns(b.engine)).toHaveLength(1);
  a.pause.resume();
  await replacing;
  await a.close();
  await erasing;
  expect(await total(b)).toBe(1);
});

test('a definition that changes a type is refused if a process has joined since it was checked', async () => {
  const [first] = await nodes(1, { sdl: dataset('userId: Int') });
  await first.close();
  const pause = newPause();
  const reached = pause.at(writes(KEYS.definitions));
  const changing = first.another({ sdl: dataset('userId: String'), wrap: (store) => interposed(store, pause.before) });
  await reached;
  await (await first.another()).ingest(users(3));
  pause.resume();
  await expect(changing).rejects.toThrow('userId was Int and is now String');
});

test('a store that is being restored cannot be opened', async () => {
  const dataDir = scratchFolder();
  const store = await RocksDbStore.open(`${dataDir}/rocksdb`);
  expect([await claimForRestore(store), await claimForRestore(store)]).toEqual([true, false]);
  await store.close();
  await expect(TestStore.open({ dataDir })).rejects.toThrow('A restore into this store has not finished.');
});

test('a process that starts frees a writer slot that has long been idle, and no other', async () => {
  const [dead] = await nodes(1);
  const reached = dead.pause.at(writesBlocks);
  replace(dead, { ...FIRST_TEN, events: users(1) }).catch(() => undefined);
  await reached;
  await expect(replace(await dead.another(), FIRST_TEN)).rejects.toThrow('Another process is replacing');
  vi.setSystemTime(Date.now() + 5 * 600_000);
  onTestFinished(() => vi.useRealTimers());
  expect((await replace(await dead.another(), FIRST_TEN)).removed).toBe(0);
});

test("a lease lasts as long as its holder's setting says, and through a slow start", async () => {
  const [longLease] = await nodes(1);
  const { signal } = longLease.engine.catalog.begin();
  const shortLease = await longLease.another({ leaseMs: 100 });
  const isRuns = (name, range) => name === 'scan' && isOfKind(range.start, KEYS.runs);
  let starts = 0;
  const wrap = (store) => interposed(store, (...call) => isRuns(...call) && starts++ === 0 && sleep(1200));
  await (await longLease.another({ leaseMs: 600, wrap })).ingest(users(1));
  await longLease.engine.catalog.refreshIfStale();
  expect([signal.aborted, starts, await total(shortLease)]).toEqual([false, 1, 1]);
});

test('a read that lost its lease does not report damage', async () => {
  const [a, b] = await nodes(2, { leaseMs: 300 });
  for (const timestamp of [1, 2]) await a.load(users(5, timestamp));
  const text = exportText(a.engine, { format: 'csv' });
  await text.next();
  await a.pause.at();
  await b.engine.compact();
  await eventually(async () => expect(await orphanRuns(b.engine)).toEqual([]));
  a.pause.resume();
  await expect(text.next()).rejects.toThrow('longer than its lease');
});

test('a cursor that another process has taken over outlives the one that gave it', async () => {
  const [a, b, c] = await nodes(3, { cacheBytes: 1 });
  for (const timestamp of [1, 2]) await a.load(users(5, timestamp));
  const page = async (node, after = '') => {
    const { groups } = await node.getCount(
      '',
      `groups(by: [userId], first: 1${after}) { nodes { total } pageInfo { endCursor } }`,
    );
    expect(groups.nodes).toEqual([{ total: 2 }]);
    return `, after: "${groups.pageInfo.endCursor}"`;
  };
  const first = await page(a);
  await c.engine.compact();
  await b.engine.catalog.refreshIfStale();
  await b.engine.catalog.write({});
  const second = await page(b, first);
  await a.close();
  await c.engine.catalog.refreshIfStale();
  await c.engine.writer().services.sweeper.sweep();
  await page(b, second);
});

test('a process with older definitions ingests for as long as a newer one flushes', async () => {
  const [old] = await nodes(1, { sdl: dataset('userId: Int'), flushRows: 10 });
  await old.another({ sdl: dataset('userId: Int region: String') });
  await old.engine.catalog.refreshIfStale();
  for (let round = 0; round < 6; round++) await old.ingest(users(10));
  expect([await total(old), old.failures]).toEqual([60, []]);
});
