// Rolls up rows that have few different keys without sorting them: each key is a position in an array of totals.
import { allocate } from '../arena.js';
import { gather, mapColumns } from '../row-operations.js';
import { dimensionOf, extentOf, type MeasureColumn, NULL_ORDINAL, type Rows } from '../rows.js';

/** With more possible keys than this for each row, sorting is faster. */
const KEYS_PER_ROW_MAX = 4;

function extendKeys(keys: Int32Array, column: Float64Array, base: number, size: number): void {
  for (let row = 0; row < keys.length; row++)
    keys[row] = Math.imul(keys[row], size) + (column[row] === NULL_ORDINAL ? 0 : column[row] - base);
}

/** Numbers each row's group in key order, and gives a row of each group. Undefined if there may be too many keys. */
function numberGroups(columns: readonly Float64Array[]): { groups: Int32Array; examples: Uint32Array } | undefined {
  const { length } = columns[0];
  const ranges = columns.map(extentOf).map(({ min, max, hasNull }) => {
    const base = min - Number(hasNull);
    return { base, size: min > max ? 1 : max - base + 1 };
  });
  const keyCount = ranges.reduce((product, { size }) => product * size, 1);
  if (keyCount > KEYS_PER_ROW_MAX * length) return undefined;
  const groups = allocate(Int32Array, length).fill(0);
  for (const [index, { base, size }] of ranges.entries()) extendKeys(groups, columns[index], base, size);
  return { groups, examples: closeGaps(groups, keyCount) };
}

function closeGaps(keys: Int32Array, keyCount: number): Uint32Array {
  const table = allocate(Int32Array, keyCount).fill(-1);
  for (let row = 0; row < keys.length; row++) table[keys[row]] = row;
  const examples = allocate(Uint32Array, Math.min(keyCount, keys.length));
  let count = 0;
  for (let key = 0; key < keyCount; key++) {
    if (table[key] < 0) continue;
    examples[count] = table[key];
    table[key] = count++;
  }
  for (let row = 0; row < keys.length; row++) keys[row] = table[keys[row]];
  return examples.subarray(0, count);
}

function sumByGroup(numbers: Float64Array, groups: Int32Array, length: number): Float64Array {
  const sums = allocate(Float64Array, length).fill(0);
  for (let row = 0; row < groups.length; row++) sums[groups[row]] += numbers[row];
  return sums;
}

/** Undefined unless the measure holds integers whose sums are safe integers. */
function summarise(column: MeasureColumn, groups: Int32Array, length: number): MeasureColumn | undefined {
  const { present, sums, residues, mins, maxes } = column;
  if (residues || Array.isArray(sums) || Array.isArray(mins) || Array.isArray(maxes)) return undefined;
  const [groupPresent, groupSums, groupMins, groupMaxes] = [0, 0, 0, 0].map(() =>
    allocate(Float64Array, length).fill(0),
  );
  let size = 0;
  for (let row = 0; row < groups.length; row++) {
    if (present[row] === 0) continue;
    const group = groups[row];
    const isFirst = groupPresent[group] === 0;
    groupPresent[group] += present[row];
    groupSums[group] += sums[row];
    size += Math.abs(sums[row]);
    if (isFirst || mins[row] < groupMins[group]) groupMins[group] = mins[row];
    if (isFirst || maxes[row] > groupMaxes[group]) groupMaxes[group] = maxes[row];
  }
  if (size > Number.MAX_SAFE_INTEGER) return undefined;
  return { present: groupPresent, sums: groupSums, mins: groupMins, maxes: groupMaxes };
}

/** The rows rolled up by the dimensions in `on` and the tick, in that order. Undefined if they must be sorted instead. */
export function rollUpDense(rows: Rows, on: readonly string[]): Rows | undefined {
  const dimensions = new Map(on.map((name) => [name, dimensionOf(rows, name)]));
  const numbered = numberGroups([...[...dimensions.values()].map(({ ordinals }) => ordinals), rows.ticks]);
  if (!numbered) return undefined;
  const { groups, examples } = numbered;
  const measures = mapColumns(rows.measures, (column) => summarise(column, groups, examples.length));
  if ([...measures.values()].includes(undefined)) return undefined;
  return {
    length: examples.length,
    ticks: gather(rows.ticks, examples),
    counts: sumByGroup(rows.counts, groups, examples.length),
    dimensions: mapColumns(dimensions, (column) => ({ ...column, ordinals: gather(column.ordinals, examples) })),
    measures: measures as Map<string, MeasureColumn>,
  };
}
