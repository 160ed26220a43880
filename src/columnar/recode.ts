// Changes which dictionary a dimension column has, without changing its values.
import type { DimensionType, Value } from '../model/values/values.js';
import { allocate } from './arena.js';
import { type DimensionColumn, extentOf, NULL_ORDINAL, usesDictionary } from './rows.js';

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

function withIntegerDictionary(column: DimensionColumn): DimensionColumn {
  const { ordinals } = column;
  const { min, max } = extentOf(ordinals);
  const codes = new Map<number, number>();
  for (let row = 0; row < ordinals.length && codes.size <= INTEGER_DICTIONARY_MAX; row++)
    if (ordinals[row] !== ordinals[Math.max(row - 1, 0)] || row === 0) codes.set(ordinals[row], NULL_ORDINAL);
  // A dictionary has to save at least two bits a row to be worth its lookups.
  if (codes.size > INTEGER_DICTIONARY_MAX || !(max - min >= 4 * codes.size)) return column;
  const dictionary = [...codes.keys()].filter((value) => value !== NULL_ORDINAL).sort((a, b) => a - b);
  for (const [code, value] of dictionary.entries()) codes.set(value, code);
  const coded = allocate(Float64Array, ordinals.length);
  for (let row = 0; row < ordinals.length; row++)
    coded[row] = row > 0 && ordinals[row] === ordinals[row - 1] ? coded[row - 1] : (codes.get(ordinals[row]) as number);
  return { ordinals: coded, dictionary };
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
