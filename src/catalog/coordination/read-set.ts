// Optimistic concurrency control: tracks the records that were read, so that a commit fails if any has changed.
import type { Entry, Expectation, Store } from '../../store/store.js';
import { TallyError } from '../../util/errors.js';

/** A commit was refused because a record that it relied on had changed. Nothing was stored. */
export class ReadSetConflict extends TallyError {
  constructor() {
    super(
      'CONFLICT',
      'Another process used the same key, event id or file meanwhile. Try again: nothing counts twice.',
    );
  }
}

/** The records that an operation has read. Its commit expects them to be unchanged. */
export class ReadSet {
  readonly #store: Store;
  #seen = new Map<string, Expectation>();

  constructor(store: Store) {
    this.#store = store;
  }

  get expectations(): Expectation[] {
    return [...this.#seen.values()];
  }

  async getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]> {
    const values = await this.#store.getMany(keys);
    for (const [index, key] of keys.entries()) this.add(key, values[index]);
    return values;
  }

  /** Tracks a record that has been read. If it was read before, the first value is the one expected. */
  add(key: Buffer, value: Buffer | undefined): void {
    const name = key.toString('latin1');
    if (!this.#seen.has(name)) this.#seen.set(name, [key, value]);
  }

  /** Keeps only the tracked records that the commit wrote, with their new values, for the next commit to expect. */
  afterCommit(entries: readonly Entry[]): void {
    const named = entries.map((entry) => [entry[0].toString('latin1'), entry] as const);
    this.#seen = new Map(named.filter(([name]) => this.#seen.has(name)));
  }

  /** Whether the store still has what was read. */
  async isCurrent(): Promise<boolean> {
    const { expectations } = this;
    const found = await this.#store.getMany(expectations.map(([key]) => key));
    return expectations.every(([, value], index) => (value ? found[index]?.equals(value) : !found[index]));
  }
}
