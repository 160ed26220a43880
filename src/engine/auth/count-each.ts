// Counts for each of many values of one dimension, in one scan where it can, and within the caller's pin.
import { allOf, within } from '../../model/filter/filter.js';
import { readFilter } from '../../model/filter/filter-input.js';
import { setOf } from '../../model/filter/value-set.js';
import { dimensionsNamed } from '../../model/schema/partition-options.js';
import type { Value } from '../../model/values/values.js';
import type { Selection } from '../../query/plan/selection.js';
import type { CountResult } from '../../query/result/count-result.js';
import { canShareScans } from '../../query/result/member-counts.js';
import type { ResultRow } from '../../query/result/result-set.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import { type Pin, valueIfValid } from './pin.js';

export interface EachKey {
  readonly dimension: string;
  readonly keys: readonly unknown[];
  readonly selected: readonly string[];
}

/** Counts for one of the keys, as a count with that value of the dimension would. */
export type KeyCounter = (key: unknown) => PromiseOrValue<ResultRow>;

interface Counts {
  readonly one: KeyCounter;
  readonly all: (selection: Selection) => PromiseOrValue<CountResult>;
}

/** `selection` must already be narrowed to the pin. */
export function countEach(
  selection: Selection,
  each: EachKey,
  pin: Pin | undefined,
  counts: Counts,
): PromiseOrValue<KeyCounter> {
  const { dataset } = selection;
  const alone: KeyCounter = (key) => {
    // Otherwise a filter that matches nothing would give a zero for an entity outside the pin.
    pin?.narrow(readFilter(dataset, { [each.dimension]: key }));
    return counts.one(key);
  };
  if (!canShareScans(selection, each.selected)) return alone;
  const [dimension] = dimensionsNamed(dataset, [each.dimension]);
  // A key that is refused is counted alone, which gives its error.
  const valueOfKey = new Map<unknown, Value>();
  for (const key of each.keys) {
    const value = valueIfValid(key, dimension);
    if (value !== undefined && pin?.admits(dimension.name, value) !== false) valueOfKey.set(key, value);
  }
  const values = [...new Set(valueOfKey.values())];
  pin?.checkOpen([dimension.name]);
  const filter = allOf([selection.filter, within(dimension.name, setOf(values, dimension.type))]);
  return andThen(counts.all({ ...selection, filter }), (count) => {
    const rows = new Map(count.split(dimension.name, values).map((row, at) => [values[at], row]));
    return (key: unknown) => rows.get(valueOfKey.get(key) as Value) ?? alone(key);
  });
}
