// Evaluates a filter and a time range on in-memory rows, one row at a time.
import type { Filter } from '../model/filter/filter.js';
import { contains } from '../model/filter/value-set.js';
import type { TickRange } from '../model/time/time.js';
import { dimensionOf, NULL_ORDINAL, type Rows } from './rows.js';

type RowTest = (row: number) => boolean;

function compile(rows: Rows, filter: Filter): RowTest {
  if (typeof filter === 'boolean') return () => filter;
  if (filter.kind !== 'in') {
    const tests = filter.parts.map((part) => compile(rows, part));
    return filter.kind === 'and' ? (row) => tests.every((test) => test(row)) : (row) => tests.some((test) => test(row));
  }
  const { ordinals, dictionary } = dimensionOf(rows, filter.dimension);
  const matchesNull = contains(filter.values, null);
  const matches = dictionary?.toArray().map((value) => contains(filter.values, value));
  return (row) => {
    const ordinal = ordinals[row];
    return ordinal === NULL_ORDINAL ? matchesNull : (matches?.[ordinal] ?? contains(filter.values, ordinal));
  };
}

/** The events that match a filter within a time range. */
export interface Scope {
  readonly filter: Filter;
  readonly range: TickRange;
}

/** Makes a per-row test that works on unsorted rows. Use it to get the rows themselves; counts use a skip scan. */
export function scopeTest(rows: Rows, { filter, range }: Scope): RowTest {
  const matches = compile(rows, filter);
  return (row) => rows.ticks[row] >= range.from && rows.ticks[row] < range.to && matches(row);
}

export function anyScopeTest(rows: Rows, scopes: readonly Scope[]): RowTest {
  const tests = scopes.map((scope) => scopeTest(rows, scope));
  return (row) => tests.some((test) => test(row));
}
