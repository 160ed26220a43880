import type { KeyRange } from '../model/key-codec.js';

export type Entry = readonly [key: Buffer, value: Buffer];

export interface Commit {
  /** Keys and the values that they must still have, or undefined where they must be absent. */
  readonly expect?: readonly (readonly [key: Buffer, value: Buffer | undefined])[];
  readonly put?: readonly Entry[];
  readonly remove?: readonly Buffer[];
}

/** An ordered key-value store. Keys sort by their bytes. */
export interface Store {
  getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]>;
  /** Entries in key order, from one point in time. */
  scan(range: KeyRange): AsyncIterable<Entry>;
  /** Need not be atomic, nor durable before the next commit. */
  putMany(entries: readonly Entry[]): Promise<void>;
  /** Need not be atomic, nor durable before the next commit. */
  deleteRange(range: KeyRange): Promise<void>;
  /**
   * Applies all of a change and makes it durable, with every write that finished before it. Gives false, and changes
   * nothing, if an expectation fails. If it throws, the change may or may not have landed.
   */
  commit(change: Commit): Promise<boolean>;
  /** Gives back the space of what was deleted. */
  reclaim(): Promise<void>;
  close(): Promise<void>;
}
