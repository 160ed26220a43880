// Picks rows out of a batch, and joins batches.
import { allocate } from './arena.js';
import { DictionaryBuilder } from './dictionary.js';
import {
  type Amounts,
  countEvents,
  type DimensionColumn,
  dimensionOf,
  type Layout,
  type MeasureColumn,
  measureOf,
  NULL_ORDINAL,
  type Rows,
  usesDictionary,
} from './rows.js';

export function gather(numbers: Float64Array, positions: Uint32Array): Float64Array {
  const gathered = allocate(Float64Array, positions.length);
  for (let index = 0; index < positions.length; index++) gathered[index] = numbers[positions[index]];
  return gathered;
}

/** Applies `change` to a measure's arrays. Those that are one array, as they are for single events, stay one. */
export function mapMeasure(column: MeasureColumn, change: (amounts: Amounts) => Amounts): MeasureColumn {
  const sums = change(column.sums);
  return {
    present: change(column.present) as Float64Array,
    sums,
    residues: column.residues && (change(column.residues) as Float64Array),
    mins: column.mins === column.sums ? sums : change(column.mins),
    maxes: column.maxes === column.sums ? sums : change(column.maxes),
  };
}

export function gatherAmounts(amounts: Amounts, positions: Uint32Array): Amounts {
  return Array.isArray(amounts) ? Array.from(positions, (row) => amounts[row]) : gather(amounts, positions);
}

export function mapColumns<From, To>(
  columns: ReadonlyMap<string, From>,
  change: (column: From) => To,
): Map<string, To> {
  const changed = new Map<string, To>();
  for (const [name, column] of columns) changed.set(name, change(column));
  return changed;
}

/** The rows at `positions`, in that order. */
export function takeRows(rows: Rows, positions: Uint32Array): Rows {
  return {
    length: positions.length,
    ticks: gather(rows.ticks, positions),
    counts: gather(rows.counts, positions),
    dimensions: mapColumns(rows.dimensions, (column) => ({ ...column, ordinals: gather(column.ordinals, positions) })),
    measures: mapColumns(rows.measures, (column) => mapMeasure(column, (amounts) => gatherAmounts(amounts, positions))),
  };
}

function scatter(amounts: Amounts, places: Uint32Array): Amounts {
  if (Array.isArray(amounts)) {
    const moved = amounts.slice();
    for (let row = 0; row < places.length; row++) moved[places[row]] = amounts[row];
    return moved;
  }
  const moved = allocate(Float64Array, places.length);
  for (let row = 0; row < places.length; row++) moved[places[row]] = amounts[row];
  return moved;
}

// Each long loop below has a function to itself. The engine compiles such a loop while it runs, and would throw that
// work away on reaching code after it that has not run yet.

function countTargets(targets: Uint32Array, counts: Uint32Array): void {
  for (let row = 0; row < targets.length; row++) counts[targets[row]]++;
}

function assignPlaces(targets: Uint32Array, next: Uint32Array): Uint32Array {
  const places = allocate(Uint32Array, targets.length);
  for (let row = 0; row < targets.length; row++) places[row] = next[targets[row]]++;
  return places;
}

/** The rows of each target that has any. Row `r` goes to `targets[r]`, which is less than `targetCount`. */
export function groupRows(rows: Rows, targets: Uint32Array, targetCount: number): Map<number, Rows> {
  const starts = new Uint32Array(targetCount + 1);
  countTargets(targets, starts.subarray(1));
  for (let target = 0; target < targetCount; target++) starts[target + 1] += starts[target];
  const places = assignPlaces(targets, starts.slice());
  // Writing to a few places in turn is far cheaper than reading from everywhere.
  const move = (numbers: Float64Array): Float64Array => scatter(numbers, places) as Float64Array;
  const grouped: Rows = {
    length: rows.length,
    ticks: move(rows.ticks),
    counts: countEvents(rows) === rows.length ? rows.counts : move(rows.counts),
    dimensions: mapColumns(rows.dimensions, (column) => ({ ...column, ordinals: move(column.ordinals) })),
    measures: mapColumns(rows.measures, (column) => mapMeasure(column, (amounts) => scatter(amounts, places))),
  };
  const groups = new Map<number, Rows>();
  for (let target = 0; target < targetCount; target++) {
    if (starts[target] < starts[target + 1]) groups.set(target, sliceRows(grouped, starts[target], starts[target + 1]));
  }
  return groups;
}

export function filterRows(rows: Rows, keeps: (row: number) => boolean): Rows {
  const positions = new Uint32Array(rows.length);
  let kept = 0;
  for (let row = 0; row < rows.length; row++) if (keeps(row)) positions[kept++] = row;
  return kept === rows.length ? rows : takeRows(rows, positions.subarray(0, kept));
}

/** The rows in [start, end), sharing memory with `rows`. */
export function sliceRows(rows: Rows, start: number, end: number): Rows {
  return {
    length: end - start,
    ticks: rows.ticks.subarray(start, end),
    counts: rows.counts.subarray(start, end),
    dimensions: mapColumns(rows.dimensions, (column) => ({
      ...column,
      ordinals: column.ordinals.subarray(start, end),
    })),
    measures: mapColumns(rows.measures, (column) =>
      mapMeasure(column, (amounts) =>
        Array.isArray(amounts) ? amounts.slice(start, end) : amounts.subarray(start, end),
      ),
    ),
  };
}

function concatNumbers(parts: readonly Float64Array[]): Float64Array {
  const joined = allocate(
    Float64Array,
    parts.reduce((length, part) => length + part.length, 0),
  );
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

function concatAmounts(parts: readonly Amounts[]): Amounts {
  return parts.some(Array.isArray) ? parts.flatMap((part) => [...part]) : concatNumbers(parts as Float64Array[]);
}

function concatDictionaryColumns(parts: readonly DimensionColumn[]): DimensionColumn {
  const codes = concatNumbers(parts.map(({ ordinals }) => ordinals));
  const shared = parts[0]?.dictionary;
  if (shared && parts.every(({ dictionary }) => dictionary === shared)) return { ordinals: codes, dictionary: shared };
  const builder = new DictionaryBuilder();
  let row = 0;
  for (const { ordinals, dictionary = [] } of parts) {
    const codeOfOrdinal = dictionary.map((value) => builder.codeOf(value));
    for (const end = row + ordinals.length; row < end; row++) {
      if (codes[row] !== NULL_ORDINAL) codes[row] = codeOfOrdinal[codes[row]];
    }
  }
  return builder.finish(codes);
}

function concatMeasures(parts: readonly MeasureColumn[], isFloat: boolean): MeasureColumn {
  const sums = concatAmounts(parts.map((part) => part.sums));
  const extremes = (which: 'mins' | 'maxes'): Amounts =>
    parts.every((part) => part[which] === part.sums) ? sums : concatAmounts(parts.map((part) => part[which]));
  return {
    present: concatNumbers(parts.map((part) => part.present)),
    sums,
    residues: isFloat ? concatNumbers(parts.map((part) => part.residues as Float64Array)) : undefined,
    mins: extremes('mins'),
    maxes: extremes('maxes'),
  };
}

/** All the batches as one, with exactly the columns of `layout`. */
export function concatRows(batches: readonly Rows[], layout: Layout): Rows {
  const dimensions = layout.dimensions.map(({ name, type }): [string, DimensionColumn] => {
    const parts = batches.map((rows) => dimensionOf(rows, name));
    if (parts.length === 1) return [name, parts[0]];
    if (usesDictionary(type)) return [name, concatDictionaryColumns(parts)];
    return [name, { ordinals: concatNumbers(parts.map(({ ordinals }) => ordinals)) }];
  });
  const measures = layout.measures.map((measure): [string, MeasureColumn] => {
    const parts = batches.map((rows) => measureOf(rows, measure));
    return [measure.name, concatMeasures(parts, measure.type === 'Float')];
  });
  const ticks = concatNumbers(batches.map((rows) => rows.ticks));
  const counts = concatNumbers(batches.map((rows) => rows.counts));
  return { length: ticks.length, ticks, counts, dimensions: new Map(dimensions), measures: new Map(measures) };
}
