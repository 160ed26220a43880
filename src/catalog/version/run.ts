import { verifyChecksum, withChecksum } from '../../columnar/encoding/bytes.js';
import type { PartitionMethod, PartitionOptions } from '../../model/schema/dataset.js';
import type { Layout } from '../../model/schema/layout.js';
import { decodeKey, encodeKey } from '../../model/values/key-codec.js';
import type { Bounded } from '../../partition/pruning.js';
import { parseJson } from '../records.js';

/** One partition of a run. */
export interface Segment extends Bounded {
  readonly firstTick: number;
  readonly lastTick: number;
  /** Rolled-up rows, with every dimension. */
  readonly rows: number;
  readonly events: number;
  /** Its own tables, and its share by rows of those that span the run. */
  readonly bytes: number;
}

export interface Table extends Bounded {
  /** Unique in its run. */
  readonly id: number;
  /** Data blocks, numbered from 1. */
  readonly blocks: number;
}

export interface Index {
  readonly on: readonly string[];
  /**
   * An index that starts with the partition dimensions has one table for each segment. Any other spans the run, and
   * is cut on its own key, so that a query does not pay for every partition.
   */
  readonly isPerSegment: boolean;
  readonly tables: readonly Table[];
}

/** The segments that one load, seal or compaction made for one time chunk. Runs are added and removed whole. */
export interface Run {
  readonly id: string;
  /** Its events count as having arrived by this generation. A replacement spares those that came after it began. */
  readonly asOf: number;
  /** Its dimensions are in the order of `indexes[0]`, which holds them all. */
  readonly layout: Layout;
  readonly by: PartitionMethod;
  readonly on: readonly string[];
  /** What the load or the definition asked for. Whatever rewrites the run keeps to it. */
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
