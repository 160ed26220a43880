// A measure in a block:
//
//   measure  = summarised: u8 | packed running totals of `present` | sums | if summarised: [residues] | mins | maxes
//   integers = 0: u8 | packed column,  or, if any is too large,  1: u8 | size: u32 | decimal text, joined by commas
//   floats   = f64 each
//
// Integer sums are running totals. Float sums are not, as a difference would be disturbed by the values before it.
// A block is summarised if any row has several values; if none has, each min and max is the row's sum.
import type { MeasureType } from '../model/dataset.js';
import { addExact, type Exact, narrow, subtractExact } from '../model/exact.js';
import { type Amounts, type MeasureColumn, withAmount } from '../model/rows.js';
import type { ByteReader, ByteWriter } from './bytes.js';
import { differences, PACKED_END, PackedColumn, workspace, writePacked, writeRunningTotals } from './packed-column.js';

interface Numbers {
  at(index: number): Exact | undefined;
}

const PACKED = 0;
const WIDE = 1;

function writeIntegers(writer: ByteWriter, amounts: Amounts): void {
  let fits = true;
  for (let index = 0; index < amounts.length && fits; index++) {
    fits = amounts[index] > -PACKED_END && amounts[index] < PACKED_END;
  }
  writer.uint8(fits ? PACKED : WIDE);
  if (fits) writePacked(writer, Array.isArray(amounts) ? Float64Array.from(amounts as number[]) : amounts);
  else writer.sized(Buffer.from(amounts.join(',')));
}

function readIntegers(reader: ByteReader, length: number): Numbers {
  if (reader.uint8() === PACKED) return new PackedColumn(reader, length);
  const texts = reader.sized().toString('latin1').split(',');
  reader.check(texts.length === length && texts.every((text) => /^-?\d+$/.test(text)));
  return texts.map((text) => narrow(BigInt(text)));
}

function writeFloats(writer: ByteWriter, amounts: Amounts): void {
  for (let index = 0; index < amounts.length; index++) writer.float64(amounts[index] as number);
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

function runningSums(sums: Amounts): Amounts {
  let totals: Amounts = workspace(sums.length + 1);
  totals[0] = 0;
  for (let row = 0; row < sums.length; row++) totals = withAmount(totals, row + 1, addExact(totals[row], sums[row]));
  return totals;
}

export function writeMeasure(writer: ByteWriter, column: MeasureColumn, type: MeasureType): void {
  const isSummarised = column.mins !== column.sums && column.present.some((present) => present > 1);
  writer.uint8(Number(isSummarised));
  writeRunningTotals(writer, column.present);
  const write = type === 'Float' ? writeFloats : writeIntegers;
  write(writer, type === 'Float' ? column.sums : runningSums(column.sums));
  if (!isSummarised) return;
  if (column.residues) writeFloats(writer, column.residues);
  write(writer, column.mins);
  write(writer, column.maxes);
}

export class MeasureReader {
  readonly isFloat: boolean;
  /** An estimate of the memory that integers too large to pack take. */
  readonly wideBytes: number;
  readonly #length: number;
  readonly #present: PackedColumn;
  readonly #sums: Numbers;
  readonly #residues: FloatColumn | undefined;
  readonly #mins: Numbers | undefined;
  readonly #maxes: Numbers | undefined;

  constructor(reader: ByteReader, length: number, type: MeasureType) {
    const isSummarised = reader.uint8() === 1;
    this.isFloat = type === 'Float';
    const read = (count: number): Numbers =>
      this.isFloat ? new FloatColumn(reader, count) : readIntegers(reader, count);
    this.#length = length;
    this.#present = new PackedColumn(reader, length + 1);
    this.#sums = read(this.isFloat ? length : length + 1);
    this.#residues = isSummarised && this.isFloat ? new FloatColumn(reader, length) : undefined;
    this.#mins = isSummarised ? read(length) : undefined;
    this.#maxes = isSummarised ? read(length) : undefined;
    this.wideBytes = 40 * length * [this.#sums, this.#mins, this.#maxes].filter(Array.isArray).length;
  }

  /** How many events of the rows in [start, end) have a value. */
  presentIn(start: number, end: number): number {
    return this.#present.at(end) - this.#present.at(start);
  }

  /** Not for a Float. */
  exactSumIn(start: number, end: number): Exact {
    return subtractExact(this.#sums.at(end) as Exact, this.#sums.at(start) as Exact);
  }

  sumAt(row: number): Exact {
    return this.isFloat ? (this.#sums.at(row) as number) : this.exactSumIn(row, row + 1);
  }

  residueAt(row: number): number {
    return this.#residues?.at(row) ?? 0;
  }

  minAt(row: number): Exact {
    return this.#mins?.at(row) ?? this.sumAt(row);
  }

  maxAt(row: number): Exact {
    return this.#maxes?.at(row) ?? this.sumAt(row);
  }

  decode(): MeasureColumn {
    const sums = this.#collect((row) => this.sumAt(row));
    return {
      present: differences(this.#present),
      sums,
      residues: this.isFloat ? (this.#collect((row) => this.residueAt(row)) as Float64Array) : undefined,
      mins: this.#mins ? this.#collect((row) => this.minAt(row)) : sums,
      maxes: this.#maxes ? this.#collect((row) => this.maxAt(row)) : sums,
    };
  }

  #collect(amountAt: (row: number) => Exact): Amounts {
    let amounts: Amounts = new Float64Array(this.#length);
    for (let row = 0; row < this.#length; row++) amounts = withAmount(amounts, row, amountAt(row));
    return amounts;
  }
}
