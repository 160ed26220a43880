// The store's expected contents, tracked outside the process that is killed. Each write's events have their own `batch`
// value, so the count of each batch shows what happened to that write.
import { deepStrictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SnapshotLedger } from './snapshot-ledger.js';

export const SDL = `type Event @dataset {
  timestamp: Timestamp! @source(format: "t") id: ID @eventId batch: Int region: String amount: Int @measure
}`;

const DAY = 86_400;
// Reloading a file is refused if some of its events may have been removed, so erasures and filtered replacements are
// confined to the first day, and loads use other days.
const CHANGING = { from: 0, to: DAY };
const LOADED = { from: DAY, to: 2 * DAY };
const RELOADED = { from: 2 * DAY, to: 3 * DAY };
const PUBLISH_EVERY = 100;

const totalsOf = (events) =>
  events.length > 0 ? [events.length, events.reduce((sum, { amount }) => sum + amount, 0)] : undefined;

/**
 * A write has `send`, which is safe to repeat, and `states`: the `[count, sum]` of its batches before it, at each point
 * where it may be interrupted, and after it.
 */
export class Ledger {
  acknowledged = 0;
  inDoubt = new Set();
  #totals = new Map();
  /** Acknowledged batches that no replacement or erasure has chosen yet. */
  #removable = [];
  /** Mutations that must add nothing, since their key or their ids were acknowledged. */
  #repeats = [];
  /** The events of removable batches that have ids. */
  #identified = new Map();
  /** Loads that nothing else touches, as `{ id, batch }`. */
  #undoable = [];
  #snapshots = new SnapshotLedger();
  /** The instants that the period may be closed before. */
  #closedBefore = [null];
  #reloaded = -1;
  #batches = 0;

  async perform(server, write) {
    this.inDoubt.add(write);
    await write.send(server);
    this.inDoubt.delete(write);
    this.acknowledged++;
    for (const [index, batch] of write.batches.entries()) {
      const totals = write.states.at(-1)[index];
      if (totals) this.#totals.set(batch, totals);
      else this.#totals.delete(batch);
    }
    write.onDone?.();
  }

  /** Throws unless the store holds every acknowledged write, and each write in doubt is in one of its `states`. */
  async check(server) {
    const found = await server.totalsBy('batch');
    const expected = new Map(this.#totals);
    for (const { batches, states } of this.inDoubt) {
      const state = batches.map((batch) => found.get(batch));
      if (!states.some((allowed) => isDeepStrictEqual(allowed, state)))
        throw new Error(`Batches ${batches} hold ${JSON.stringify(state)}, not one of ${JSON.stringify(states)}.`);
      for (const batch of batches) for (const map of [found, expected]) map.delete(batch);
    }
    deepStrictEqual(found, expected);
    await this.#snapshots.check(server);
    if (this.#closedBefore.at(-1) === null) return;
    const { closedBefore } = (await server.ask('{ dataset { closedBefore } }')).dataset;
    if (!this.#closedBefore.includes(closedBefore)) throw new Error(`The period is closed before ${closedBefore}.`);
  }

  /** A client may retry long after it was answered. */
  async repeatOld(server, random) {
    const accepted = (await random.pick(this.#repeats)?.(server))?.accepted;
    if (accepted > 0) throw new Error(`A late retry added ${accepted} events.`);
  }

  /** Erases everything, so that rounds stay quick in a long run. */
  async clear(server) {
    await server.ask('mutation { erase(where: { batch: { gte: 0 } }) { removed } }');
    this.#totals.clear();
    this.#removable = [];
    this.#identified.clear();
    this.#undoable = [];
    this.#snapshots.noteAllErased();
  }

  mutation(random) {
    const hasIds = random.share() < 0.5;
    const { batch, events } = this.#newBatch(random, 1 + random.below(20), CHANGING, hasIds);
    const write = {
      batches: [batch],
      states: [[undefined], [totalsOf(events)]],
      send: (server) => server.ingest(events, hasIds ? undefined : `key ${batch}`),
      onDone: () => {
        this.#removable.push(batch);
        if (hasIds) this.#identified.set(batch, events);
        this.#repeats.push(write.send);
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
      states: [...stops, events.length].map((rows) => [totalsOf(events.slice(0, rows))]),
      send: (server) => server.upload(events, options),
      onDone: () => {
        this.#rememberIds(events);
        this.#snapshots.noteLasting(batch, totalsOf(events));
      },
    };
  }

  /** A load, and a mutation with some of the same ids at about the same time. */
  race(random) {
    const { batch, events } = this.#newBatch(random, 50 + random.below(200), LOADED, true);
    const some = events.slice(-1 - random.below(20));
    const delayMs = random.below(100);
    return {
      batches: [batch],
      states: [[undefined], [totalsOf(some)], [totalsOf(events)]],
      async send(server) {
        const sent = [server.upload(events), sleep(delayMs).then(() => server.ingest(some))];
        // Both must have ended before a failure is reported, or the other could outlast the retry.
        await Promise.allSettled(sent);
        await Promise.all(sent);
      },
      onDone: () => this.#rememberIds(events),
    };
  }

  /** A replacing load. Only one may run at a time, since each replaces the one before. */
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
      onDone: () => this.#rememberIds(events),
    };
  }

  erasure(random) {
    const batches = [this.#takeRemovable(random), this.#takeRemovable(random)];
    const where = `{ batch: { in: [${batches}] } }`;
    this.#snapshots.noteErased(batches);
    return {
      batches,
      states: [batches.map((batch) => this.#totals.get(batch)), [undefined, undefined]],
      send: (server) => server.ask(`mutation { erase(where: ${where}, timestampTo: ${CHANGING.to}) { removed } }`),
    };
  }

  /** Voids a batch, by its ids if it has some. */
  voiding(random) {
    const batch = this.#takeRemovable(random);
    const ids = this.#identified.get(batch)?.map(({ id }) => id);
    const variables = { where: ids ? { id: { in: ids } } : { batch: { eq: batch } }, key: `void ${this.#batches++}` };
    const query = 'mutation ($where: EventFilter!, $key: String) { void(where: $where, key: $key) { removed } }';
    return {
      batches: [batch],
      states: [[this.#totals.get(batch)], [undefined]],
      send: (server) => server.ask(query, variables),
    };
  }

  /** Moves a batch's events into a new one, with other amounts. */
  amendment(random) {
    const old = random.pick(this.#removable.filter((batch) => this.#identified.has(batch)));
    if (old === undefined) return this.voiding(random);
    this.#removable.splice(this.#removable.indexOf(old), 1);
    const ids = this.#identified.get(old).map(({ id }) => id);
    const { batch, events: drawn } = this.#newBatch(random, ids.length, CHANGING, true);
    const events = drawn.map((event, index) => ({ ...event, id: ids[index] }));
    const query = 'mutation ($events: [EventInput!]!, $key: String) { amend(events: $events, key: $key) { added } }';
    return { ...this.#swap(old, batch, events), send: (server) => server.ask(query, { events, key: `key ${batch}` }) };
  }

  /** Undoes a load, or else makes one to undo later. */
  undoing(random) {
    const load = this.#undoable.pop();
    if (load) {
      const send = (server) => server.ask(`mutation { undoLoad(id: "${load.id}") { removed } }`);
      return { batches: [load.batch], states: [[this.#totals.get(load.batch)], [undefined]], send };
    }
    const { batch, events } = this.#newBatch(random, 1 + random.below(200), LOADED, true);
    const send = async (server) => {
      const { id, undoable } = await server.upload(events);
      if (undoable) this.#undoable.push({ id, batch });
    };
    return { batches: [batch], states: [[undefined], [totalsOf(events)]], send };
  }

  snapshot() {
    return { batches: [], states: [[]], ...this.#snapshots.next() };
  }

  /** No event lies before the instant, so the other writes go on. */
  closing() {
    const before = new Date(-1000 * this.#batches++).toISOString();
    this.#closedBefore.push(before);
    const onDone = () => {
      this.#closedBefore = [before];
    };
    return {
      batches: [],
      states: [[]],
      send: (server) => server.ask(`mutation { close(before: "${before}") { name } }`),
      onDone,
    };
  }

  compaction() {
    return { batches: [], states: [[]], send: (server) => server.ask('mutation { compact { total } }') };
  }

  #rememberIds(events) {
    const ends = [events[0], events.at(-1)];
    if (ends[0].id) this.#repeats.push((server) => server.ingest(ends));
  }

  #swap(old, batch, events) {
    const states = [
      [this.#totals.get(old), undefined],
      [undefined, totalsOf(events)],
    ];
    return { batches: [old, batch], states };
  }

  /** Picks a batch to remove. Returns -1, a batch with no events, if there is none. */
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
