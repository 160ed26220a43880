// What the store must hold, kept outside the process that is killed. Each write's events have a `batch` of their own,
// so the count of each batch tells what became of each write.
import { deepStrictEqual } from 'node:assert';
import { isDeepStrictEqual } from 'node:util';

export const SDL = `type Event @dataset {
  timestamp: Timestamp! id: ID @eventId batch: Int region: String amount: Int @measure
}`;

const DAY = 86_400;
// A file is refused a second time if some of its events may have been removed since, so only the first day has removals.
const CHANGING = { from: 0, to: DAY };
const LOADED = { from: DAY, to: 2 * DAY };
const RELOADED = { from: 2 * DAY, to: 3 * DAY };
const PUBLISH_EVERY = 100;

const figuresOf = (events) =>
  events.length > 0 ? [events.length, events.reduce((sum, { amount }) => sum + amount, 0)] : undefined;

/**
 * A write has `send`, which is safe to repeat, and `states`: the figures of its batches before it, at each point where
 * it may be cut off, and after it.
 */
export class Ledger {
  acknowledged = 0;
  inDoubt = new Set();
  #figures = new Map();
  /** Acknowledged batches that no replacement or erasure has chosen yet. */
  #removable = [];
  #mutations = [];
  #reloaded = -1;
  #batches = 0;

  async perform(server, write) {
    this.inDoubt.add(write);
    await write.send(server);
    this.inDoubt.delete(write);
    this.acknowledged++;
    for (const [index, batch] of write.batches.entries()) {
      const figures = write.states.at(-1)[index];
      if (figures) this.#figures.set(batch, figures);
      else this.#figures.delete(batch);
    }
    write.onDone?.();
  }

  /** Throws unless the store holds all that was acknowledged, and of each write in doubt all or nothing. */
  async check(server) {
    const found = await server.tally('batch');
    const expected = new Map(this.#figures);
    for (const { batches, states } of this.inDoubt) {
      const state = batches.map((batch) => found.get(batch));
      if (!states.some((allowed) => isDeepStrictEqual(allowed, state)))
        throw new Error(`Batches ${batches} hold ${JSON.stringify(state)}, not one of ${JSON.stringify(states)}.`);
      for (const batch of batches) for (const map of [found, expected]) map.delete(batch);
    }
    deepStrictEqual(found, expected);
  }

  /** A client may retry long after it was answered. */
  async repeatOld(server, random) {
    const accepted = (await random.pick(this.#mutations)?.send(server))?.accepted;
    if (accepted > 0) throw new Error(`A late retry added ${accepted} events.`);
  }

  /** Keeps rounds quick, however many there are. */
  async clear(server) {
    await server.ask('mutation { erase(where: { batch: { gte: 0 } }) { removed } }');
    this.#figures.clear();
    this.#removable = [];
  }

  mutation(random) {
    const hasIds = random.share() < 0.5;
    const { batch, events } = this.#newBatch(random, 1 + random.below(20), CHANGING, hasIds);
    const write = {
      batches: [batch],
      states: [[undefined], [figuresOf(events)]],
      send: (server) => server.ingest(events, hasIds ? undefined : `key ${batch}`),
      onDone: () => {
        this.#removable.push(batch);
        this.#mutations.push(write);
      },
    };
    return write;
  }

  load(random, isEarly) {
    const { batch, events } = this.#newBatch(random, 150 + random.below(200), LOADED, random.share() < 0.3);
    const options = {
      key: random.share() < 0.3 ? `key ${batch}` : undefined,
      ...(isEarly && { publish: 'EARLY', publishEvery: PUBLISH_EVERY }),
    };
    const stops = events.map((_event, rows) => rows).filter((rows) => (isEarly ? rows % PUBLISH_EVERY : rows) === 0);
    return {
      batches: [batch],
      states: [...stops, events.length].map((rows) => [figuresOf(events.slice(0, rows))]),
      send: (server) => server.upload(events, options),
    };
  }

  /** One at a time, as each replaces the one before. */
  reload(random) {
    const { batch, events } = this.#newBatch(random, 1 + random.below(200), RELOADED, false);
    return {
      ...this.#swap(this.#reloaded, batch, events),
      send: (server) => server.upload(events, { replace: `${RELOADED.from}/${RELOADED.to}` }),
      onDone: () => {
        this.#reloaded = batch;
      },
    };
  }

  replacement(random) {
    const old = this.#takeRemovable(random);
    const { batch, events } = this.#newBatch(random, 1 + random.below(20), CHANGING, random.share() < 0.5);
    const where = `{ batch: { in: [${old}, ${batch}] } }`;
    return {
      ...this.#swap(old, batch, events),
      send: (server) => server.replace({ events, ...CHANGING, where, key: `key ${batch}` }),
    };
  }

  erasure(random) {
    const batches = [this.#takeRemovable(random), this.#takeRemovable(random)];
    const where = `{ batch: { in: [${batches}] } }`;
    return {
      batches,
      states: [batches.map((batch) => this.#figures.get(batch)), [undefined, undefined]],
      send: (server) => server.ask(`mutation { erase(where: ${where}, timestampTo: ${CHANGING.to}) { removed } }`),
    };
  }

  compaction() {
    return { batches: [], states: [[]], send: (server) => server.ask('mutation { compact { total } }') };
  }

  #swap(old, batch, events) {
    const states = [
      [this.#figures.get(old), undefined],
      [undefined, figuresOf(events)],
    ];
    return { batches: [old, batch], states };
  }

  /** If there is none, a batch that has no events. */
  #takeRemovable(random) {
    return this.#removable.splice(random.below(this.#removable.length), 1)[0] ?? -1;
  }

  #newBatch(random, length, { from }, hasIds) {
    const batch = this.#batches++;
    const events = Array.from({ length }, (_, index) => ({
      timestamp: from + random.below(DAY),
      ...(hasIds && { id: `${batch}.${index}` }),
      batch,
      region: random.pick(['north', 'south', 'east']),
      amount: 1 + random.below(1000),
    }));
    return { batch, events };
  }
}
