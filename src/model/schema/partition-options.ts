// Validates partition options against a dataset.
import { badInput, formatCount, prefixError, quote } from '../../util/errors.js';
import { suggest } from '../../util/suggestion.js';
import { UNIT_MS } from '../time/time.js';
import { toDimensionValue } from '../values/coerce.js';
import { compareValues, type Value } from '../values/values.js';
import type { Dataset, Dimension, PartitionOptions } from './dataset.js';
import { namesOf } from './layout.js';

/** A worker sorts one partition in memory, which sets this limit. */
export const SEGMENT_ROWS_MAX = 10_000_000;
const SKETCH_K_MIN = 8;
export const SKETCH_K_MAX = 65_536;
const BOUNDS_MAX = 10_000;

type DatasetShape = Pick<Dataset, 'name' | 'dimensions' | 'granularity'>;

/** Looks up dimensions by name. Throws if a name is unknown or repeated. */
export function dimensionsNamed(dataset: DatasetShape, names: readonly string[]): Dimension[] {
  return names.map((name, index) => {
    if (names.indexOf(name) < index) throw badInput(`${quote(name)} is listed twice. List it once.`);
    const dimension = dataset.dimensions.find((candidate) => candidate.name === name);
    if (dimension) return dimension;
    const choices = namesOf(dataset.dimensions);
    const remedy = choices.length > 0 ? `Choose from: ${choices.join(', ')}.${suggest(name, choices)}` : 'It has none.';
    throw badInput(`${quote(name)} is not a dimension of ${dataset.name}. ${remedy}`);
  });
}

/** Declared bounds as values of the first partition dimension. */
export function boundValues(dataset: DatasetShape, { on, bounds }: PartitionOptions): Value[] {
  if (!bounds?.length) return [];
  const [dimension] = on ? dimensionsNamed(dataset, on) : dataset.dimensions;
  if (!dimension) throw badInput('Bounds need a dimension to partition on. Name one, or drop the bounds.');
  try {
    const values = bounds.map((bound) => toDimensionValue(bound, dimension));
    const outOfOrder = values.findIndex((value, index) => index > 0 && compareValues(values[index - 1], value) >= 0);
    if (outOfOrder < 0) return values;
    throw badInput(`${quote(bounds[outOfOrder])} follows ${quote(bounds[outOfOrder - 1])}. List them in rising order.`);
  } catch (error) {
    throw prefixError(error, `Bounds of ${dimension.name}`);
  }
}

function checkSize(name: string, size: number | undefined, min: number, max: number): void {
  if (size === undefined || (Number.isInteger(size) && size >= min && size <= max)) return;
  throw badInput(`${name} is ${size}. Give a whole number from ${formatCount(min)} to ${formatCount(max)}.`);
}

export function checkPartitionOptions(dataset: DatasetShape, options: PartitionOptions): void {
  const { by = 'RANGE', on, timeChunk, targetRows, maxRows, bounds, splitAbove, sketchK } = options;
  dimensionsNamed(dataset, on ?? []);
  checkSize('The target of rows in a segment', targetRows, 1, SEGMENT_ROWS_MAX);
  checkSize('The maximum of rows in a segment', maxRows, targetRows ?? 1, SEGMENT_ROWS_MAX);
  checkSize('The size above which a key is split', splitAbove, 1, SEGMENT_ROWS_MAX);
  checkSize("The sketch's k", sketchK, SKETCH_K_MIN, SKETCH_K_MAX);
  checkSize('The number of bounds', bounds?.length, 0, BOUNDS_MAX);
  if (bounds?.length && by !== 'RANGE') {
    throw badInput(`Bounds cut ranges, and ${by.toLowerCase()} partitioning has none. Use range, or drop the bounds.`);
  }
  if (by === 'HASH' && (on ?? dataset.dimensions).length === 0) {
    throw badInput('Hash partitioning needs a dimension to hash. Name one, or use range partitioning.');
  }
  if (timeChunk === 'HOUR' && UNIT_MS[dataset.granularity] > UNIT_MS.HOUR) {
    throw badInput(
      `${dataset.name} is stored by the day, so it cannot be cut by the hour. Use a time chunk of DAY or more.`,
    );
  }
  boundValues(dataset, options);
}
