import { addExact, type Exact, roundingError } from '../model/exact.js';
import { gather, gatherMeasure, mapColumns } from '../model/row-operations.js';
import {
  type Amounts,
  type DimensionColumn,
  dimensionOf,
  type MeasureColumn,
  type Rows,
  withAmount,
} from '../model/rows.js';
import { naturalOrder, radixSort } from './radix-sort.js';

// Below, group `g` is the rows `order[starts[g]]` up to `order[starts[g + 1]]`.

export function sumGroups(numbers: Float64Array, order: Uint32Array, starts: Uint32Array): Float64Array {
  const sums = new Float64Array(starts.length - 1);
  for (let group = 0, index = 0; group < sums.length; group++) {
    let sum = 0;
    for (const end = starts[group + 1]; index < end; index++) sum += numbers[order[index]];
    sums[group] = sum;
  }
  return sums;
}

export function summariseGroups(column: MeasureColumn, order: Uint32Array, starts: Uint32Array): MeasureColumn {
  const groups = starts.length - 1;
  const residues = column.residues && new Float64Array(groups);
  let sums: Amounts = new Float64Array(groups);
  let mins: Amounts = new Float64Array(groups);
  let maxes: Amounts = new Float64Array(groups);
  for (let group = 0, index = 0; group < groups; group++) {
    let sum: Exact = 0;
    let min: Exact = Infinity;
    let max: Exact = -Infinity;
    for (const end = starts[group + 1]; index < end; index++) {
      const row = order[index];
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
  return { present: sumGroups(column.present, order, starts), sums, residues, mins, maxes };
}

/** Where each streak of equal keys starts, and where the last one ends. */
function findStreaks(ticks: Float64Array, ordinals: readonly Float64Array[]): Uint32Array {
  const starts = new Uint32Array(ticks.length + 1);
  let streaks = Math.min(ticks.length, 1);
  for (let row = 1; row < ticks.length; row++) {
    let isSame = ticks[row] === ticks[row - 1];
    for (let level = 0; isSame && level < ordinals.length; level++) {
      isSame = ordinals[level][row] === ordinals[level][row - 1];
    }
    if (!isSame) starts[streaks++] = row;
  }
  starts[streaks] = ticks.length;
  return starts.subarray(0, streaks + 1);
}

function keepFirsts(numbers: Float64Array, starts: Uint32Array): Float64Array {
  const groups = starts.length - 1;
  if (groups === numbers.length) return numbers;
  for (let group = 0; group < groups; group++) numbers[group] = numbers[starts[group]];
  return numbers.subarray(0, groups);
}

/** The rows in `order` with only the named dimensions, neighbours that are then equal being merged. */
export function rollUp(rows: Rows, names: readonly string[], order: Uint32Array): Rows {
  const ticks = gather(rows.ticks, order);
  const columns = names.map((name) => dimensionOf(rows, name));
  const ordinals = columns.map((column) => gather(column.ordinals, order));
  const starts = findStreaks(ticks, ordinals);
  const length = starts.length - 1;
  const dimensions = names.map((name, level): [string, DimensionColumn] => [
    name,
    { ordinals: keepFirsts(ordinals[level], starts), dictionary: columns[level].dictionary },
  ]);
  return {
    length,
    ticks: keepFirsts(ticks, starts),
    counts: sumGroups(rows.counts, order, starts),
    dimensions: new Map(dimensions),
    measures: mapColumns(rows.measures, (column) =>
      length === rows.length ? gatherMeasure(column, order) : summariseGroups(column, order, starts),
    ),
  };
}

export function timeOrder(rows: Rows): Uint32Array {
  return radixSort([rows.ticks], naturalOrder(rows.length));
}

/** The rows of the index on `names`: rolled up, and sorted by those dimensions and then by time. */
export function indexRows(rows: Rows, names: readonly string[], byTime = timeOrder(rows)): Rows {
  const columns = names.map((name) => dimensionOf(rows, name).ordinals);
  return rollUp(rows, names, names.length > 0 ? radixSort(columns, byTime) : byTime);
}
