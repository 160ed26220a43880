// The metadata of a run (its segments, indexes and tables) and the codec for its record.
import { verifyChecksum, withChecksum } from '../../columnar/encoding/bytes.js';
import type { PartitionMethod, PartitionOptions } from '../../model/schema/dataset.js';
import type { Layout } from '../../model/schema/layout.js';
import { decodeKey, encodeKey } from '../../model/values/key-codec.js';
import type { KeyBounds } from '../../partition/pruning.js';
import { parseJson } from '../records.js';

/** One partition of a run. */
export interface Segment extends KeyBounds {
  readonly firstTick: number;
  readonly lastTick: number;
  /** The number of rolled-up rows in the index that has every dimension. */
  readonly rows: number;
  readonly events: number;
  /** The size of its own tables, plus a share of the global indexes in proportion to its rows. */
  readonly bytes: number;
}

export interface Table extends KeyBounds {
  /** Unique in its run. */
  readonly id: number;
  /** The number of data blocks. They are numbered from 1, and block 0 is the directory. */
  readonly blocks: number;
}

export interface Index {
  readonly on: readonly string[];
  /**
   * An index that starts with the partition dimensions has one table per segment. Any other is a global index: it
   * covers the whole run and is split on its own key, so a query need not visit every partition.
   */
  readonly isPerSegment: boolean;
  readonly tables: readonly Table[];
}

/** The segments that one load, flush or compaction made for one time chunk. Runs are added and removed whole. */
export interface Run {
  readonly id: string;
  /** The generation by which its events had arrived. A replacement leaves runs alone that arrived after it began. */
  readonly asOf: number;
  /** Its dimensions are in the order of `indexes[0]`, which holds them all. */
  readonly layout: Layout;
  readonly by: PartitionMethod;
  readonly on: readonly string[];
  /** The partitioning that the load or the definition asked for. Rewrites of the run use it too. */
  readonly declared: PartitionOptions;
  readonly firstTick: number;
  readonly lastTick: number;
  readonly rows: number;
  readonly events: number;
  readonly segments: readonly Segment[];
  readonly indexes: readonly Index[];
}

// Bounds may hold 64-bit integers, which JSON cannot, so they are written as keys.
const isBound = (name: string): boolean => name === 'lower' || name === 'upper';

export function encodeRun(run: Run): Buffer {
  const json = JSON.stringify(run, (name, value) =>
    value && isBound(name) ? encodeKey(value).toString('base64') : value,
  );
  return withChecksum(Buffer.from(json));
}

export function decodeRun(bytes: Buffer): Run {
  const subject = 'a record of the manifest';
  return parseJson(verifyChecksum(bytes, subject), subject, (name, value) =>
    isBound(name) ? decodeKey(Buffer.from(value, 'base64')) : value,
  );
}
