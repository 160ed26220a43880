// The clients of the mixed load, and the totals that their acknowledged writes add up to.
import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';

export const SDL = `type Event @dataset @index(on: ["user"]) @index(on: ["service"]) @index(on: ["user", "service"]) {
  timestamp: Timestamp! user: Int service: Int amount: Int @measure
}`;

const HOUR = 3600;
const DAY = 24 * HOUR;
const USERS = 2000;
const SERVICES = 10;
/** The history never changes, so any answer about it can be checked at any moment. */
const HISTORY = { from: 0, to: 180 * DAY };
const CORRECTED = { from: 200 * DAY, to: 201 * DAY };
const GROWING = { from: 201 * DAY, to: 1e6 * DAY };
/**
 * After this many, new events move on a month, as real ones would. Otherwise merges, and their memory, keep growing.
 */
const EVENTS_PER_MONTH = 30_000;
const UPDATES_WATCHED = 5;
const HISTORY_FILES = 15;
const HISTORY_FILE_EVENTS = 100_000;

/** Adds events to a map from each value to `[events, sum of amount]`, the form that `Server.totalsBy` returns. */
function addToTotals(groups, dimension, events, sign = 1) {
  for (const event of events) {
    const [count, sum] = groups.get(event[dimension]) ?? [0, 0];
    if (count + sign === 0) groups.delete(event[dimension]);
    else groups.set(event[dimension], [count + sign, sum + sign * event.amount]);
  }
  return groups;
}

export class Clients {
  events = 0;
  #server;
  #random;
  #byUser = new Map();
  #byService = new Map();
  #historyOfUser = Array.from({ length: USERS }, () => new Map());
  #growing = 0;
  #corrections = new Map();
  #keys = 0;

  constructor(server, random) {
    this.#server = server;
    this.#random = random;
  }

  async loadHistory() {
    const span = HISTORY.to / HISTORY_FILES;
    for (let file = 0; file < HISTORY_FILES; file++) {
      const events = this.#newEvents(HISTORY_FILE_EVENTS, { from: file * span, to: (file + 1) * span });
      await this.#server.upload(events);
      this.#count(events);
      for (const event of events) addToTotals(this.#historyOfUser[event.user], 'service', [event]);
    }
  }

  /** Some mutations are sent twice concurrently, and some are retried after a client timeout. */
  async mutate() {
    const events = this.#newEvents(1 + this.#random.below(20), this.#today);
    const key = `key ${this.#keys++}`;
    const send = (options) => this.#server.ingest(events, key, options);
    const way = this.#random.below(10);
    if (way === 0) {
      await send({ signal: AbortSignal.timeout(this.#random.below(5)) }).catch(
        (error) => error.name === 'TimeoutError' || Promise.reject(error),
      );
    }
    const results = await Promise.all(way === 1 ? [send(), send()] : [send()]);
    const accepted = results.reduce((sum, result) => sum + result.accepted, 0);
    ok(accepted === events.length || (way === 0 && accepted === 0), `${key} added ${accepted} of ${events.length}`);
    this.#count(events);
    this.#growing += events.length;
  }

  async upload() {
    const events = this.#newEvents(1000, this.#today);
    const options = this.#random.share() < 0.5 ? { publish: 'EARLY', publishEvery: 400 } : {};
    strictEqual((await this.#server.upload(events, options)).events, events.length);
    strictEqual((await this.#server.upload(events, options)).events, 0);
    this.#count(events);
    this.#growing += events.length;
  }

  async replace() {
    const from = CORRECTED.from + HOUR * this.#random.below(24);
    const range = { from, to: from + HOUR };
    const [old, events] = [this.#corrections.get(from) ?? [], this.#newEvents(1 + this.#random.below(300), range)];
    const result = await this.#server.replace({ events, ...range, key: `key ${this.#keys++}` });
    deepStrictEqual(result, { removed: old.length, added: events.length });
    this.#corrections.set(from, events);
    this.#count(old, -1);
    this.#count(events);
  }

  async queryHistory() {
    const user = this.#random.below(USERS);
    const query = `query ($user: Int) {
      getCount(user: $user, timestampTo: ${HISTORY.to}) {
        groups(by: [service]) { nodes { key { service } total sum { amount } } }
      }
    }`;
    const { nodes } = (await this.#server.ask(query, { user })).getCount.groups;
    const found = new Map(nodes.map(({ key, total, sum }) => [key.service, [total, sum.amount]]));
    deepStrictEqual(found, this.#historyOfUser[user]);
  }

  /** These queries read every index, which keeps the cache evicting. */
  async querySeries() {
    const filter = this.#random.pick([
      '',
      `service: ${this.#random.below(SERVICES)}`,
      `user: ${this.#random.below(USERS)}`,
    ]);
    const from = this.#random.below(HISTORY.to);
    const { getCount } = await this.#server.ask(`{
      getCount(${filter} timestampFrom: ${from}, timestampTo: ${from + 30 * DAY}, granularity: HOUR, step: 6) { total count }
    }`);
    strictEqual(
      getCount.count.reduce((sum, count) => sum + count, 0),
      getCount.total,
    );
  }

  /** The pages must add up to the first one's total, while writes go on. */
  async page() {
    await this.#server.totalsBy('user', { first: 500, ...GROWING });
  }

  /** Follows the new events for a while. Their total must hold all that was acknowledged before, and never fall. */
  async watch() {
    const query = `subscription { watchCount(timestampFrom: ${GROWING.from}) { total } }`;
    let least = this.#growing;
    const response = await this.#server.post(query, {}, { accept: 'text/event-stream' });
    const body = Readable.fromWeb(response.body);
    let seen = 0;
    for await (const line of createInterface(body).on('error', () => undefined)) {
      if (!line.startsWith('data: {')) continue;
      const { data, errors } = JSON.parse(line.slice('data: '.length));
      ok(data?.watchCount.total >= least, `A subscription gave ${JSON.stringify(errors ?? data)} after ${least}`);
      least = data.watchCount.total;
      if (++seen === UPDATES_WATCHED) break;
    }
    body.destroy();
    strictEqual(seen, UPDATES_WATCHED, 'A subscription ended early');
  }

  /** Call only while no write is in progress. */
  async checkTotals(server = this.#server) {
    deepStrictEqual(await server.totalsBy('user'), this.#byUser);
    deepStrictEqual(await server.totalsBy('service'), this.#byService);
  }

  get #today() {
    const from = GROWING.from + 31 * DAY * Math.floor(this.#growing / EVENTS_PER_MONTH);
    return { from, to: from + DAY };
  }

  #count(events, sign = 1) {
    this.events += sign * events.length;
    addToTotals(this.#byUser, 'user', events, sign);
    addToTotals(this.#byService, 'service', events, sign);
  }

  #newEvents(length, { from, to }) {
    const random = this.#random;
    return Array.from({ length }, () => ({
      timestamp: from + random.below(to - from),
      user: random.below(USERS),
      service: random.below(SERVICES),
      amount: random.below(2 ** 30),
    }));
  }
}
