// Filters in normal form, and the operations that combine and simplify them.
import { hash } from 'node:crypto';
import { type Dimension, storedNameOf } from '../schema/dataset.js';
import { INT_MIN, LONG_MIN, type Value } from '../values/values.js';
import { complement, contains, intersection, isEverything, union, type ValueSet } from './value-set.js';

export interface Condition {
  readonly kind: 'in';
  readonly dimension: string;
  readonly values: ValueSet;
}

export interface Junction {
  readonly kind: 'and' | 'or';
  readonly parts: readonly Filter[];
}

/**
 * A filter in normal form: it has no negation, no constant inside a junction, and at most one condition for each
 * dimension directly under a junction. Build filters with the functions below, which keep that form.
 */
export type Filter = boolean | Condition | Junction;

export function within(dimension: string, values: ValueSet): Filter {
  if (values.length === 0) return false;
  return isEverything(values) || { kind: 'in', dimension, values };
}

function join(kind: Junction['kind'], filters: readonly Filter[]): Filter {
  const decisive = kind === 'or';
  const sets = new Map<string, ValueSet[]>();
  const parts: Filter[] = [];
  for (const filter of filters) {
    if (filter === decisive) return decisive;
    if (typeof filter === 'boolean') continue;
    for (const part of filter.kind === kind ? filter.parts : [filter]) {
      if (typeof part === 'boolean' || part.kind !== 'in') parts.push(part);
      else if (!sets.get(part.dimension)?.push(part.values)) sets.set(part.dimension, [part.values]);
    }
  }
  for (const [dimension, list] of sets) {
    const condition = within(dimension, kind === 'or' ? union(list) : intersection(list));
    if (condition === decisive) return decisive;
    if (typeof condition !== 'boolean') parts.push(condition);
  }
  return parts.length > 1 ? { kind, parts } : (parts[0] ?? !decisive);
}

export function allOf(filters: readonly Filter[]): Filter {
  return filters.length <= 1 ? (filters[0] ?? true) : join('and', filters);
}

export function anyOf(filters: readonly Filter[]): Filter {
  return join('or', filters);
}

export function negate(filter: Filter): Filter {
  if (typeof filter === 'boolean') return !filter;
  if (filter.kind === 'in') return within(filter.dimension, complement(filter.values));
  return join(filter.kind === 'and' ? 'or' : 'and', filter.parts.map(negate));
}

/** Whether it is just a set of values for each of some dimensions, with no alternatives across them. */
export function isBox(filter: Filter): boolean {
  if (typeof filter === 'boolean' || filter.kind === 'in') return true;
  return filter.kind === 'and' && filter.parts.every((part) => typeof part === 'boolean' || part.kind === 'in');
}

/** Simplifies `filter` given that `dimension` equals `value`. Returns the same object if nothing changes. */
export function assume(filter: Filter, dimension: string, value: Value): Filter {
  if (typeof filter === 'boolean') return filter;
  if (filter.kind === 'in') return filter.dimension === dimension ? contains(filter.values, value) : filter;
  const decisive = filter.kind === 'or';
  const parts: Filter[] = [];
  let isUntouched = true;
  for (const part of filter.parts) {
    const rest = assume(part, dimension, value);
    if (rest === decisive) return decisive;
    if (rest !== !decisive) parts.push(rest);
    isUntouched &&= rest === part;
  }
  if (isUntouched) return filter;
  return parts.length > 1 ? join(filter.kind, parts) : (parts[0] ?? !decisive);
}

/** Whether the values that `valueIn` gives for the filter's dimensions match it. */
export function holdsFor(filter: Filter, valueIn: (dimension: string) => Value): boolean {
  if (typeof filter === 'boolean') return filter;
  if (filter.kind === 'in') return contains(filter.values, valueIn(filter.dimension));
  const decisive = filter.kind === 'or';
  for (const part of filter.parts) if (holdsFor(part, valueIn) === decisive) return decisive;
  return !decisive;
}

/** All conditions, or those on one dimension, added to `found`. */
export function conditionsOf(filter: Filter, dimension?: string, found: Condition[] = []): Condition[] {
  if (typeof filter === 'boolean') return found;
  if (filter.kind !== 'in') for (const part of filter.parts) conditionsOf(part, dimension, found);
  else if (dimension === undefined || filter.dimension === dimension) found.push(filter);
  return found;
}

/** The filter for rows that have only the given dimensions. Any other is null in them. */
export function restrictTo(filter: Filter, dimensions: readonly string[]): Filter {
  const missing = conditionsOf(filter).filter(({ dimension }) => !dimensions.includes(dimension));
  if (missing.length === 0) return filter;
  return [...new Set(missing.map(({ dimension }) => dimension))].reduce(
    (rest, name) => assume(rest, name, null),
    filter,
  );
}

/** The filter with every condition on another dimension taken to hold. It matches at least what `filter` does. */
export function relaxTo(filter: Filter, dimensions: readonly string[]): Filter {
  if (typeof filter === 'boolean') return filter;
  if (filter.kind === 'in') return dimensions.includes(filter.dimension) ? filter : true;
  const parts: Filter[] = [];
  for (const part of filter.parts) {
    const relaxed = relaxTo(part, dimensions);
    if (relaxed !== true) parts.push(relaxed);
    else if (filter.kind === 'or') return true;
  }
  return filter.kind === 'or' ? anyOf(parts) : allOf(parts);
}

/**
 * A key that is equal for filters written the same way. Different filters never collide, since text is quoted and no
 * dimension is named `and`, `or`, `true` or `false`. Stored retry keys hold it, so it must not change.
 */
export function filterKey(filter: Filter): string {
  if (typeof filter === 'boolean') return String(filter);
  let key = filter.kind === 'in' ? `${filter.dimension}(` : `${filter.kind}(`;
  if (filter.kind !== 'in') for (const part of filter.parts) key += filterKey(part);
  else for (const edge of filter.values) key += typeof edge === 'string' ? JSON.stringify(edge) : `${edge},`;
  return `${key})`;
}

/** For stored retry keys: it has the dimensions' stored names, and an open range of an Int begins as in format 1. */
export function storedFilterKey(filter: Filter, dimensions: readonly Dimension[]): string {
  const asStored = (part: Filter): Filter => {
    if (typeof part === 'boolean') return part;
    if (part.kind !== 'in') return { ...part, parts: part.parts.map(asStored) };
    const dimension = dimensions.find(({ name }) => name === part.dimension);
    const values = part.values.map((edge) =>
      edge === LONG_MIN && (dimension?.type === 'Int' || dimension?.wasInt) ? INT_MIN : edge,
    );
    return { kind: 'in', dimension: dimension ? storedNameOf(dimension) : part.dimension, values };
  };
  return filterKey(asStored(filter));
}

const SHORT_KEY_LENGTH_MAX = 256;
const hashedKeys = new WeakMap<object, string>();

/** Like `filterKey`, but a long one is hashed and remembered, since each field of a request asks for it. */
export function shortFilterKey(filter: Filter): string {
  if (typeof filter === 'boolean') return filterKey(filter);
  const key = hashedKeys.get(filter) ?? filterKey(filter);
  if (key.length <= SHORT_KEY_LENGTH_MAX) return key;
  hashedKeys.set(filter, hash('sha256', key));
  return hashedKeys.get(filter) as string;
}
