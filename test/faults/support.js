// Helpers for the fault tests: engines that open quickly, and a small store with every kind of record.
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, onTestFinished, vi } from 'vitest';
import { verifyStore } from '../../src/engine/admin/verify.js';
import { Engine } from '../../src/engine/engine.js';
import { replaceEvents } from '../../src/ingest/delete/replace-events.js';
import { readFilter } from '../../src/model/filter/filter-input.js';
import { parseDefinition } from '../../src/model/schema/definition.js';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { TallyError } from '../../src/util/errors.js';
import { runTasksInline } from '../support/inline-tasks.js';
import { orphanRuns, recordsUnder } from '../support/records.js';
import { jsonLines, scratchFolder, times } from '../support/store.js';

const DEFINITIONS = {
  given: parseDefinition(
    'type Event @dataset { timestamp: Timestamp! id: ID @eventId user: String bytes: Int @measure }',
    'the test',
  ),
};
const USERS = ['ann', 'bob', 'cy', 'dee', 'eve', 'new'];
export const FILLED = { ann: 3, bob: 4, cy: 2, dee: 1, eve: 3 };

export const eventsOf = (user, count) => times(count, (index) => ({ timestamp: 10 + index, user, bytes: index }));
export const withIds = (events) => events.map((event) => ({ ...event, id: `${event.user} ${event.timestamp}` }));

/** Opens engines for one test. */
export class Harness {
  folder = scratchFolder();
  dataDir = join(this.folder, 'data');
  /** Failures of background work that are not a `TallyError`, and so are bugs. */
  bugs = [];

  constructor() {
    runTasksInline();
    onTestFinished(() => expect(this.bugs).toEqual([]));
  }

  /** Opens an engine on `store`, or on RocksDB in `dataDir`, and waits for the initial sweep. */
  async open({ store, dataDir = this.dataDir, ...options } = {}) {
    const spy = store && vi.spyOn(RocksDbStore, 'open').mockResolvedValue(store);
    const onFailure = (error) => error instanceof TallyError || this.bugs.push(error);
    const settings = { workers: 1, blockRows: 2, compactsInBackground: false, onFailure, ...options };
    const engine = await Engine.open({ dataDir, definitions: DEFINITIONS, ...settings }).finally(() =>
      spy?.mockRestore(),
    );
    await engine.writer().services.sweeper.idle();
    return engine;
  }

  async use(options, action) {
    const engine = await this.open(options);
    try {
      return await action(engine);
    } finally {
      await engine.close();
    }
  }
}

export function load(engine, events, options = {}) {
  const bytes = Buffer.from(jsonLines(events));
  const inputs = [{ name: 'events.jsonl', sizeBytes: bytes.length, open: () => Readable.from([bytes]) }];
  return engine.loads.submit(engine.writer(), { inputs, options }).outcome;
}

const EVE = withIds(times(6, (index) => ({ timestamp: 500 + index, user: 'eve', bytes: index })));

/** Removes a whole run, which retires its ids, and then one event of another run, which leaves a tombstone. */
async function addAndRemove(engine) {
  for (const [events, timestampTo] of [
    [EVE.slice(0, 2), 502],
    [EVE.slice(2), 503],
  ]) {
    await engine.writer().ingest(events);
    await replaceEvents(engine.writer(), { events: [], timestampFrom: 500, timestampTo, key: `to ${timestampTo}` });
  }
}

/** Every event with an id that `FILL_STEPS` send, including those that they remove. */
export const IDENTIFIED = [...EVE, ...withIds([...eventsOf('bob', 4), ...eventsOf('dee', 1)])];

/**
 * Together they store `FILLED`: three runs, one of them with a tombstone, a retired run, and live events under a key and
 * under ids. Each is safe to repeat.
 */
export const FILL_STEPS = [
  addAndRemove,
  (engine) => load(engine, eventsOf('ann', 3)),
  (engine) => load(engine, withIds(eventsOf('bob', 4))),
  (engine) => engine.writer().ingest(eventsOf('cy', 2), 'first key'),
  (engine) => engine.writer().ingest(withIds(eventsOf('dee', 1))),
];

export async function fill(engine) {
  for (const fillStep of FILL_STEPS) await fillStep(engine);
}

/** Returns the count of each user that has events, and checks that these add up to the unfiltered total. */
export async function countsIn(engine) {
  await engine.refreshIfStale();
  const dataset = engine.dataset();
  const count = (where) =>
    engine.writer().reader.count(dataset, { filter: readFilter(dataset, { where }), range: { from: 0, to: 1000 } });
  const counts = await Promise.all(USERS.map(async (user) => [user, await count({ user: { eq: user } })]));
  expect(await count()).toBe(counts.reduce((sum, [, events]) => sum + events, 0));
  return Object.fromEntries(counts.filter(([, events]) => events > 0));
}

/** Checks that the store passes `verify` and holds nothing that a sweep should have removed. */
export async function expectSound(engine) {
  const { store, current } = engine.catalog;
  const { runs, head } = current.datasets.get('Event');
  const count = async (kind) => (await recordsUnder(store, kind)).length;
  expect({
    problems: (await verifyStore(engine.catalog)).problems,
    orphans: await orphanRuns(engine),
    pendingMarkers: await count('unlisted'),
    edits: await count('edit'),
    runs: await count('run'),
    log: await count('log'),
  }).toEqual({
    problems: [],
    orphans: [],
    pendingMarkers: 0,
    edits: 0,
    runs: runs.withRetired.length,
    log: head.flatMap(({ records }) => records).length,
  });
}

/**
 * Opens a damaged copy of the filled store, counts, repeats every write, and counts again. Returns true if all went
 * well and false on DATA_CORRUPTED, and fails on anything else.
 */
export async function rightOrCorrupted(damage, harness, options) {
  try {
    await harness.use(options, async (engine) => {
      expect(await countsIn(engine)).toEqual(FILLED);
      await fill(engine);
      expect(await countsIn(engine)).toEqual(FILLED);
    });
    return true;
  } catch (error) {
    if (error.code === 'DATA_CORRUPTED') return false;
    error.message = `With ${damage}: ${error.message}`;
    throw error;
  }
}
