// Fails each operation on the store in turn, during each kind of write.
import { describe, expect, test } from 'vitest';
import { blockKey } from '../../src/catalog/blocks/block-cache.js';
import { eraseEvents } from '../../src/ingest/delete/erase-events.js';
import { replaceEvents } from '../../src/ingest/delete/replace-events.js';
import { FaultyStore } from './faulty-store.js';
import { Bench, countsIn, eventsOf, expectSound, FILLED, fill, load, withIds } from './support.js';

const STEPS_MAX = 200;
const FAULTS = [{}, { forGood: true }, { lands: true }, { lands: true, forGood: true }];
const NEW = eventsOf('new', 4);
const ADDED = { ...FILLED, new: 4 };
const RANGE = { timestampFrom: 11, timestampTo: 13 };
const REPLACED = { ann: 1, bob: 2, cy: 1, dee: 1, new: 2 };

/** `after` is the counts once it is done, and `between` those that it may leave if it fails. */
const WRITES = {
  'a mutation with a key': { act: (engine) => engine.writer().ingest(NEW, 'key'), after: ADDED },
  'a mutation with event ids': { act: (engine) => engine.writer().ingest(withIds(NEW)), after: ADDED },
  'a seal': { act: (engine) => engine.writer().flusher.flushThrough(), after: FILLED },
  'an atomic load': { act: (engine) => load(engine, NEW), after: ADDED },
  'a load with event ids': { act: (engine) => load(engine, withIds(NEW)), after: ADDED },
  'an early load': {
    act: (engine) => load(engine, NEW, { publish: 'EARLY', publishEvery: 2 }),
    between: [{ ...FILLED, new: 2 }],
    after: ADDED,
  },
  'a replacement': {
    act: (engine) => replaceEvents(engine.writer(), { events: NEW.slice(1, 3), ...RANGE, key: 'key' }),
    after: REPLACED,
  },
  'an erasure': {
    act: (engine) => eraseEvents(engine.writer(), { where: { user: { in: ['ann', 'cy'] } } }),
    after: { bob: 4, dee: 1 },
  },
  'a compaction': { act: (engine) => engine.compact(), after: FILLED },
};

async function filledStore(bench) {
  const store = new FaultyStore();
  await bench.use({ store }, fill);
  return store;
}

/** Only the injected failure may come out. */
const succeeds = (work) =>
  work.then(
    () => true,
    (error) => (error.message.startsWith('The test failed') ? false : Promise.reject(error)),
  );

/** Calls `attempt` with a copy of `start` for each step and kind of fault. Gives the operations that were struck. */
async function sweep(start, attempt) {
  const struck = new Set();
  for (const fault of FAULTS) {
    for (let step = 0; ; step++) {
      expect(step).toBeLessThan(STEPS_MAX);
      const store = start.afterPowerCut();
      await attempt(store, () => store.failAt(step, fault), fault).catch((error) => {
        error.message = `With ${JSON.stringify({ step, ...fault })} at ${store.struck}: ${error.message}`;
        throw error;
      });
      if (!store.struck) break;
      struck.add(store.struck);
    }
  }
  return [...struck];
}

/** Gives the attempt for a sweep. */
function interrupting(bench, { act, between = [], after }) {
  const reopened = new Set();
  const retry = async (engine, possible) => {
    expect(possible).toContainEqual(await countsIn(engine));
    await act(engine);
    expect(await countsIn(engine)).toEqual(after);
  };
  return async (store, arm, { forGood }) => {
    const possible = await bench.use({ store }, async (engine) => {
      const { catalog, sweeper } = engine.writer().services;
      arm();
      const states = (await succeeds(act(engine))) ? [after] : [FILLED, ...between, after];
      await sweeper.idle();
      if (forGood) return states;
      // After a passing fault, the same process goes on, and clears up once it has written again.
      store.heal();
      await retry(engine, states);
      await catalog.write({});
      await sweeper.sweep();
      await expectSound(engine);
      return undefined;
    });
    // Faults between the same two commits leave the same store behind.
    const ending = `${store.commits} ${possible?.length}`;
    if (!possible || reopened.has(ending)) return;
    reopened.add(ending);
    await bench.use({ store: store.afterPowerCut() }, async (engine) => {
      await expectSound(engine);
      await retry(engine, possible);
    });
  };
}

describe('is all or nothing, and its retry counts once', () => {
  test.each(Object.keys(WRITES))('%s', async (name) => {
    const bench = new Bench();
    const struck = await sweep(await filledStore(bench), interrupting(bench, WRITES[name]));
    expect(struck).toContain('commit');
  });
});

test('the sweep notices commits that are not synced', async () => {
  const bench = new Bench();
  const attempt = interrupting(bench, WRITES['a mutation with a key']);
  const swept = sweep(await filledStore(bench), (store, ...run) => {
    store.syncs = false;
    return attempt(store, ...run);
  });
  await expect(swept).rejects.toMatchObject({ actual: [ADDED], expected: FILLED });
});

async function interruptOpening(bench, counts, store, arm) {
  arm();
  await succeeds(bench.use({ store }, () => undefined));
  await bench.use({ store: store.afterPowerCut() }, async (engine) => {
    await expectSound(engine);
    expect(await countsIn(engine)).toEqual(counts);
  });
}

test('making a new store can be interrupted', async () => {
  const bench = new Bench();
  expect(await sweep(new FaultyStore(), (store, arm) => interruptOpening(bench, {}, store, arm))).toContain('commit');
});

test('recovery can be interrupted', async () => {
  const bench = new Bench();
  const store = await filledStore(bench);
  // A reader keeps what compaction removed, and the blocks of another run never get their commit.
  const crashed = await bench.use({ store }, async (engine) => {
    const { catalog, sweeper } = engine.writer().services;
    catalog.retain();
    await engine.compact();
    await sweeper.markPending('Event', ['00.lost.0'], catalog.begin());
    await store.putMany([[blockKey('00.lost.0', 0, 0), Buffer.from('left behind')]]);
    await catalog.write({});
    return store.afterPowerCut();
  });
  const struck = await sweep(crashed, (copy, arm) => interruptOpening(bench, FILLED, copy, arm));
  expect(struck.sort()).toEqual(['commit', 'deleteRange', 'getMany', 'scan']);
});
