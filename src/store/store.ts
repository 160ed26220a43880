import type { KeyRange } from '../model/values/key-codec.js';

export type Entry = readonly [key: Buffer, value: Buffer];
/** A key and the value that it must still have, or undefined if it must be absent. */
export type Expectation = readonly [key: Buffer, value: Buffer | undefined];

export interface Commit {
  readonly expect?: readonly Expectation[];
  readonly put?: readonly Entry[];
  readonly remove?: readonly Buffer[];
}

/** An ordered key-value store. Keys sort by their bytes. A read sees every write that had ended when it began. */
export interface Store {
  /** Whether other processes may have it open too. */
  readonly isShared: boolean;
  getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]>;
  /** Entries in key order. Only with `isSnapshot` are they sure to be from one point in time. */
  scan(range: KeyRange, options?: { readonly isSnapshot: boolean }): AsyncIterable<Entry>;
  /** Need not be atomic, nor durable before the next commit. */
  putMany(entries: readonly Entry[]): Promise<void>;
  /** Need not be atomic, nor durable before the next commit. */
  deleteRange(range: KeyRange): Promise<void>;
  /**
   * Applies all of a change and makes it durable, with every write that finished before it. Gives false, and changes
   * nothing, if an expectation fails. If it throws, the change may have landed, or may yet.
   */
  commit(change: Commit): Promise<boolean>;
  /** Gives back the space of what was deleted. */
  reclaim(): Promise<void>;
  /** For a store with files of its own: throws if any is damaged, whether or not a read would meet the damage. */
  checkFiles?(): Promise<void>;
  close(): Promise<void>;
}
