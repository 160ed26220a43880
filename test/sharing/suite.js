// Tests of several engines sharing one store. `newStore` creates a store, and returns a function that opens another
// `TestStore` on it.
import { expect, test } from 'vitest';
import { KEYS, ROOT_KEY } from '../../src/catalog/keys.js';
import { eraseEvents } from '../../src/ingest/delete/erase-events.js';
import { csv, EARLY, loadPipe, total } from '../ingest/support.js';
import { eventually, rows } from '../support/cli.js';
import { orphanRuns, recordsUnder } from '../support/records.js';
import { dataset } from '../support/server.js';
import { times } from '../support/store.js';
import { joinNodes, removesRuns, replace, users, writes, writesBlocks } from './support.js';

const runIds = ({ engine }) => engine.catalog.current.datasets.get('Event').runs.all.map(({ id }) => id);

export function testSharing(newStore, { leaseMs }) {
  const nodes = async (count, options) => joinNodes(await newStore(), count, { leaseMs, ...options });

  const expectSwept = (node) =>
    eventually(async () => {
      await node.engine.catalog.refreshIfStale();
      expect(await orphanRuns(node.engine)).toEqual([]);
      for (const kind of [KEYS.edits, KEYS.pendingRuns])
        expect(await recordsUnder(node.engine.catalog.store, ...kind)).toEqual([]);
    });

  test('a write is visible to the next query anywhere, through flushes and merges, and mutations leave the root alone', async () => {
    const all = await nodes(3, { flushRows: 40, compactsInBackground: true });
    const root = () => all[0].engine.catalog.store.getMany([ROOT_KEY]);
    const before = await root();
    await all[1].ingest(users(1));
    expect(await root()).toEqual(before);
    await Promise.all(
      all.map(async (node, number) => {
        for (let round = 1; round <= 25; round++) {
          await node.ingest(times(4, () => ({ timestamp: round, userId: 10 + number })));
          expect(await total(all[(number + 1) % 3], `userId: ${10 + number}`)).toBe(4 * round);
        }
      }),
    );
    await all[2].engine.compact();
    expect(await Promise.all([...all, await all[0].another()].map((node) => total(node)))).toEqual(Array(4).fill(301));
    await expectSwept(all[0]);
    expect(await recordsUnder(all[0].engine.catalog.store, ...KEYS.log)).toEqual([]);
    expect(all.flatMap(({ failures }) => failures)).toEqual([]);
  });

  test('a key or an event id that is sent to every process at once counts once', async () => {
    const all = await nodes(3, { sdl: dataset('id: ID @eventId userId: Int') });
    for (let round = 0; round < 5; round++) {
      const results = await Promise.all(all.map((node) => node.ingest(users(2), `key ${round}`)));
      expect(results.map(({ accepted }) => accepted).toSorted()).toEqual([0, 0, 2]);
      const events = (number) => times(4, (index) => ({ timestamp: 0, id: `${round} ${number + index}` }));
      await Promise.all(all.map((node, number) => node.ingest(events(number))));
    }
    await expect(all[1].ingest(users(3), 'key 0')).rejects.toMatchObject({ code: 'CONFLICT' });
    expect(await total(all[2])).toBe(5 * (2 + 6));
  });

  test('different files load at once, and the same file counts once', async () => {
    const [a, b] = await nodes(2);
    // These begin with the same event.
    await Promise.all([a.loadFiles([a.file(csv(0, 100))]), b.loadFiles([b.file(csv(0, 50))])]);
    for (const [options, from] of [
      [{}, 1000],
      [EARLY, 2000],
    ]) {
      const reached = a.pause.at(writes(KEYS.edits));
      const late = a.loadFiles([a.file(csv(from, from + 300))], options).catch((error) => error);
      await reached;
      await b.loadFiles([b.file(csv(from, from + 300))]);
      a.pause.resume();
      expect((await late).message).toMatch(/nothing counts twice|longer than its lease/);
    }
    expect(await total(a)).toBe(750);
    await expectSwept(b);
  });

  test('loads are listed and cancelled from any process', async () => {
    const [a, b] = await nodes(2);
    const { pipe, record, ending } = loadPipe(a, EARLY);
    pipe.write(csv(0, 150) + rows(150, 250));
    const states = async () => (await b.query('{ loads { id state } }')).loads;
    await eventually(async () => expect(await states()).toEqual([{ id: record.id, state: 'RUNNING' }]));
    expect((await b.engine.loads.cancel(record.id)).state).toBe('CANCELLED');
    expect((await ending).message).toBe('The load was cancelled.');
  });

  test('a replacement takes what every process held when it began, and refuses an overlapping one', async () => {
    const [a, b] = await nodes(2, { leaseMs: 60_000 });
    await b.load(users(4, 1).concat(users(4, 15)));
    await b.ingest(users(3, 2));
    const reached = a.pause.at(writesBlocks);
    const replacing = replace(a, { timestampFrom: 0, timestampTo: 10, events: users(1, 3) });
    await reached;
    await b.ingest(users(5, 4));
    await expect(replace(b, { timestampFrom: 9, timestampTo: 12 })).rejects.toThrow(/^Another process is replacing/);
    // This replacement shares a run with the first, but their ranges do not overlap.
    const neighbour = replace(b, { timestampFrom: 10, timestampTo: 20, where: { userId: { lt: 2 } } });
    a.pause.resume();
    expect([(await replacing).removed, (await neighbour).removed]).toEqual([7, 2]);
    expect(await b.getCount('timestampFrom: 0, timestampTo: 20, step: 10', 'count')).toEqual({ count: [6, 2] });
  });

  test('a merge that a replacement overtakes does not bring its events back', async () => {
    const [a, b] = await nodes(2, { leaseMs: 60_000 });
    for (const timestamp of [1, 2]) await a.load(users(3, timestamp));
    const reached = a.pause.at(removesRuns);
    const compacting = a.engine.compact();
    await reached;
    await replace(b, { timestampFrom: 1, timestampTo: 2 });
    a.pause.resume();
    await compacting;
    expect([await total(a), await total(b)]).toEqual([3, 3]);
  });

  test('a compactor that is paused past its lease loses the work to another, and cannot commit it', async () => {
    const [a, b] = await nodes(2);
    for (const timestamp of [1, 2]) await a.load(users(3, timestamp));
    const reached = a.pause.at(removesRuns);
    const compacting = a.engine.compact().catch((error) => error);
    await reached;
    await b.engine.compact();
    await expectSwept(b);
    const merged = runIds(b);
    a.pause.resume();
    expect((await compacting).message).toContain('longer than its lease');
    await a.ingest(users(1));
    expect([await total(a), await total(b), runIds(a), merged.length]).toEqual([7, 7, merged, 1]);
    await expectSwept(b);
  });

  test("sweeping spares another process's query and load", async () => {
    const [a, b] = await nodes(2, { leaseMs: 5 * leaseMs });
    for (const timestamp of [1, 2]) await a.load(users(3, timestamp));
    const reading = runIds(a);
    const session = a.engine.openSession();
    const { sweeper } = a.engine.writer().services;
    const activity = a.engine.catalog.begin();
    await sweeper.markPending('Event', ['00.unpublished.0'], activity);
    await b.engine.compact();
    await a.engine.catalog.refreshIfStale();
    await a.engine.catalog.write({});
    await b.engine.writer().services.sweeper.sweep();
    expect((await orphanRuns(b.engine)).toSorted()).toEqual(reading.toSorted());
    expect(await recordsUnder(b.engine.catalog.store, ...KEYS.pendingRuns)).toHaveLength(1);
    session.close();
    activity.end();
    await expectSwept(b);
  });

  test('a cursor goes on at another process, on its own version, until an erasure', async () => {
    const [a, b] = await nodes(2, { leaseMs: 5 * leaseMs });
    await a.load(users(2));
    await b.ingest(users(4, 1));
    const page = async (node, after) => {
      const fields = 'nodes { key { userId } total } pageInfo { endCursor }';
      const args = `by: [userId], first: 1${after ? `, after: "${after}"` : ''}`;
      const { nodes: groups, pageInfo } = (await node.getCount('', `groups(${args}) { ${fields} }`)).groups;
      return [groups.map(({ key, total }) => `${key.userId}: ${total}`), pageInfo.endCursor];
    };
    const [first, cursor] = await page(a);
    await b.ingest(users(9, 2));
    const [second, next] = await page(b, cursor);
    await b.engine.compact();
    const c = await a.another();
    const [third, last] = await page(c, next);
    expect([first, second, third].flat()).toEqual(['0: 2', '1: 2', '2: 1']);
    expect((await eraseEvents(b.engine.writer(), { where: { userId: { eq: 3 } } })).removed).toBe(2);
    for (const node of [a, b, c]) await expect(page(node, last)).rejects.toThrow(/^CONFLICT/);
  });

  test('a process with older definitions goes on counting, and rewrites nothing', async () => {
    const [old] = await nodes(1, { sdl: dataset('userId: Int') });
    await expect(old.another({ sdl: dataset('userId: String') })).rejects.toThrow('which has events or another server');
    const young = await old.another({ sdl: dataset('userId: Int region: String') });
    await young.ingest([{ timestamp: 0, userId: 1, region: 'north' }]);
    await old.ingest([{ timestamp: 0, userId: 1 }]);
    await expect(old.engine.compact()).rejects.toThrow('The definitions in the store have changed.');
    await young.engine.compact();
    expect([await total(old, 'userId: 1'), await total(young, 'region: "north"')]).toEqual([2, 1]);
  });

  test('a query that may be stale reads nothing from the store, and sees its own writes', async () => {
    const [a, b] = await nodes(2, { stalenessMs: 3_600_000 });
    await a.ingest(users(2));
    await eventually(async () => expect(await total(b)).toBe(2));
    await b.ingest(users(1));
    void b.pause.at();
    expect(await total(b)).toBe(3);
  });
}
