// Dimension values and their sort order.

import { addExact, type Exact } from '../../util/exact.js';
import type { FieldType } from '../schema/dataset.js';

/** A dimension's value. Booleans are 0 and 1. One dimension never mixes text with integers. */
export type Value = null | Exact | string;
export type Tuple = readonly Value[];
export type DimensionType = 'Int' | 'Long' | 'String' | 'ID' | 'Boolean';

export const INT_MIN = -(2 ** 31);
export const INT_MAX = 2 ** 31 - 1;
export const LONG_MIN = -(2n ** 63n);
export const LONG_MAX = 2n ** 63n - 1n;

export function isText(type: FieldType): boolean {
  return type === 'String' || type === 'ID';
}

/** An Int may have been widened by another process. */
const LEAST: Record<DimensionType, Value> = { Int: LONG_MIN, Long: LONG_MIN, String: '', ID: '', Boolean: 0 };

/** The least value of `type` that is greater than `value`. It lets every range be half-open. */
export function successor(value: Value, type: DimensionType): Value {
  if (value === null) return LEAST[type];
  return typeof value === 'string' ? `${value}\0` : addExact(value, 1);
}

/** Moves surrogates above the rest of the basic plane, where their code points belong. */
function codePointRank(unit: number): number {
  if (unit < 0xd800) return unit;
  return unit < 0xe000 ? unit + 0x2000 : unit - 0x800;
}

const SLICE_UNITS = 128;

function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let index = 0;
  // Comparing slices is native, so it gets past a long common prefix many times faster.
  while (index + SLICE_UNITS <= shared && a.slice(index, index + SLICE_UNITS) === b.slice(index, index + SLICE_UNITS))
    index += SLICE_UNITS;
  for (; index < shared; index++) {
    const left = a.charCodeAt(index);
    const right = b.charCodeAt(index);
    if (left !== right) return codePointRank(left) - codePointRank(right);
  }
  return a.length - b.length;
}

/** The one ordering of values: null first, integers by size, text by code point. */
export function compareValues(a: Value, b: Value): number {
  if (a === b) return 0;
  if (a === null) return -1;
  if (b === null) return 1;
  if (typeof a === 'string') return compareText(a, b as string);
  return a < (b as Exact) ? -1 : 1;
}

const RANKED_CHARACTERS = 7;
const ASCII_END = 128;

/** A number that is cheap to compare. Of two values with different ones, the lesser has the lesser. */
export function roughRank(value: Value): number {
  if (typeof value !== 'string') return value === null ? -Infinity : Number(value);
  let rank = 0;
  let isCapped = false;
  for (let index = 0; index < RANKED_CHARACTERS; index++) {
    // Characters beyond ASCII share one digit, so those that follow must not break the tie.
    const digit: number = index < value.length && !isCapped ? Math.min(value.charCodeAt(index), ASCII_END - 1) : 0;
    isCapped ||= digit === ASCII_END - 1;
    rank = rank * ASCII_END + digit;
  }
  return rank;
}

/** Orders tuples value by value. A prefix comes before everything that extends it. */
export function compareTuples(a: Tuple, b: Tuple): number {
  const shared = Math.min(a.length, b.length);
  for (let index = 0; index < shared; index++) {
    const order = compareValues(a[index], b[index]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}
