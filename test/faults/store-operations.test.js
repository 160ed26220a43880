// Fails each operation on the store in turn, during each kind of write.
import { describe, expect, test } from 'vitest';
import { blockKey } from '../../src/catalog/keys.js';
import { Access } from '../../src/engine/auth/access.js';
import { FULL_GRANT } from '../../src/engine/auth/grant.js';
import { eraseEvents } from '../../src/ingest/delete/erase-events.js';
import { replaceEvents } from '../../src/ingest/delete/replace-events.js';
import { FaultyStore } from './faulty-store.js';
import { countsIn, eventsOf, expectSound, FILLED, fill, Harness, IDENTIFIED, load, withIds } from './support.js';

const STEPS_MAX = 300;
const FAULTS = [{}, { permanent: true }, { applies: true, permanent: true }, { applies: true }];
/** To save time, each step gets every other kind of fault, unless `RUNS` is set. */
const STRIDE = process.env.RUNS ? 1 : 2;
const NEW = eventsOf('new', 4);
const ADDED = { ...FILLED, new: 4 };
const RANGE = { timestampFrom: 11, timestampTo: 13 };
const REPLACED = { ann: 1, bob: 2, cy: 1, dee: 1, eve: 3, new: 2 };

const admin = (engine) => new Access(engine, FULL_GRANT);

/** As a client does that is not sure of its first attempt. */
async function ensureSnapshot(engine) {
  if ((await admin(engine).snapshots()).length === 0) await admin(engine).createSnapshot('a');
}

/** `after` is the counts after a successful write, and `between` the partial results that a failure may leave. */
const WRITES = {
  'a mutation with a key': { act: (engine) => engine.writer().ingest(NEW, 'key'), after: ADDED },
  'a mutation with event ids': { act: (engine) => engine.writer().ingest(withIds(NEW)), after: ADDED },
  'a large mutation': {
    act: (engine) => engine.writer().ingest(eventsOf('new', 101), 'key'),
    after: { ...FILLED, new: 101 },
    options: { loggedRowsMax: 100, blockRows: 1024 },
  },
  'a flush': { act: (engine) => engine.writer().flusher.flushThrough(), after: FILLED },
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
    after: { bob: 4, dee: 1, eve: 3 },
  },
  'a second tombstone': {
    act: (engine) => replaceEvents(engine.writer(), { events: [], timestampFrom: 505, timestampTo: 506 }),
    after: { ...FILLED, eve: 2 },
  },
  'a void by id': {
    act: (engine) => admin(engine).void(engine.dataset(), { where: { id: { in: ['bob 11', 'dee 10'] } }, key: 'key' }),
    after: { ann: 3, bob: 3, cy: 2, eve: 3 },
  },
  'an amendment': {
    act: (engine) =>
      admin(engine).amend(engine.dataset(), { events: [{ timestamp: 700, id: 'bob 12', user: 'new' }], key: 'key' }),
    after: { ...FILLED, bob: 3, new: 1 },
  },
  'an undone load': {
    act: async (engine) => admin(engine).undoLoad((await engine.loads.latest(2))[1].id),
    after: { bob: 4, cy: 2, dee: 1, eve: 3 },
  },
  'a snapshot that is erased from and dropped': {
    async act(engine) {
      await ensureSnapshot(engine);
      await admin(engine).void(engine.dataset(), { where: { id: { eq: 'bob 11' } } });
      await eraseEvents(engine.writer(), { where: { id: { eq: 'bob 11' } } });
      await admin(engine).dropSnapshot('a');
    },
    between: [{ ...FILLED, bob: 3 }],
    after: { ...FILLED, bob: 3 },
  },
  'a compaction': { act: (engine) => engine.compact(), after: FILLED },
};

async function filledStore(harness) {
  const store = new FaultyStore();
  await harness.use({ store }, fill);
  return store;
}

/** Resolves to false on the injected failure, and rethrows any other error. */
const succeeds = (work) =>
  work.then(
    () => true,
    (error) => (error.message.startsWith('The test failed') ? false : Promise.reject(error)),
  );

/** Calls `attempt` with a copy of `start` for each step and kind of fault. Returns the operations that were failed. */
async function forEachFault(start, attempt) {
  const failed = new Set();
  for (const [index, fault] of FAULTS.entries()) {
    for (let step = index % STRIDE; ; step += STRIDE) {
      expect(step).toBeLessThan(STEPS_MAX);
      const store = start.afterPowerCut();
      await attempt(store, () => store.failAt(step, fault), fault).catch((error) => {
        error.message = `With ${JSON.stringify({ step, ...fault })} at ${store.failedOperation}: ${error.message}`;
        throw error;
      });
      if (!store.failedOperation) break;
      failed.add(store.failedOperation);
    }
  }
  return [...failed];
}

/** Builds the `attempt` for `forEachFault`: interrupts the write, then checks the store and retries. */
function interrupting(harness, { act, between = [], after, options }) {
  const reopened = new Set();
  const retry = async (engine, possible) => {
    expect(possible).toContainEqual(await countsIn(engine));
    await act(engine);
    expect((await engine.writer().ingest(IDENTIFIED)).accepted).toBe(0);
    expect(await countsIn(engine)).toEqual(after);
  };
  return async (store, arm, { permanent }) => {
    const possible = await harness.use({ store, ...options }, async (engine) => {
      const { catalog, sweeper } = engine.writer().services;
      arm();
      const states = (await succeeds(act(engine))) ? [after] : [FILLED, ...between, after];
      await sweeper.idle();
      if (permanent) return states;
      // After a transient fault the same process continues, and cleans up once it has written again.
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
    await harness.use({ store: store.afterPowerCut(), ...options }, async (engine) => {
      await expectSound(engine);
      await retry(engine, possible);
    });
  };
}

describe('is all or nothing, and its retry counts once', () => {
  test.each(Object.keys(WRITES))('%s', async (name) => {
    const harness = new Harness();
    const failed = await forEachFault(await filledStore(harness), interrupting(harness, WRITES[name]));
    expect(failed).toContain('commit');
  });
});

test('fault injection notices commits that are not synced', async () => {
  const harness = new Harness();
  const attempt = interrupting(harness, WRITES['a mutation with a key']);
  const checking = forEachFault(await filledStore(harness), (store, ...run) => {
    store.syncs = false;
    return attempt(store, ...run);
  });
  await expect(checking).rejects.toMatchObject({ actual: [ADDED], expected: FILLED });
});

async function interruptOpening(harness, counts, store, arm) {
  arm();
  await succeeds(harness.use({ store }, () => undefined));
  await harness.use({ store: store.afterPowerCut() }, async (engine) => {
    await expectSound(engine);
    expect(await countsIn(engine)).toEqual(counts);
  });
}

test('making a new store can be interrupted', async () => {
  const harness = new Harness();
  expect(await forEachFault(new FaultyStore(), (store, arm) => interruptOpening(harness, {}, store, arm))).toContain(
    'commit',
  );
});

test('recovery can be interrupted', async () => {
  const harness = new Harness();
  const store = await filledStore(harness);
  // Leave garbage for recovery: compacted runs that a reader retains, and blocks that were never committed.
  const crashed = await harness.use({ store }, async (engine) => {
    const { catalog, sweeper } = engine.writer().services;
    catalog.retain();
    await engine.compact();
    await sweeper.markPending('Event', ['00.lost.0'], catalog.begin());
    await store.putMany([[blockKey('00.lost.0', 0, 0), Buffer.from('left behind')]]);
    await catalog.write({});
    return store.afterPowerCut();
  });
  const failed = await forEachFault(crashed, (copy, arm) => interruptOpening(harness, FILLED, copy, arm));
  expect(failed.sort()).toEqual(['commit', 'deleteRange', 'getMany', 'scan']);
});
