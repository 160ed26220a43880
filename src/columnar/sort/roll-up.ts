// Rolls up groups of adjacent rows into counts, sums, mins and maxes. Group `g` is the rows [starts[g], starts[g + 1]).

import { addExact, type Exact, roundingError } from '../../util/exact.js';
import { allocate } from '../arena.js';
import { type Amounts, type MeasureColumn, withAmount } from '../rows.js';

export function sumGroups(counts: Float64Array, starts: Uint32Array): Float64Array {
  const sums = allocate(Float64Array, starts.length - 1);
  for (let group = 0, row = 0; group < sums.length; group++) {
    let sum = 0;
    for (const end = starts[group + 1]; row < end; row++) sum += counts[row];
    sums[group] = sum;
  }
  return sums;
}

/** `sumGroups` for counts that are all one. */
export function sizeGroups(starts: Uint32Array): Float64Array {
  const sizes = allocate(Float64Array, starts.length - 1);
  for (let group = 0; group < sizes.length; group++) sizes[group] = starts[group + 1] - starts[group];
  return sizes;
}

/** Fast path of `summariseGroups` for integers whose sums are safe integers. Returns undefined for anything else. */
function summariseSafeIntegers(
  { present, sums, residues, mins, maxes }: MeasureColumn,
  starts: Uint32Array,
): MeasureColumn | undefined {
  if (residues || Array.isArray(sums) || Array.isArray(mins) || Array.isArray(maxes)) return undefined;
  const groups = starts.length - 1;
  const [groupPresent, groupSums, groupMins, groupMaxes] = Array.from({ length: 4 }, () =>
    allocate(Float64Array, groups),
  );
  let size = 0;
  for (let group = 0, row = 0; group < groups; group++) {
    let count = 0;
    let sum = 0;
    let min = Infinity;
    let max = -Infinity;
    for (const end = starts[group + 1]; row < end; row++) {
      if (present[row] === 0) continue;
      count += present[row];
      sum += sums[row];
      size += Math.abs(sums[row]);
      if (mins[row] < min) min = mins[row];
      if (maxes[row] > max) max = maxes[row];
    }
    groupPresent[group] = count;
    groupSums[group] = sum;
    groupMins[group] = count === 0 ? 0 : min;
    groupMaxes[group] = count === 0 ? 0 : max;
  }
  return size <= Number.MAX_SAFE_INTEGER
    ? { present: groupPresent, sums: groupSums, mins: groupMins, maxes: groupMaxes }
    : undefined;
}

export function summariseGroups(column: MeasureColumn, starts: Uint32Array): MeasureColumn {
  const safe = summariseSafeIntegers(column, starts);
  if (safe) return safe;
  const groups = starts.length - 1;
  const residues = column.residues && new Float64Array(groups);
  let sums: Amounts = new Float64Array(groups);
  let mins: Amounts = new Float64Array(groups);
  let maxes: Amounts = new Float64Array(groups);
  for (let group = 0, row = 0; group < groups; group++) {
    let sum: Exact = 0;
    let min: Exact = Infinity;
    let max: Exact = -Infinity;
    for (const end = starts[group + 1]; row < end; row++) {
      if (column.present[row] === 0) continue;
      if (column.mins[row] < min) min = column.mins[row];
      if (column.maxes[row] > max) max = column.maxes[row];
      if (residues) {
        const term = column.sums[row] as number;
        const before = sum as number;
        sum = before + term;
        residues[group] += roundingError(before, term, sum) + (column.residues as Float64Array)[row];
      } else {
        sum = addExact(sum, column.sums[row]);
      }
    }
    if (min === Infinity) continue;
    sums = withAmount(sums, group, sum);
    mins = withAmount(mins, group, min);
    maxes = withAmount(maxes, group, max);
  }
  return { present: sumGroups(column.present, starts), sums, residues, mins, maxes };
}
