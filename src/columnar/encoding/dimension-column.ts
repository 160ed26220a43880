// Writes and reads a block's dimension columns.
// Null is stored as one less than the least other number, so it sorts first:
//
//   plain                = packed numbers | null's number, or -Infinity if there is no null: f64
//   listed               = 192: u8 | n: u32 | n packed codes | packed positions in them | -Infinity: f64
//   with its dictionary  = size: u32 | the block's sorted values, as one key | packed positions in them, -1 for null
//
// Int and Boolean are plain. Other types bring their dictionary along in log records and scratch files. In a table they
// are plain too, since there the dictionary is stored once for many blocks: see `dictionary-pages.ts`. A block
// that uses few of its codes lists them, as it does for API keys in the order by customer.

import { type DimensionType, INT_MAX, type Value } from '../../model/values/values.js';
import { corrupted } from '../../util/errors.js';
import { bytesOf } from '../byte-strings.js';
import { renumberUsed, withUsedValues } from '../recode.js';
import type { RowVector } from '../row-vector.js';
import { type DimensionColumn, extentOf, NULL_ORDINAL, usesDictionary } from '../rows.js';
import { ValueList } from '../value-list.js';
import type { ByteReader, ByteWriter } from './bytes.js';
import { PackedColumn } from './packed-column.js';
import { bitsFor, workspace, writePacked } from './packed-writer.js';

const NULL_POSITION = -1;
const LISTED = 192;
const LISTED_MAX = 1024;
/** A list is kept only if it saves at least this many bits a row. */
const LIST_SAVING_BITS_MIN = 2;

function writeWithNullAs(writer: ByteWriter, ordinals: Float64Array, nullNumber: number): void {
  const numbers = workspace(ordinals.length);
  for (let row = 0; row < ordinals.length; row++) numbers[row] = Math.max(ordinals[row], nullNumber);
  writePacked(writer, numbers);
}

function writeWithDictionary(writer: ByteWriter, column: DimensionColumn): void {
  const { ordinals, dictionary } = withUsedValues(column);
  writer.sized(bytesOf(dictionary));
  if (!writePacked(writer, ordinals)) writeWithNullAs(writer, ordinals, NULL_POSITION);
}

function writePlain(writer: ByteWriter, { ordinals }: DimensionColumn): void {
  let nullNumber = NULL_ORDINAL;
  if (!writePacked(writer, ordinals)) {
    nullNumber = Math.min(extentOf(ordinals).min, INT_MAX) - 1;
    writeWithNullAs(writer, ordinals, nullNumber);
  }
  writer.float64(nullNumber);
}

/** False, and nothing is written, if listing the block's codes would not pay. */
export function writeListed(writer: ByteWriter, { ordinals, dictionary }: DimensionColumn): boolean {
  if (!dictionary || dictionary.length <= 2 ** (2 * LIST_SAVING_BITS_MIN)) return false;
  const { min, max, hasNull } = extentOf(ordinals);
  const bits = bitsFor(max - min);
  if (hasNull || bits <= LIST_SAVING_BITS_MIN) return false;
  const pays = (codes: number): boolean =>
    codes <= LISTED_MAX && bitsFor(codes - 1) + (codes * bits) / ordinals.length <= bits - LIST_SAVING_BITS_MIN;
  const listed = renumberUsed(ordinals, dictionary.length, pays);
  if (!listed) return false;
  writer.uint8(LISTED);
  writer.uint32(listed.used.length);
  writePacked(writer, Float64Array.from(listed.used));
  writePacked(writer, listed.positions);
  writer.float64(NULL_ORDINAL);
  return true;
}

export function writeDimension(writer: ByteWriter, column: DimensionColumn, type: DimensionType): void {
  if (usesDictionary(type)) writeWithDictionary(writer, column);
  else writePlain(writer, column);
}

/** Also gives whether some other number is not a position in a dictionary of that size. */
function markNulls(ordinals: Float64Array, nullNumber: number, size: number): boolean {
  let hasUnknown = false;
  for (let row = 0; row < ordinals.length; row++) {
    const number = ordinals[row];
    if (number === nullNumber) ordinals[row] = NULL_ORDINAL;
    else if (!(number >>> 0 === number && number < size)) hasUnknown = true;
  }
  return hasUnknown;
}

function readList(reader: ByteReader, rows: number): Int32Array {
  const length = reader.uint32();
  reader.check(length > 0 && length <= Math.min(rows, LISTED_MAX));
  return Int32Array.from(new PackedColumn(reader, length).toArray());
}

// Two functions, since V8 compiles a loop well only if it meets one kind of array. No code is -1, so a position that
// the list lacks is found out where codes are used.
function lookUpCodes(positions: Int32Array, length: number, listed: Int32Array): void {
  for (let entry = 0; entry < length; entry++) positions[entry] = listed[positions[entry]] ?? -1;
}

function lookUpOrdinals(positions: Float64Array, length: number, listed: Int32Array): void {
  for (let entry = 0; entry < length; entry++) positions[entry] = listed[positions[entry] | 0] ?? -1;
}

/** Reads ordinals: the values themselves, or their positions in a dictionary. */
export class DimensionReader {
  /** Positions in `#listed`, if there is one. A column that its block is sorted by has none. */
  readonly numbers: PackedColumn;
  readonly #listed: Int32Array | undefined;
  readonly #encodedDictionary: Buffer | undefined;
  readonly #nullNumber: number;
  #dictionary: ValueList | undefined;

  constructor(reader: ByteReader, length: number, type: DimensionType) {
    this.#encodedDictionary = usesDictionary(type) ? reader.sized() : undefined;
    const first = reader.uint8();
    this.#listed = first === LISTED ? readList(reader, length) : undefined;
    this.numbers = new PackedColumn(reader, length, this.#listed ? reader.uint8() : first);
    this.#nullNumber = this.#encodedDictionary ? NULL_POSITION : reader.float64();
  }

  /** The block's own, if it has one. */
  get dictionary(): ValueList | undefined {
    this.#dictionary ??= this.#encodedDictionary && ValueList.fromKey(this.#encodedDictionary);
    return this.#dictionary;
  }

  /** False only if no row is null. */
  get mayHaveNull(): boolean {
    return !this.numbers.liesWithin(this.#nullNumber + 1, Infinity);
  }

  /** Whether the header alone shows that every ordinal is in [from, to), and none is null. */
  liesWithin(from: number, to: number): boolean {
    const listed = this.#listed;
    if (listed) return listed[0] >= from && listed[listed.length - 1] < to;
    return !this.mayHaveNull && this.numbers.liesWithin(from, to);
  }

  /** The memory that it takes beyond its block's bytes. */
  get listBytes(): number {
    return this.#listed ? 200 + this.#listed.byteLength : 0;
  }

  /** `read` for a column of a dictionary's codes, without nulls. */
  readCodes(vector: RowVector, codes: Int32Array): void {
    this.numbers.read(vector, codes);
    if (this.#listed) lookUpCodes(codes, vector.length, this.#listed);
  }

  ordinalAt(row: number): number | null {
    const number = this.numbers.at(row);
    if (this.#listed) return this.#listed[number];
    return number === this.#nullNumber ? null : number;
  }

  /** The first row in [low, high) whose ordinal is at least `ordinal`, or `high`. That row range must be sorted. */
  lowerBound(ordinal: Value, low: number, high: number): number {
    // A filter's edge may be a bigint, which lies beyond every Int however it is rounded.
    return ordinal === null ? low : this.numbers.lowerBound(Math.max(Number(ordinal), this.#nullNumber + 1), low, high);
  }

  /** Writes the ordinal of each entry's first row to `ordinals`. */
  read(vector: RowVector, ordinals: Float64Array): void {
    this.numbers.read(vector, ordinals);
    if (this.#listed) lookUpOrdinals(ordinals, vector.length, this.#listed);
    const nullNumber = this.#nullNumber;
    if (nullNumber === NULL_ORDINAL) return;
    for (let entry = 0; entry < vector.length; entry++)
      if (ordinals[entry] === nullNumber) ordinals[entry] = NULL_ORDINAL;
  }

  /** The given rows, or all. */
  decode(rows?: Uint32Array, dictionary = this.dictionary): DimensionColumn {
    const ordinals = rows ? this.numbers.pick(rows) : this.numbers.toArray();
    if (this.#listed) lookUpOrdinals(ordinals, ordinals.length, this.#listed);
    if (this.#nullNumber !== NULL_ORDINAL || dictionary) {
      const hasUnknown = markNulls(ordinals, this.#nullNumber, dictionary?.length ?? 0);
      if (dictionary && hasUnknown) throw unknownOrdinal();
    }
    return { ordinals, dictionary };
  }
}

export function unknownOrdinal(): Error {
  return corrupted('a block names a value that it does not hold');
}
