// Changes which dictionary a dimension column has, without changing its values.
import type { DimensionType } from '../model/values/values.js';
import { PairTable } from '../util/pair-table.js';
import { allocate } from './arena.js';
import { gatherStrings } from './byte-strings.js';
import { renumber } from './dictionary.js';
import { type DimensionColumn, NULL_ORDINAL, usesDictionary } from './rows.js';
import { NO_VALUES, ValueList } from './value-list.js';

/** Integers get a dictionary only if they have at most this many values, such as HTTP status codes. */
const INTEGER_DICTIONARY_MAX = 256;

/** Going through a range of flags is faster than sorting the ordinals, unless it is this many times as long. */
const FLAGS_PER_ORDINAL_MAX = 32;

/** A number for each ordinal of a dictionary. All zero between calls. */
let table = new Uint32Array(0);

/** The ordinals that occur, in order. It flags them in `table`. */
function usedOrdinals(ordinals: Float64Array, size: number): Uint32Array {
  if (table.length < size) table = new Uint32Array(size);
  const flags = table;
  const used = allocate(Uint32Array, Math.min(size, ordinals.length) + 1);
  let count = 0;
  for (let row = 0; row < ordinals.length && count < size; row++) {
    if (ordinals[row] === NULL_ORDINAL) continue;
    const ordinal = ordinals[row] | 0;
    // Without a branch, which would often be mispredicted.
    used[count] = ordinal;
    count += 1 - flags[ordinal];
    flags[ordinal] = 1;
  }
  if (size > FLAGS_PER_ORDINAL_MAX * count) return used.subarray(0, count).sort();
  listFlagged(flags, size, used);
  return used.subarray(0, count);
}

function listFlagged(flags: Uint32Array, size: number, list: Uint32Array): void {
  for (let ordinal = 0, count = 0; ordinal < size; ordinal++) {
    list[count] = ordinal;
    count += flags[ordinal];
  }
}

/** The ordinals that occur, and each row's position among them. Undefined unless their number is `isWanted`. */
export function renumberUsed(
  ordinals: Float64Array,
  size: number,
  isWanted: (used: number) => boolean,
): { used: Uint32Array; positions: Float64Array } | undefined {
  const used = usedOrdinals(ordinals, size);
  const positions = isWanted(used.length) ? allocate(Float64Array, ordinals.length) : undefined;
  if (positions) {
    for (let index = 0; index < used.length; index++) table[used[index]] = index;
    renumber(ordinals, table, positions);
  }
  for (let index = 0; index < used.length; index++) table[used[index]] = 0;
  return positions && { used, positions };
}

/** The column with a dictionary of just the values that it uses. */
export function withUsedValues({ ordinals, dictionary = NO_VALUES }: DimensionColumn): Required<DimensionColumn> {
  const fewer = renumberUsed(ordinals, dictionary.length, (used) => used < dictionary.length);
  if (!fewer) return { ordinals, dictionary };
  return { ordinals: fewer.positions, dictionary: new ValueList(gatherStrings(dictionary, fewer.used)) };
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
  renumber(
    ordinals,
    Uint32Array.from(values, (value) => dictionary.indexOf(value)),
    ordinals,
  );
  return { ordinals, dictionary: ValueList.of(dictionary) };
}

/** The column as a table stores it: with just the values that it uses, and for sparse integers with a dictionary. */
export function toStoredColumn(column: DimensionColumn, type: DimensionType): DimensionColumn {
  return usesDictionary(type) ? withUsedValues(column) : withIntegerDictionary(column);
}

/** Gives a dictionary to the column of a Long that was stored as an Int. */
export function asType(column: DimensionColumn, type: DimensionType): DimensionColumn {
  if (type !== 'Long' || column.dictionary) return column;
  const values = [...new Set(column.ordinals)].filter((value) => value !== NULL_ORDINAL).sort((a, b) => a - b);
  const ordinalOf = new Map(values.map((value, ordinal) => [value, ordinal]));
  return { ordinals: column.ordinals.map((value) => ordinalOf.get(value) ?? value), dictionary: ValueList.of(values) };
}

/** Takes away the dictionary that `toStoredColumn` may have given to integers. */
export function fromStoredColumn(column: DimensionColumn, type: DimensionType): DimensionColumn {
  const { ordinals, dictionary } = column;
  if (usesDictionary(type) || !dictionary) return column;
  const values = allocate(Float64Array, ordinals.length);
  for (let row = 0; row < ordinals.length; row++)
    values[row] = ordinals[row] === NULL_ORDINAL ? NULL_ORDINAL : (dictionary.at(ordinals[row]) as number);
  return { ordinals: values };
}
