// Every key in the store. Each is a tuple in the key codec, so that one kind of record is one key range.
import type { Tuple } from '../model/values.js';

export const KEYS = {
  /** The format version, as plain digits, so that every release can read it. */
  format: ['format'],
  /** The version of the data and a tally of the records below. Every commit rewrites it. */
  root: ['root'],
  definitions: ['definitions'],
  /** Then: dataset, run. */
  runs: ['run'],
  /** Then: run, table, block. */
  blocks: ['b'],
  /** Then: run. Marks blocks that no version lists, or that only older versions do. */
  unlisted: ['unlisted'],
  /** Then: dataset, version. Live events that are not yet in a run. */
  log: ['log'],
  /** Then: dataset, kind, name. */
  receipts: ['receipt'],
  /** Then: time, a random id. Lists the receipts that expire at that time. */
  expiries: ['expiry'],
  /** Then: dataset, version. A time range from which events were removed. */
  removals: ['removal'],
  /** Then: load. */
  loads: ['load'],
} as const satisfies Record<string, Tuple>;
