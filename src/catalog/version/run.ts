// The metadata of a run (its segments, indexes and tables) and the codec for its record.
import { verifyChecksum, withChecksum } from '../../columnar/encoding/bytes.js';
import type { IndexColumns } from '../../columnar/encoding/table.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Dataset, PartitionMethod, PartitionOptions } from '../../model/schema/dataset.js';
import type { Layout } from '../../model/schema/layout.js';
import { decodeKey, encodeKey } from '../../model/values/key-codec.js';
import type { KeyBounds } from '../../partition/pruning.js';
import { sumEvents, sumRows } from '../../util/lists.js';
import { revisionOf } from '../keys.js';
import { parseJson } from '../records.js';
import { namesIn, renamedIn, withShifts } from '../stored-names.js';

/** Blocks that are numbered from 0 under one key prefix: a table, a dictionary, event blocks or an id index. */
export interface BlockList {
  /** Unique in its run. */
  readonly id: number;
  readonly length: number;
  /** The blocks that later revisions wrote anew. See `blocks/patches.ts`. */
  readonly patches?: string;
}

export interface DictionaryPages extends BlockList {
  readonly dimension: string;
  /** The number of values. */
  readonly size: number;
}

/** One partition of a run. Its ticks, rows and events are those that no tombstone has removed. */
export interface Segment extends KeyBounds {
  readonly firstTick: number;
  readonly lastTick: number;
  /** The number of rows in the run's full index. */
  readonly rows: number;
  readonly events: number;
  /** The size of its own blocks, plus a share of the run's others in proportion to its rows. */
  readonly bytes: number;
  /** Shared by all its tables. */
  readonly dictionaries: readonly DictionaryPages[];
  /** For kept events: block `n` has the ids of the time order's data block `n + 1`. */
  readonly eventBlocks?: BlockList;
  /** For kept events: set if some rows are not single events, but came from release 1 or from an export. */
  readonly hasRolledUp?: boolean;
}

export interface Table extends KeyBounds, BlockList {
  /** Only a table of a global index has its own. */
  readonly dictionaries?: readonly DictionaryPages[];
}

export interface Index extends IndexColumns {
  /** Above 1 in a rollup, whose times are whole steps of this many ticks, counted from 1970. */
  readonly stepTicks: number;
  /**
   * Whether it has one table per segment. Otherwise it is a global index: it covers the whole run and is split on its
   * own key, so a query need not visit every partition.
   */
  readonly isPerSegment: boolean;
  readonly rows: number;
  readonly tables: readonly Table[];
}

/** An entry names an event block by its position among those of all segments, taken in order. */
export interface IdIndex extends BlockList {
  readonly buckets: number;
  readonly lastArrivalMs: number;
  /** Set if some of its ids were written by pinned tokens. */
  readonly hasTenants?: boolean;
}

export interface Tombstone extends Scope {
  readonly isVoid?: boolean;
}

/** The segments that one load, flush or compaction made for one time chunk. Its blocks never change. */
export interface Run {
  /** A tombstone or a patch makes a new revision of the run, with a new id. It shares all blocks but the patched ones. */
  readonly id: string;
  /** The generation by which its events had arrived. A replacement leaves runs alone that arrived after it began. */
  readonly asOf: number;
  /** The generation that first stored the newest of its event ids in a run. Rewrites keep it. */
  readonly idsAsOf: number;
  /** Its dimensions are in the order of `indexes[0]`, which holds them all. */
  readonly layout: Layout;
  /** For each dimension of the layout, an estimate of how many values it has. */
  readonly distinct: readonly number[];
  readonly by: PartitionMethod;
  readonly on: readonly string[];
  /** The partitioning that the load or the definition asked for. Rewrites of the run use it too. */
  readonly declared: PartitionOptions;
  readonly firstTick: number;
  readonly lastTick: number;
  readonly rows: number;
  readonly events: number;
  readonly segments: readonly Segment[];
  /** The primary order comes first, and then the time order if there is one. */
  readonly indexes: readonly Index[];
  /** Given if any of its events has an id. */
  readonly idIndex?: IdIndex;
  /** Removed events that are still in its blocks. Queries leave them out, and compaction drops them. */
  readonly tombstones: readonly Tombstone[];
  /** True if it holds no events, only the ids of removed ones, which are remembered until their window ends. */
  readonly isRetired?: boolean;
  /** Given if it holds no events, only the last level of each series of this gauge: that of expired events, or of `covers`. */
  readonly levelsOf?: string;
  /** Given for a summary: the ids of the runs that it stands for. It is removed with any of them. */
  readonly covers?: readonly string[];
}

/** The index that holds all that is known of the run's events. */
export function fullIndexOf({ layout, indexes }: Pick<Run, 'layout' | 'indexes'>): Index {
  return indexes[layout.keepsEvents ? 1 : 0];
}

/** Whether events that were removed from it may still be in the store under its id. */
export function hasRemovedEvents({ id }: Pick<Run, 'id'>): boolean {
  return revisionOf(id) > 0;
}

export function firstTickOf(parts: readonly { readonly firstTick: number }[]): number {
  return parts.reduce((first, { firstTick }) => Math.min(first, firstTick), Infinity);
}

/** The run with segments that have lost events, and with its own figures to match. */
export function withSegments(run: Run, segments: readonly Segment[]): Run {
  const lastTick = segments.reduce((last, segment) => Math.max(last, segment.lastTick), -Infinity);
  return {
    ...run,
    segments,
    firstTick: firstTickOf(segments),
    lastTick,
    rows: sumRows(segments),
    events: sumEvents(segments),
  };
}

/** Covers all the run's events. */
export function scopeOfRun({ firstTick, lastTick }: Pick<Run, 'firstTick' | 'lastTick'>): Scope {
  return { filter: true, range: { from: firstTick, to: lastTick + 1 } };
}

export function blockListsOf({ indexes, segments, idIndex }: Run): BlockList[] {
  return [
    ...indexes.flatMap(({ tables }) => tables).flatMap((table) => [table, ...(table.dictionaries ?? [])]),
    ...segments.flatMap(({ dictionaries, eventBlocks }): readonly BlockList[] =>
      eventBlocks ? [...dictionaries, eventBlocks] : dictionaries,
    ),
    ...(idIndex ? [idIndex] : []),
  ];
}

// Bounds and the values of a tombstone's filter may hold 64-bit integers, which JSON cannot, so they are written as keys.
const isTuple = (name: string): boolean => name === 'lower' || name === 'upper' || name === 'values';
export function encodeRun(run: Run, dataset: Dataset): Buffer {
  const { toStored } = namesIn(dataset);
  const json = JSON.stringify(run, (name, value) => {
    if (name === 'shift') return undefined;
    return value && isTuple(name) ? encodeKey(value).toString('base64') : renamedIn(name, value, toStored);
  });
  return withChecksum(Buffer.from(json));
}

/** Without `dataset`, it keeps its stored names, and serves only to find its blocks. */
export function decodeRun(bytes: Buffer, dataset?: Dataset): Run {
  const subject = 'a record of the manifest';
  const toCurrent = dataset ? namesIn(dataset).toCurrent : String;
  const run = parseJson<Run>(verifyChecksum(bytes, subject), subject, (name, value) =>
    isTuple(name) ? decodeKey(Buffer.from(value, 'base64')) : renamedIn(name, value, toCurrent),
  );
  return dataset ? { ...run, layout: withShifts(run.layout, dataset) } : run;
}
