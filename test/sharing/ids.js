// Event ids that several processes store at once. `newStore` is as in suite.js.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { KEYS } from '../../src/catalog/keys.js';
import { readState } from '../../src/catalog/version/state.js';
import { eraseEvents } from '../../src/ingest/delete/erase-events.js';
import { total } from '../ingest/support.js';
import { eventually } from '../support/cli.js';
import { interposed } from '../support/interposed-store.js';
import { orphanRuns } from '../support/records.js';
import { dataset } from '../support/server.js';
import { times } from '../support/store.js';
import { joinNodes, replace, writes, writesBlocks } from './support.js';

const eventsOf = (ids, userId = 0) => Array.from(ids, (id) => ({ timestamp: 1, id, userId }));

/** How another process stores the id "x" as user 1, and how many such events that leaves. */
const RIVALS = {
  'a mutation': [(node) => node.ingest(eventsOf('x', 1)), 1],
  'a load': [(node) => node.load(eventsOf('x', 1)), 1],
  'a replacement': [(node) => replace(node, { timestampFrom: 0, timestampTo: 2, events: eventsOf('x', 1) }), 1],
  'a mutation that is then merged': [
    async (node) => {
      await node.ingest(eventsOf('x', 1));
      await node.engine.compact();
    },
    1,
  ],
  'a mutation whose event is then removed': [
    async (node) => {
      await node.ingest(eventsOf('x', 1));
      await replace(node, { timestampFrom: 0, timestampTo: 2 });
    },
    0,
  ],
};

export function testIds(newStore) {
  const sdl = dataset('id: ID @eventId userId: Int');
  const nodes = async (count, options) => joinNodes(await newStore(), count, { leaseMs: 600_000, sdl, ...options });

  for (const [moment, isDue] of [
    ['builds', writesBlocks],
    ['commits', writes(KEYS.edits)],
  ]) {
    test.each(Object.keys(RIVALS))(`while a load ${moment}, one of its ids is taken by %s`, async (name) => {
      const [act, left] = RIVALS[name];
      const [a, b] = await nodes(2);
      await b.load([{ timestamp: 5, id: 'older', userId: 2 }]);
      const reached = a.pause.at(isDue);
      const loading = a.load(eventsOf('wxy'));
      await reached;
      await act(b);
      a.pause.resume();
      expect(await loading).toMatchObject({ events: 2, duplicates: 1 });
      expect([await total(b, 'userId: 0'), await total(b, 'userId: 1')]).toEqual([2, left]);
      expect((await b.ingest(eventsOf('wxy'))).accepted).toBe(0);
      expect([...a.failures, ...b.failures]).toEqual([]);
    });
  }

  test.each(Object.keys(RIVALS))('while a mutation commits, one of its ids is taken by %s', async (name) => {
    const [act, left] = RIVALS[name];
    const [a, b] = await nodes(2);
    const reached = a.pause.at(writes(KEYS.log));
    const ingesting = a.ingest(eventsOf('wxy'));
    await reached;
    await act(b);
    a.pause.resume();
    expect(await ingesting).toMatchObject({ accepted: 2, duplicates: 1 });
    expect([await total(b, 'userId: 0'), await total(b, 'userId: 1')]).toEqual([2, left]);
  });

  test('a load that was given up leaves its ids free, and no blocks', async () => {
    const [a, b] = await nodes(2, { leaseMs: 2500 });
    const reached = a.pause.at(writes(KEYS.edits));
    const loading = a.load(eventsOf('xy')).catch((error) => error);
    await reached;
    // Read from the store, since the other node may not yet have seen that this one joined.
    const holders = async () => (await readState(b.engine.catalog.store)).slots.filter(({ value }) => value.holder);
    await eventually(async () => expect(await holders()).toHaveLength(1));
    a.pause.resume();
    expect((await loading).message).toContain('longer than its lease');
    expect((await b.ingest(eventsOf('xy'))).accepted).toBe(2);
    await eventually(async () => expect(await orphanRuns(b.engine)).toEqual([]));
  });

  test('a process that is slow to reach the store gets its turn beside one that never rests', async () => {
    const [busy] = await nodes(1);
    const slow = await busy.another({ wrap: (store) => interposed(store, () => sleep(20)) });
    let sent = 0;
    let isDone = false;
    const writing = Promise.all(
      times(2, async () => {
        while (!isDone && sent < 3000) await busy.ingest(eventsOf([`busy ${sent++}`]));
      }),
    );
    await slow.ingest(eventsOf('ab'));
    await slow.load(eventsOf('bcd'));
    isDone = true;
    await writing;
    expect(sent).toBeLessThan(3000);
    expect(await total(slow)).toBe(sent + 4);
  });

  test('overlapping mutations and loads count each id once, through flushes, merges and erasures', async () => {
    const all = await nodes(3, { leaseMs: 5000, flushRows: 20, compactsInBackground: true });
    let accepted = 0;
    const write = async (node, number) => {
      for (let round = 0; round < 12; round++) {
        const ids = times(10, (index) => String(10 * round + ((index + number) % 10)));
        const events = ids.map((id) => ({ timestamp: round, id, userId: id % 5 }));
        const added = await ((round + number) % 3 === 0
          ? node.load(events).then((result) => result.events)
          : node.ingest(events).then((result) => result.accepted));
        accepted += added;
      }
    };
    let removed = 0;
    const erase = async () => {
      for (const userId of [0, 1])
        removed += (await eraseEvents(all[0].engine.writer(), { where: { userId: { eq: userId } } })).removed;
    };
    await Promise.all([...all.map(write), sleep(200).then(erase)]);
    expect([accepted, await total(all[1])]).toEqual([120, 120 - removed]);
    expect(all.flatMap(({ failures }) => failures)).toEqual([]);
  });
}
