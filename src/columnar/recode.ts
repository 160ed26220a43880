// Changes which dictionary a dimension column has, without changing its values.
import type { DimensionType, Value } from '../model/values/values.js';
import { PairTable } from '../util/pair-table.js';
import { allocate } from './arena.js';
import { type DimensionColumn, NULL_ORDINAL, usesDictionary } from './rows.js';

/** Integers get a dictionary only if they have at most this many values, such as HTTP status codes. */
const INTEGER_DICTIONARY_MAX = 256;

/** For each ordinal of a dictionary, its position among the used ones plus one. All zero between calls. */
let positionsPlusOne = new Int32Array(0);

/** Gives the values that the column uses, and writes each row's position among them to `positions`. */
export function compactInto(
  positions: Float64Array,
  { ordinals, dictionary = [] }: DimensionColumn,
  nullPosition: number,
): Value[] {
  if (positionsPlusOne.length < dictionary.length) positionsPlusOne = new Int32Array(dictionary.length);
  const table = positionsPlusOne;
  const seen: number[] = [];
  for (let row = 0; row < ordinals.length; row++) {
    const ordinal = ordinals[row];
    if (ordinal !== NULL_ORDINAL && table[ordinal] === 0) table[ordinal] = seen.push(ordinal);
  }
  const used = Uint32Array.from(seen).sort();
  const values: Value[] = [];
  for (let index = 0; index < used.length; index++) table[used[index]] = values.push(dictionary[used[index]]);
  for (let row = 0; row < ordinals.length; row++)
    positions[row] = ordinals[row] === NULL_ORDINAL ? nullPosition : table[ordinals[row]] - 1;
  for (let index = 0; index < used.length; index++) table[used[index]] = 0;
  return values;
}

/** Numbers the values as they come, and writes each row's number to `codes`. Undefined if there are too many. */
function numberFewValues(ordinals: Float64Array, codes: Float64Array): number[] | undefined {
  const table = new PairTable();
  const values: number[] = [];
  for (let row = 0; row < ordinals.length; row++) {
    const code = ordinals[row] === NULL_ORDINAL ? NULL_ORDINAL : table.numberOf(0, ordinals[row] | 0);
    if (code === values.length && values.push(ordinals[row]) > INTEGER_DICTIONARY_MAX) return undefined;
    codes[row] = code;
  }
  return values;
}

function withIntegerDictionary(column: DimensionColumn): DimensionColumn {
  const ordinals = allocate(Float64Array, column.ordinals.length);
  const values = numberFewValues(column.ordinals, ordinals);
  const dictionary = values?.toSorted((a, b) => a - b) ?? [];
  // A dictionary has to save at least two bits a row to be worth its lookups.
  if (!values || !(dictionary[dictionary.length - 1] - dictionary[0] >= 4 * dictionary.length)) return column;
  const sortedCodes = values.map((value) => dictionary.indexOf(value));
  for (let row = 0; row < ordinals.length; row++)
    if (ordinals[row] !== NULL_ORDINAL) ordinals[row] = sortedCodes[ordinals[row]];
  return { ordinals, dictionary };
}

/** The column as a table stores it: with just the values that it uses, and for sparse integers with a dictionary. */
export function toStoredColumn(column: DimensionColumn, type: DimensionType): DimensionColumn {
  if (!usesDictionary(type)) return withIntegerDictionary(column);
  const ordinals = allocate(Float64Array, column.ordinals.length);
  return { dictionary: compactInto(ordinals, column, NULL_ORDINAL), ordinals };
}

/** Takes away the dictionary that `toStoredColumn` may have given to integers. */
export function fromStoredColumn(column: DimensionColumn, type: DimensionType): DimensionColumn {
  const { ordinals, dictionary } = column;
  if (usesDictionary(type) || !dictionary) return column;
  const values = allocate(Float64Array, ordinals.length);
  for (let row = 0; row < ordinals.length; row++)
    values[row] = ordinals[row] === NULL_ORDINAL ? NULL_ORDINAL : (dictionary[ordinals[row]] as number);
  return { ordinals: values };
}
