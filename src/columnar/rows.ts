import type { MeasureSpec } from '../model/schema/layout.js';
import type { DimensionType, Value } from '../model/values/values.js';
import { formatCount, limitExceeded } from '../util/errors.js';
import type { Exact } from '../util/exact.js';

/** The ordinal of null, which sorts first. */
export const NULL_ORDINAL = -Infinity;

/** Ordinals sort as their values do. They index the sorted dictionary if there is one, and else are the values. */
export interface DimensionColumn {
  readonly ordinals: Float64Array;
  readonly dictionary?: readonly Value[];
}

/** A typed array, unless some integer in it is too large for one. */
export type Amounts = Float64Array | Exact[];

/** For each row, a summary of its events' values. Where `present` is zero, so are the others. */
export interface MeasureColumn {
  /** How many of the row's events have a value. */
  readonly present: Float64Array;
  readonly sums: Amounts;
  /** For a Float: what rounding dropped from each sum. Keeping it frees sums from the order of their terms. */
  readonly residues?: Float64Array;
  readonly mins: Amounts;
  readonly maxes: Amounts;
}

/** Events in columns. A row stands for `counts[row]` events that are equal in tick and dimensions. Never changed. */
export interface Rows {
  readonly length: number;
  readonly ticks: Float64Array;
  readonly counts: Float64Array;
  readonly dimensions: ReadonlyMap<string, DimensionColumn>;
  readonly measures: ReadonlyMap<string, MeasureColumn>;
}

export function usesDictionary(type: DimensionType): boolean {
  return type !== 'Int' && type !== 'Boolean';
}

export function valueAt({ ordinals, dictionary }: DimensionColumn, row: number): Value {
  const ordinal = ordinals[row];
  if (ordinal === NULL_ORDINAL) return null;
  return dictionary ? dictionary[ordinal] : ordinal;
}

/** Rows from before a dimension was added lack it, and read as null. */
export function dimensionOf(rows: Rows, name: string): DimensionColumn {
  return rows.dimensions.get(name) ?? { ordinals: new Float64Array(rows.length).fill(NULL_ORDINAL) };
}

/** Rows from before a measure was added lack it, and read as having no values. */
export function measureOf(rows: Rows, { name, type }: MeasureSpec): MeasureColumn {
  const column = rows.measures.get(name);
  if (column) return column;
  const zeros = new Float64Array(rows.length);
  return { present: zeros, sums: zeros, residues: type === 'Float' ? zeros : undefined, mins: zeros, maxes: zeros };
}

/** Sets one amount. Use the result in place of `amounts`, which cannot hold every integer. */
export function withAmount(amounts: Amounts, row: number, amount: Exact): Amounts {
  const target: Amounts = typeof amount === 'bigint' && !Array.isArray(amounts) ? Array.from(amounts) : amounts;
  (target as Exact[])[row] = amount;
  return target;
}

/** Keeps every total exact, and every running total packable. Only rolled-up rows from a file can come near it. */
const DATASET_EVENTS_MAX = 2 ** 48;

export function checkEventCount(events: number): number {
  if (events <= DATASET_EVENTS_MAX) return events;
  throw limitExceeded(
    `The dataset would hold more than ${formatCount(DATASET_EVENTS_MAX)} events. Check the files' __count column.`,
  );
}

export function countEvents(rows: Rows): number {
  let events = 0;
  for (let row = 0; row < rows.length; row++) events += rows.counts[row];
  return events;
}

/** The least and greatest number, leaving out the ordinal of null. Infinite if there is none. */
export function extentOf(numbers: Float64Array): { min: number; max: number; hasNull: boolean } {
  let min = Infinity;
  let max = -Infinity;
  let hasNull = false;
  for (let index = 0; index < numbers.length; index++) {
    const number = numbers[index];
    if (number > max) max = number;
    if (number >= min) continue;
    if (number === NULL_ORDINAL) hasNull = true;
    else min = number;
  }
  return { min, max, hasNull };
}
