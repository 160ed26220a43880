// Writes and reads a block's dimension columns.
// Null is stored as one less than the least other number, so it sorts first:
//
//   Int, Boolean      packed values | null's number, or -Infinity if there is no null: f64
//   Long, String, ID  size: u32 | the block's sorted values, as one key | packed positions in them, -1 for null

import { decodeKey, encodeKey } from '../../model/values/key-codec.js';
import { compareValues, type DimensionType, INT_MAX, type Value } from '../../model/values/values.js';
import { corrupted } from '../../util/errors.js';
import { partitionPoint } from '../../util/lists.js';
import { type DimensionColumn, extentOf, NULL_ORDINAL, usesDictionary } from '../rows.js';
import type { ByteReader, ByteWriter } from './bytes.js';
import { PackedColumn } from './packed-column.js';
import { workspace, writePacked } from './packed-writer.js';

const NULL_POSITION = -1;
/** For each ordinal of a batch's dictionary, its position in the block's plus one. All zero between calls. */
let positionsPlusOne = new Int32Array(0);

function writeWithDictionary(writer: ByteWriter, { ordinals, dictionary = [] }: DimensionColumn): void {
  if (positionsPlusOne.length < dictionary.length) positionsPlusOne = new Int32Array(dictionary.length);
  const seen: number[] = [];
  for (let row = 0; row < ordinals.length; row++) {
    const ordinal = ordinals[row];
    if (ordinal !== NULL_ORDINAL && positionsPlusOne[ordinal] === 0) positionsPlusOne[ordinal] = seen.push(ordinal);
  }
  const used = Uint32Array.from(seen).sort();
  const values: Value[] = [];
  for (const ordinal of used) positionsPlusOne[ordinal] = values.push(dictionary[ordinal]);
  const positions = workspace(ordinals.length);
  for (let row = 0; row < ordinals.length; row++) {
    positions[row] = ordinals[row] === NULL_ORDINAL ? NULL_POSITION : positionsPlusOne[ordinals[row]] - 1;
  }
  for (const ordinal of used) positionsPlusOne[ordinal] = 0;
  writer.sized(encodeKey(values));
  writePacked(writer, positions);
}

function writePlain(writer: ByteWriter, { ordinals }: DimensionColumn): void {
  let nullNumber = NULL_ORDINAL;
  if (!writePacked(writer, ordinals)) {
    nullNumber = Math.min(extentOf(ordinals).min, INT_MAX) - 1;
    const numbers = workspace(ordinals.length);
    for (let row = 0; row < ordinals.length; row++) numbers[row] = Math.max(ordinals[row], nullNumber);
    writePacked(writer, numbers);
  }
  writer.float64(nullNumber);
}

export function writeDimension(writer: ByteWriter, column: DimensionColumn, type: DimensionType): void {
  if (usesDictionary(type)) writeWithDictionary(writer, column);
  else writePlain(writer, column);
}

export class DimensionReader {
  readonly numbers: PackedColumn;
  /** An estimate of the memory that the decoded dictionary takes. */
  readonly dictionaryBytes: number;
  readonly #dictionary: readonly Value[] | undefined;
  readonly #nullNumber: number;

  constructor(reader: ByteReader, length: number, type: DimensionType) {
    const encoded = usesDictionary(type) ? reader.sized() : undefined;
    this.#dictionary = encoded && decodeKey(encoded);
    this.dictionaryBytes = (encoded?.length ?? 0) + 32 * (this.#dictionary?.length ?? 0);
    this.numbers = new PackedColumn(reader, length);
    this.#nullNumber = encoded ? NULL_POSITION : reader.float64();
  }

  valueAt(row: number): Value {
    const number = this.numbers.at(row);
    if (number === this.#nullNumber) return null;
    return this.#dictionary ? this.#dictionary[number] : number;
  }

  /** The first row in [low, high) whose value is at least `value`, or `high`. That row range must be sorted. */
  lowerBound(value: Value, low: number, high: number): number {
    if (value === null) return low;
    const dictionary = this.#dictionary;
    const target = dictionary
      ? partitionPoint(0, dictionary.length, (position) => compareValues(dictionary[position], value) < 0)
      : Math.max(value as number, this.#nullNumber + 1);
    return this.numbers.lowerBound(target, low, high);
  }

  /** The given rows, or all. */
  decode(rows?: Uint32Array): DimensionColumn {
    const ordinals = rows ? this.numbers.pick(rows) : this.numbers.toArray();
    const nullNumber = this.#nullNumber;
    const dictionary = this.#dictionary;
    if (nullNumber !== NULL_ORDINAL) {
      for (let row = 0; row < ordinals.length; row++) {
        const number = ordinals[row];
        if (number === nullNumber) ordinals[row] = NULL_ORDINAL;
        else if (dictionary && !(number >>> 0 === number && number < dictionary.length))
          throw corrupted('a block names a value that it does not hold');
      }
    }
    return { ordinals, dictionary };
  }
}
