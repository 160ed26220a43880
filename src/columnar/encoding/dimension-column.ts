// Writes and reads a block's dimension columns.
// Null is stored as one less than the least other number, so it sorts first:
//
//   plain                = packed numbers | null's number, or -Infinity if there is no null: f64
//   with its dictionary  = size: u32 | the block's sorted values, as one key | packed positions in them, -1 for null
//
// Int and Boolean are plain. Other types bring their dictionary along in log records and scratch files. In a table they
// are plain too, since there the dictionary is stored once for many blocks: see `dictionary-pages.ts`.

import { type DimensionType, INT_MAX } from '../../model/values/values.js';
import { corrupted } from '../../util/errors.js';
import { bytesOf } from '../byte-strings.js';
import { withUsedValues } from '../recode.js';
import type { RowVector } from '../row-vector.js';
import { type DimensionColumn, extentOf, NULL_ORDINAL, usesDictionary } from '../rows.js';
import { ValueList } from '../value-list.js';
import type { ByteReader, ByteWriter } from './bytes.js';
import { PackedColumn } from './packed-column.js';
import { workspace, writePacked } from './packed-writer.js';

const NULL_POSITION = -1;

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

/** Reads ordinals: the values themselves, or their positions in a dictionary. */
export class DimensionReader {
  readonly numbers: PackedColumn;
  readonly #encodedDictionary: Buffer | undefined;
  readonly #nullNumber: number;
  #dictionary: ValueList | undefined;

  constructor(reader: ByteReader, length: number, type: DimensionType) {
    this.#encodedDictionary = usesDictionary(type) ? reader.sized() : undefined;
    this.numbers = new PackedColumn(reader, length);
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

  ordinalAt(row: number): number | null {
    const number = this.numbers.at(row);
    return number === this.#nullNumber ? null : number;
  }

  /** The first row in [low, high) whose ordinal is at least `ordinal`, or `high`. That row range must be sorted. */
  lowerBound(ordinal: number | null, low: number, high: number): number {
    return ordinal === null ? low : this.numbers.lowerBound(Math.max(ordinal, this.#nullNumber + 1), low, high);
  }

  /** Writes the ordinal of each entry's first row to `ordinals`. */
  read(vector: RowVector, ordinals: Float64Array): void {
    this.numbers.read(vector, ordinals);
    const nullNumber = this.#nullNumber;
    if (nullNumber === NULL_ORDINAL) return;
    for (let entry = 0; entry < vector.length; entry++)
      if (ordinals[entry] === nullNumber) ordinals[entry] = NULL_ORDINAL;
  }

  /** The given rows, or all. */
  decode(rows?: Uint32Array, dictionary = this.dictionary): DimensionColumn {
    const ordinals = rows ? this.numbers.pick(rows) : this.numbers.toArray();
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
