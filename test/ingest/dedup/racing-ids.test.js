import { setTimeout } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { replaceEvents } from '../../../src/ingest/delete/replace-events.js';
import { decodeKey } from '../../../src/model/values/key-codec.js';
import { interposed } from '../../support/interposed-store.js';
import { dataset } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';
import { expectNoLeftovers, totalsBy } from '../support.js';

const sdl = dataset('id: ID @eventId writer: String');
const from = (writer, ids) => ids.map((id) => ({ timestamp: 1, id: `id-${id}`, writer }));
const LOADED = from('load', times(20, Number));
const replace = (store, events, where) =>
  replaceEvents(store.engine.writer(), { events, where, timestampFrom: 0, timestampTo: 9 });

/** Starts a load that waits for `race` each time it has checked its ids and is about to write its first blocks. */
async function loadRacing(race) {
  const builds = new Set();
  let isRacing = false;
  const before = async (name, entries) => {
    const [kind, runId] = name === 'putMany' ? decodeKey(entries[0][0]) : [];
    if (kind !== 'b' || isRacing || builds.has(runId)) return;
    builds.add(runId);
    isRacing = true;
    await race(store, builds.size - 1);
    isRacing = false;
  };
  const store = await TestStore.open({ sdl, wrapStore: (raw) => interposed(raw, before) });
  return { store, outcome: store.load(LOADED) };
}

const RIVALS = {
  'a live event': [(store) => store.ingest(from('rival', [3, 99])), 2],
  'an event that is flushed and merged with older ones': [
    async (store) => {
      for (const id of [3, 99]) {
        await store.ingest(from('rival', [id]));
        await store.engine.compact();
      }
    },
    2,
  ],
  'a replacement': [(store) => replace(store, from('rival', [3, 99])), 2],
  'an event that is under a tombstone by then': [
    async (store) => {
      await store.ingest([...from('gone', [3]), ...from('rival', [98, 99])]);
      await replace(store, [], { writer: { eq: 'gone' } });
    },
    2,
  ],
  'an event that is erased by then': [
    async (store) => {
      await store.ingest([...from('gone', [3]), ...from('rival', [99])]);
      await store.query('mutation { erase(where: { writer: { eq: "gone" } }) { removed } }');
    },
    1,
  ],
};

test.each(Object.keys(RIVALS))('an id that arrives while a load is being built is left out of it: %s', async (name) => {
  const [write, rivals] = RIVALS[name];
  const { store, outcome } = await loadRacing((racing, build) => build === 0 && write(racing));
  expect(await outcome).toMatchObject({ events: 19, duplicates: 1 });
  expect(await totalsBy(store, 'writer')).toEqual([
    ['load', 19],
    ['rival', rivals],
  ]);
  expect((await store.ingest(LOADED)).accepted).toBe(0);
  await expectNoLeftovers(store);
});

test('other ids that arrive meanwhile do not make a load build again', async () => {
  const race = vi.fn((store) => store.ingest(from('rival', [99])));
  const { outcome } = await loadRacing(race);
  expect(await outcome).toMatchObject({ events: 20, duplicates: 0 });
  expect(race).toHaveBeenCalledOnce();
});

test('a load that loses every race stores nothing, and can be run again', async () => {
  const { store, outcome } = await loadRacing((racing, build) => build < 3 && racing.ingest(from('rival', [build])));
  await expect(outcome).rejects.toMatchObject({ code: 'CONFLICT' });
  expect(await totalsBy(store, 'writer')).toEqual([['rival', 3]]);
  await expectNoLeftovers(store);
  expect(await store.load(LOADED)).toMatchObject({ events: 17, duplicates: 3 });
});

test('whenever a mutation with the same ids lands in a load, each id counts once, for whoever was told so', async () => {
  let operationsLeft = -1;
  let mutation;
  const winners = new Set();
  const store = await TestStore.open({ sdl, wrapStore: (raw) => interposed(raw, before) });
  let ids;
  // The load may hold the mutex that the mutation waits for, so it is held up only briefly.
  async function before() {
    if (operationsLeft-- !== 0) return;
    mutation = store.ingest(from('mutation', ids.slice(1)));
    await Promise.race([mutation, setTimeout(20)]);
  }
  const told = { load: 0, mutation: 0 };
  for (let step = 0; ; step++) {
    ids = times(3, (id) => `${step}-${id}`);
    [operationsLeft, mutation] = [step, undefined];
    const { events } = await store.load(from('load', ids));
    operationsLeft = -1;
    told.load += events;
    if (!mutation) break;
    const { accepted } = await mutation;
    told.mutation += accepted;
    expect(events + accepted, `before store operation ${step}`).toBe(3);
    winners.add(accepted > 0 ? 'mutation' : 'load');
  }
  expect([...winners].sort()).toEqual(['load', 'mutation']);
  expect(await totalsBy(store, 'writer')).toEqual(Object.entries(told));
});
