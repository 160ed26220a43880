// Reads a block's measure columns:
//
//   measure  = packed running totals of `present` | sums | n: u32 | if n > 0: packed rows | [residues] | mins | maxes
//   sums     = for a Float, floats;  if n = 0 and they are small, 2: u8 | packed values;  else running totals, as integers
//   integers = 0: u8 | packed column,  or, if any is too large,  1: u8 | size: u32 | decimal text, joined by commas
//   floats   = f64 each
//
// Only the n rows that have several values are listed with a min and a max. For any other, both are its sum.
// Floats have no running totals, as a difference would be disturbed by the values before it.
import type { MeasureType } from '../../model/schema/dataset.js';
import { type Exact, subtractExact, toExact } from '../../util/exact.js';
import type { RowVector } from '../row-vector.js';
import { type Amounts, type MeasureColumn, withAmount } from '../rows.js';
import type { ByteReader } from './bytes.js';
import { differences, PackedColumn } from './packed-column.js';

interface Numbers {
  at(index: number): Exact | undefined;
}

export const PACKED = 0;
export const WIDE = 1;
export const PACKED_VALUES = 2;

function readIntegers(reader: ByteReader, length: number, tag = reader.uint8()): Numbers {
  if (tag === PACKED) return new PackedColumn(reader, length);
  const texts = reader.sized().toString('latin1').split(',');
  reader.check(texts.length === length && texts.every((text) => /^-?\d+$/.test(text)));
  return texts.map((text) => toExact(BigInt(text)));
}

class FloatColumn implements Numbers {
  readonly #view: DataView;
  readonly #start: number;

  constructor(reader: ByteReader, length: number) {
    this.#view = reader.view;
    this.#start = reader.skip(8 * length);
  }

  at(index: number): number {
    return this.#view.getFloat64(this.#start + 8 * index, true);
  }
}

/** The rows that have several values, with an entry in each list for each of them. */
interface MergedRows {
  readonly rows: PackedColumn;
  readonly residues: Numbers | undefined;
  readonly mins: Numbers;
  readonly maxes: Numbers;
}

export class MeasureReader {
  /** An estimate of the memory that integers too large to pack take. */
  readonly wideBytes: number;
  /** Running totals of how many events have a value. */
  readonly present: PackedColumn;
  readonly #isFloat: boolean;
  readonly #hasRunningSums: boolean;
  readonly #sums: Numbers;
  readonly #merged: MergedRows | undefined;

  constructor(reader: ByteReader, length: number, type: MeasureType) {
    this.#isFloat = type === 'Float';
    const read = (count: number): Numbers =>
      this.#isFloat ? new FloatColumn(reader, count) : readIntegers(reader, count);
    this.present = new PackedColumn(reader, length + 1);
    const tag = this.#isFloat ? undefined : reader.uint8();
    this.#hasRunningSums = tag !== undefined && tag !== PACKED_VALUES;
    if (this.#hasRunningSums) this.#sums = readIntegers(reader, length + 1, tag);
    else this.#sums = this.#isFloat ? read(length) : new PackedColumn(reader, length);
    const count = reader.uint32();
    reader.check(count <= length);
    this.#merged =
      count === 0
        ? undefined
        : {
            rows: new PackedColumn(reader, count),
            residues: this.#isFloat ? read(count) : undefined,
            mins: read(count),
            maxes: read(count),
          };
    const wide = [this.#sums, this.#merged?.mins, this.#merged?.maxes].filter(Array.isArray);
    this.wideBytes = wide.reduce((bytes, amounts) => bytes + 40 * (amounts as Exact[]).length, 0);
  }

  /** Whether each row has exactly one value. */
  get hasOneValueEach(): boolean {
    return this.present.countsOnes;
  }

  /** Writes each entry's sum to `sums`. False, and nothing is written, for floats and for integers too large to pack. */
  readSums(vector: RowVector, sums: Float64Array): boolean {
    if (!(this.#sums instanceof PackedColumn)) return false;
    if (this.#hasRunningSums) this.#sums.readDifferences(vector, sums);
    else this.#sums.readSums(vector, sums);
    return true;
  }

  /** For a block of which `readSums` gives false. Not for a Float. */
  wideSumIn(start: number, end: number): Exact {
    return subtractExact(this.#sums.at(end) as Exact, this.#sums.at(start) as Exact);
  }

  sumAt(row: number): Exact {
    return this.#hasRunningSums ? this.wideSumIn(row, row + 1) : (this.#sums.at(row) as number);
  }

  /** For a Float: what rounding dropped from the sums of these rows. */
  residueIn(start: number, end: number): number {
    if (!this.#merged?.residues) return 0;
    const { rows, residues } = this.#merged;
    let residue = 0;
    for (let entry = rows.lowerBound(start, 0, rows.length); entry < rows.length && rows.at(entry) < end; entry++) {
      residue += residues.at(entry) as number;
    }
    return residue;
  }

  /** The least or greatest of `known` and the values of these rows. Null stands for none. */
  extremeIn(start: number, end: number, isMin: boolean, known: Exact | null): Exact | null {
    const extremes = isMin ? this.#merged?.mins : this.#merged?.maxes;
    let entry = this.#merged?.rows.lowerBound(start, 0, this.#merged.rows.length) ?? 0;
    let extreme = known;
    for (let row = start; row < end; row++) {
      const present = this.hasOneValueEach ? 1 : this.present.at(row + 1) - this.present.at(row);
      if (present === 0) continue;
      const amount = present === 1 ? this.sumAt(row) : (extremes?.at(entry++) as Exact);
      if (extreme === null || (isMin ? amount < extreme : amount > extreme)) extreme = amount;
    }
    return extreme;
  }

  decode(): MeasureColumn {
    const present = differences(this.present);
    const sums = this.#decodeSums(present.length);
    const zeros = this.#isFloat ? new Float64Array(present.length) : undefined;
    const merged = this.#merged;
    if (!merged) return { present, sums, residues: zeros, mins: sums, maxes: sums };
    const patch = (amounts: Amounts, entries: Numbers): Amounts => {
      let patched = amounts;
      for (let entry = 0; entry < merged.rows.length; entry++)
        patched = withAmount(patched, merged.rows.at(entry), entries.at(entry) as Exact);
      return patched;
    };
    return {
      present,
      sums,
      residues: zeros && (patch(zeros, merged.residues as Numbers) as Float64Array),
      mins: patch(sums.slice(), merged.mins),
      maxes: patch(sums.slice(), merged.maxes),
    };
  }

  #decodeSums(length: number): Amounts {
    if (this.#sums instanceof PackedColumn)
      return this.#hasRunningSums ? differences(this.#sums) : this.#sums.toArray();
    let sums: Amounts = new Float64Array(length);
    for (let row = 0; row < length; row++) sums = withAmount(sums, row, this.sumAt(row));
    return sums;
  }
}
