// What an aggregate implements. A result has one cell for each bucket of each group, and one scan fills any number of
// accumulators, a vector of rows at a time.
import type { Block } from '../../columnar/encoding/block.js';
import type { MeasureReader } from '../../columnar/encoding/measure-column.js';
import type { RowVector } from '../../columnar/row-vector.js';
import type { MeasureSpec } from '../../model/schema/layout.js';
import type { LevelVector } from '../gauges/level-vector.js';

/** The block that a vector selects from. */
export interface ScannedBlock {
  readonly block: Block;
  /** If so, each row stands for a whole data block, and the key of the row after an entry matches too. */
  readonly isDirectory: boolean;
  readonly measures: readonly MeasureSpec[];
  /** The ticks in one unit of the block's times. Above 1 in a rollup. */
  readonly stepTicks: number;
  /** In a directory: has the scan go on to the data block that a row stands for. */
  readBlockOf(row: number): void;
}

export interface Accumulator {
  /** The memory that it takes besides a number for each cell. */
  readonly extraBytes?: number;
  /** Ends the scan early. */
  readonly isDone?: boolean;
  /** Makes room for that many cells in all. */
  reserve(cells: number): void;
  /** `valueIds` has each entry's value of the aggregate's own dimension, if it has one. */
  add(source: ScannedBlock, vector: RowVector, valueIds: Int32Array): void;
}

/** An aggregate of a gauge. It is given levels, where others are given rows. */
export interface LevelAccumulator {
  /** An entry whose group is -1 is to be left out. The vector is valid only during the call. */
  add(vector: LevelVector): void;
}

export type AnyAccumulator = Accumulator | LevelAccumulator;

/** Undefined for rows from before the measure was added. */
export function measureIn({ block, measures }: ScannedBlock, { name }: MeasureSpec): MeasureReader | undefined {
  for (let position = 0; position < measures.length; position++)
    if (measures[position].name === name) return block.measures[position];
  return undefined;
}

/** `totals`, or a longer copy if it has fewer than `cells`. */
export function withCells(totals: Float64Array, cells: number): Float64Array {
  if (totals.length >= cells) return totals;
  const longer = new Float64Array(Math.max(cells, 2 * totals.length));
  longer.set(totals);
  return longer;
}
