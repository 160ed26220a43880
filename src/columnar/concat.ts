// Concatenates batches of rows, merging their dictionaries.

import type { Layout } from '../model/schema/layout.js';
import { allocate } from './arena.js';
import { concatStrings } from './byte-strings.js';
import { renumber, sortValues } from './dictionary.js';
import { keptOf } from './kept-events.js';
import { isOnes, ones } from './ones.js';
import { asType } from './recode.js';
import {
  type Amounts,
  type DimensionColumn,
  dimensionOf,
  type KeptEvents,
  type MeasureColumn,
  measureOf,
  type Rows,
  usesDictionary,
} from './rows.js';
import { NO_VALUES, type ValueList } from './value-list.js';

function sumLengths(parts: readonly Float64Array[]): number {
  return parts.reduce((length, part) => length + part.length, 0);
}

function concatNumbers(parts: readonly Float64Array[]): Float64Array {
  if (parts.every(isOnes)) return ones(sumLengths(parts));
  const joined = allocate(Float64Array, sumLengths(parts));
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
  const shared = parts[0]?.dictionary;
  if (shared && parts.every(({ dictionary }) => dictionary === shared))
    return { ordinals: concatNumbers(parts.map(({ ordinals }) => ordinals)), dictionary: shared };
  // Consecutive blocks of a table share a dictionary, which is merged only once.
  const firstValues = new Map<ValueList, number>();
  let values = 0;
  for (const { dictionary = NO_VALUES } of parts) {
    if (firstValues.has(dictionary)) continue;
    firstValues.set(dictionary, values);
    values += dictionary.length;
  }
  const merged = sortValues(concatStrings([...firstValues.keys()]));
  const joined = allocate(Float64Array, sumLengths(parts.map(({ ordinals }) => ordinals)));
  let row = 0;
  for (const { ordinals, dictionary = NO_VALUES } of parts) {
    renumber(ordinals, merged.ordinals.subarray(firstValues.get(dictionary)), joined.subarray(row));
    row += ordinals.length;
  }
  return { ordinals: joined, dictionary: merged.dictionary };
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

function concatKept(parts: readonly KeptEvents[]): KeptEvents {
  return {
    ids: concatStrings(parts.map(({ ids }) => ids)),
    arrivals: concatNumbers(parts.map(({ arrivals }) => arrivals)),
    loads: concatDictionaryColumns(parts.map(({ loads }) => loads)),
  };
}

/** All the batches as one, with exactly the columns of `layout`. */
export function concatRows(batches: readonly Rows[], layout: Layout): Rows {
  const dimensions = layout.dimensions.map(({ name, type }): [string, DimensionColumn] => {
    const parts = batches.map((rows) => asType(dimensionOf(rows, name), type));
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
  const kept = layout.keepsEvents ? concatKept(batches.map(keptOf)) : undefined;
  return { length: ticks.length, ticks, counts, dimensions: new Map(dimensions), measures: new Map(measures), kept };
}
