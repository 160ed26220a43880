// Run revisions, which share their blocks, against other processes' rewrites, readers and sweeps. `newStore` is as in
// suite.js.
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { backUp } from '../../src/engine/admin/backup.js';
import { exportText } from '../../src/engine/admin/export.js';
import { restore } from '../../src/engine/admin/restore.js';
import { verifyStore } from '../../src/engine/admin/verify.js';
import { eraseEvents } from '../../src/ingest/delete/erase-events.js';
import { total, totalsBy } from '../ingest/support.js';
import { eventually } from '../support/cli.js';
import { orphanRuns, recordsUnder } from '../support/records.js';
import { dataset } from '../support/server.js';
import { scratchFolder, TestStore, times } from '../support/store.js';
import { joinNodes, removesRuns, replace } from './support.js';

const USERS = times(8, (number) => `customer ${number}`);
const EVENTS = USERS.flatMap((user) =>
  times(3, (timestamp) => ({ timestamp, user, id: `${timestamp} ${user.at(-1)}` })),
);

const whereUser = (number) => ({ user: { eq: USERS[number] } });
const remove = (node, number, from = 0, to = 3) =>
  replace(node, { timestampFrom: from, timestampTo: to, where: whereUser(number) });
const runsOf = ({ engine }) => engine.catalog.current.datasets.get('Event').runs.all;
const tombstonesOf = (node) => runsOf(node).map(({ tombstones }) => tombstones.length);

async function sweepAll(nodes) {
  for (const { engine } of nodes) {
    await engine.catalog.refreshIfStale();
    await engine.catalog.write({});
  }
  await nodes[0].engine.catalog.refreshIfStale();
  await nodes[0].engine.writer().services.sweeper.sweep();
}

async function expectSound(nodes, events) {
  const [node] = nodes;
  await eventually(async () => {
    await sweepAll(nodes);
    expect(await recordsUnder(node.engine.catalog.store, 'edit')).toEqual([]);
    expect(await orphanRuns(node.engine)).toEqual([]);
  });
  expect(await verifyStore(node.engine.catalog)).toMatchObject({ events, problems: [] });
  expect((await node.ingest(EVENTS)).accepted).toBe(0);
  for (const each of nodes) expect([await total(each), each.failures]).toEqual([events, []]);
}

export function testTombstones(newStore) {
  async function loadedNodes(options) {
    const sdl = dataset('id: ID @eventId user: String');
    const nodes = await joinNodes(await newStore(), 2, { leaseMs: 600_000, sdl, ...options });
    await nodes[0].load(EVENTS);
    return nodes;
  }

  test('two processes that revise one run at once both leave their tombstone', async () => {
    const [a, b] = await loadedNodes();
    const reached = a.pause.at(removesRuns);
    const removing = remove(a, 0, 0, 1);
    await reached;
    await remove(b, 1, 1, 3);
    a.pause.resume();
    expect([(await removing).removed, tombstonesOf(a)]).toEqual([1, [2]]);
    expect((await totalsBy(b, 'user')).map(([, events]) => events)).toEqual([2, 1, 3, 3, 3, 3, 3, 3]);
    await expectSound([a, b], 21);
  });

  test('a merge that a tombstone overtakes does not bring its events back', async () => {
    const [a, b] = await loadedNodes();
    await remove(a, 0);
    const reached = a.pause.at(removesRuns);
    const compacting = a.engine.compact();
    await reached;
    await remove(b, 1);
    a.pause.resume();
    await compacting;
    expect(tombstonesOf(a)).toEqual([0]);
    await expectSound([a, b], 18);
  });

  test('a tombstone that a merge overtakes goes on the merged run', async () => {
    const [a, b] = await loadedNodes();
    await remove(a, 0);
    const merged = b.pause.at(removesRuns);
    const compacting = b.engine.compact();
    await merged;
    const reached = a.pause.at(removesRuns);
    const removing = remove(a, 1);
    await reached;
    b.pause.resume();
    await compacting;
    a.pause.resume();
    expect([(await removing).removed, tombstonesOf(a)]).toEqual([3, [1]]);
    await expectSound([a, b], 18);
  });

  test('an erasure that a tombstone overtakes applies it, along with older ones', async () => {
    const [a, b] = await loadedNodes({ leaseMs: 5000 });
    await remove(a, 0);
    const reached = a.pause.at(removesRuns);
    const erasing = eraseEvents(a.engine.writer(), { where: whereUser(0), timestampTo: 2 });
    await reached;
    await remove(b, 1, 2, 3);
    a.pause.resume();
    expect([(await erasing).removed, tombstonesOf(a)]).toEqual([0, [0]]);
    await expectSound([a, b], 20);
  });

  test('an export keeps its version through further revisions, a merge and sweeps', async () => {
    const [a, b] = await loadedNodes();
    await remove(a, 0);
    await b.engine.refreshIfStale();
    const exported = exportText(b.engine, { format: 'csv' });
    await exported.next();
    for (const change of [() => remove(a, 1), () => remove(a, 2), () => a.engine.compact()]) {
      await change();
      await sweepAll([a, b]);
    }
    const lines = (await text(exported)).trimEnd().split('\n');
    expect(lines.map((line) => line.split(',')[1]).sort()).toEqual(EVENTS.slice(3).map(({ user }) => user));
    await expectSound([a, b], 15);
  });

  test('a backup holds tombstones and retired ids, even while older revisions await the sweeper', async () => {
    const [a] = await loadedNodes();
    await remove(a, 0);
    await a.engine.compact();
    const ref = a.engine.catalog.retain();
    for (const user of [1, 2]) await remove(a, user);
    const dataDir = join(scratchFolder(), 'copy');
    await restore({ dataDir }, backUp(a.engine.catalog), 'the backup');
    ref.release();
    const copy = await TestStore.open({ dataDir });
    expect(tombstonesOf(copy)).toEqual([2]);
    await expectSound([copy], 15);
  });

  test('a pending marker that outlived its commit does not cost a revised run its blocks', async () => {
    const [a, b] = await loadedNodes();
    const [{ id }] = runsOf(a);
    await remove(a, 0);
    await expectSound([a, b], 21);
    const { catalog, sweeper } = a.engine.writer().services;
    const activity = catalog.begin();
    await sweeper.markPending('Event', [id], activity);
    activity.end();
    await eventually(async () => {
      await sweepAll([a, b]);
      expect(await recordsUnder(catalog.store, 'unlisted')).toEqual([]);
    });
    await expectSound([a, b], 21);
  });
}
