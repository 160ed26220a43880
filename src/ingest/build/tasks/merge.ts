// The worker task for the merge step, which sorts a partition's rows and encodes them as tables.
import type { Segment } from '../../../catalog/version/run.js';
import { type EncodedTable, encodeTable } from '../../../columnar/encoding/table.js';
import { sliceRows } from '../../../columnar/row-operations.js';
import { countEvents, extentOf, type Rows } from '../../../columnar/rows.js';
import { RowSorter } from '../../../columnar/sort/row-sorter.js';
import { namesOf, narrowLayout } from '../../../model/schema/layout.js';
import type { Tuple } from '../../../model/values/values.js';
import { evenCuts } from '../../../partition/boundaries.js';
import { keyAt, keyColumns, leadLength } from '../../../partition/partition-key.js';
import type { PartitionPlan } from '../../../partition/partition-plan.js';
import type { KeyBounds } from '../../../partition/pruning.js';
import { pieceStarts } from '../../../partition/splitters.js';
import { readSpills, type Spill } from '../spill.js';
import { type SortedSpill, spillSorted } from './global-index.js';
import { sortByKey } from './route.js';

export interface Partition extends KeyBounds {
  readonly chunk: number;
  readonly spills: readonly Spill[];
}

interface MergedSegment extends Omit<Segment, 'bytes'> {
  /** One for each index that is kept per segment. */
  readonly tables: readonly EncodedTable[];
}

export interface Merged {
  readonly segments: readonly MergedSegment[];
  /** For each global index: its table if the partition is the whole chunk, or else this partition's sorted rows. */
  readonly globalIndexes: readonly (EncodedTable | SortedSpill[])[];
}

interface Cut {
  readonly index: number;
  readonly key: Tuple;
}

/** Where to cut rows that are sorted by key, so that no part of [start, end) exceeds `maxRows`. */
function cutsWithin(keyOf: (row: number) => Tuple, start: number, end: number, plan: PartitionPlan): Cut[] {
  const { key, sizing } = plan;
  if (end - start <= sizing.maxRows) return [];
  const parts = Math.ceil((end - start) / sizing.targetRows);
  const cuts = evenCuts(
    end - start,
    (index) => keyOf(start + index),
    (index) => index,
    {
      parts,
      leadLength: leadLength(key),
      splitAbove: Math.min(sizing.splitAbove, sizing.maxRows),
    },
  ).map((cut) => ({ ...cut, index: start + cut.index }));
  const edges = [start, ...cuts.map(({ index }) => index), end];
  return edges
    .slice(1)
    .flatMap((edge, part) => [...cutsWithin(keyOf, edges[part], edge, plan), ...cuts.slice(part, part + 1)]);
}

/** Splits a partition that exceeds `maxRows`, which can happen because the sketch only estimates sizes. */
function enforceMaxRows(rows: Rows, partition: KeyBounds, plan: PartitionPlan): (KeyBounds & { rows: Rows })[] {
  const sorted = sortByKey(rows, plan.layout, plan.key);
  const columns = keyColumns(sorted, plan.key);
  const cuts = cutsWithin((row) => keyAt(columns, row), 0, sorted.length, plan);
  return [undefined, ...cuts].map((cut, part) => ({
    lower: cut?.key.slice(1) ?? partition.lower,
    upper: cuts[part]?.key.slice(1) ?? partition.upper,
    rows: sliceRows(sorted, cut?.index ?? 0, cuts[part]?.index ?? sorted.length),
  }));
}

function buildSegment(
  rows: Rows,
  sorter: RowSorter,
  { lower, upper }: KeyBounds,
  { layout, indexes }: PartitionPlan,
  blockRows: number,
): MergedSegment {
  const sizes: number[] = [];
  const tables = indexes
    .filter(({ isPerSegment }) => isPerSegment)
    .map(({ on }) => {
      const indexed = sorter.index(on);
      sizes.push(indexed.length);
      return encodeTable(indexed, narrowLayout(layout, on), blockRows);
    });
  const { min: firstTick, max: lastTick } = extentOf(rows.ticks);
  return { lower, upper, firstTick, lastTick, rows: sizes[0], events: countEvents(rows), tables };
}

interface MergeInput {
  readonly partition: Partition;
  readonly plan: PartitionPlan;
  readonly blockRows: number;
  /** Set if the chunk has other partitions: this one's number, and the most tables each global index may need. */
  readonly shared?: { readonly number: number; readonly tables: readonly number[] };
}

export function merge({ partition, plan, shared, blockRows }: MergeInput, scratchDir: string): Merged {
  const { layout, indexes, sizing } = plan;
  const rows = readSpills(partition.spills, layout);
  const names = namesOf(layout.dimensions);
  const sorter = new RowSorter(rows, names);
  const segments =
    rows.length <= sizing.maxRows
      ? [buildSegment(rows, sorter, partition, plan, blockRows)]
      : enforceMaxRows(rows, partition, plan).map((part) =>
          buildSegment(part.rows, new RowSorter(part.rows, names), part, plan, blockRows),
        );
  const globalIndexes = indexes
    .filter(({ isPerSegment }) => !isPerSegment)
    .map(({ on }, index) => {
      const indexed = sorter.index(on);
      const narrow = narrowLayout(layout, on);
      if (!shared) return encodeTable(indexed, narrow, blockRows);
      const starts = pieceStarts(indexed.length, shared.tables[index], shared.number);
      return spillSorted(scratchDir, indexed.slice(), narrow, starts);
    });
  return { segments, globalIndexes };
}
