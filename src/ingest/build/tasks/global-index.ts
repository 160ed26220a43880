// Builds a global index, which covers all partitions of a time chunk, from the rows that each has already sorted.
import { concatRows } from '../../../columnar/concat.js';
import type { EncodedDictionary } from '../../../columnar/encoding/dictionary-pages.js';
import type { EncodedTable } from '../../../columnar/encoding/table.js';
import { TableEncoder } from '../../../columnar/encoding/table-encoder.js';
import { sliceRows } from '../../../columnar/row-operations.js';
import { type DimensionColumn, dimensionOf, type Rows } from '../../../columnar/rows.js';
import { type Layout, namesOf } from '../../../model/schema/layout.js';
import { compareTuples, type Tuple } from '../../../model/values/values.js';
import { keyAt } from '../../../partition/partition-key.js';
import type { KeyBounds } from '../../../partition/pruning.js';
import type { Piece } from '../../../partition/splitters.js';
import { partitionPoint } from '../../../util/lists.js';
import { readSpill, type Spill, writeSpills } from '../spill.js';

export type SortedSpill = Spill & Piece;

export interface GlobalTable {
  readonly table: EncodedTable;
  readonly dictionaries: readonly EncodedDictionary[];
}

function indexKey(rows: Rows, layout: Layout): DimensionColumn[] {
  return [...layout.dimensions.map(({ name }) => dimensionOf(rows, name)), { ordinals: rows.ticks }];
}

export function spillSorted(scratchDir: string, rows: Rows, layout: Layout, starts: readonly number[]): SortedSpill[] {
  const key = indexKey(rows, layout);
  const pieces = starts.map((start, index) => sliceRows(rows, start, starts[index + 1] ?? rows.length));
  return writeSpills(scratchDir, pieces, layout).map((spill, index) => ({
    ...spill,
    firstKey: keyAt(key, starts[index]),
  }));
}

/** Builds the table for the keys in [lower, upper). */
export function buildGlobalTable({
  pieces,
  lower,
  upper,
  layout,
  blockRows,
}: KeyBounds & { pieces: readonly Spill[]; layout: Layout; blockRows: number }): GlobalTable {
  const inside = pieces.map(readSpill).map((rows) => {
    const key = indexKey(rows, layout);
    const firstFrom = (bound: Tuple): number =>
      partitionPoint(0, rows.length, (row) => compareTuples(keyAt(key, row), bound) < 0);
    return sliceRows(rows, firstFrom(lower), upper ? firstFrom(upper) : rows.length);
  });
  const encoder = new TableEncoder(concatRows(inside, layout), layout, blockRows);
  // A rollup's times are in its steps already.
  const index = { on: namesOf(layout.dimensions), carries: [], stepTicks: 1 };
  return { table: encoder.encode(encoder.sorted(index), index), dictionaries: encoder.dictionaries(index.on) };
}
