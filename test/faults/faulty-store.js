// A store in memory that fails on demand, and knows what a power cut would leave of it.
import { TallyError } from '../../src/util/errors.js';

const nameOf = (key) => key.toString('latin1');

export class FaultyStore {
  isShared = false;
  /** The operation at which the fault struck, once it has. */
  struck;
  /** Without it, commits are no more durable than other writes. */
  syncs = true;
  commits = 0;
  #entries;
  #durable;
  #fault;

  constructor(entries = new Map()) {
    this.#entries = new Map(entries);
    this.#durable = entries;
  }

  /** Fails the operation that is `step` from now. With `lands`, it counts only writes, and that one takes effect. */
  failAt(step, { lands = false, forGood = false } = {}) {
    this.#fault = { step, lands, forGood };
  }

  heal() {
    this.#fault = undefined;
  }

  afterPowerCut() {
    return new FaultyStore(this.#durable);
  }

  getMany(keys) {
    return this.#do('getMany', false, () => keys.map((key) => this.#get(nameOf(key))));
  }

  async *scan(range) {
    const read = () => this.#namesIn(range).map((name) => [Buffer.from(name, 'latin1'), this.#get(name)]);
    yield* await this.#do('scan', false, read);
  }

  putMany(entries) {
    return this.#do('putMany', true, () => this.#put(entries));
  }

  deleteRange(range) {
    return this.#do('deleteRange', true, () => {
      for (const name of this.#namesIn(range)) this.#entries.delete(name);
    });
  }

  commit({ expect = [], put = [], remove = [] }) {
    return this.#do('commit', true, () => {
      if (expect.some(([key, value]) => this.#entries.get(nameOf(key)) !== (value && nameOf(value)))) return false;
      for (const key of remove) this.#entries.delete(nameOf(key));
      this.#put(put);
      this.commits++;
      if (this.syncs) this.#durable = new Map(this.#entries);
      return true;
    });
  }

  reclaim() {
    return this.#do('reclaim', true, () => undefined);
  }

  async close() {}

  #get(name) {
    return this.#entries.has(name) ? Buffer.from(this.#entries.get(name), 'latin1') : undefined;
  }

  #put(entries) {
    for (const [key, value] of entries) this.#entries.set(nameOf(key), nameOf(value));
  }

  #namesIn(range) {
    const [start, end] = [nameOf(range.start), nameOf(range.end)];
    return [...this.#entries.keys()].filter((name) => name >= start && name < end).sort();
  }

  async #do(operation, isWrite, effect) {
    await new Promise(setImmediate);
    const fault = this.#fault;
    const strikes = fault && !this.struck && (isWrite || !fault.lands) && fault.step-- === 0;
    if (!strikes && !(this.struck && fault?.forGood)) return effect();
    if (strikes && fault.lands) effect();
    this.struck ??= operation;
    throw new TallyError('UNAVAILABLE', `The test failed ${operation}.`);
  }
}
