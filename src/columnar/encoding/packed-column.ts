// Reads integers stored as bit-packed distances above a straight line, so any one is read without decoding the rest:
//
//   value(i) = base + floor(slope * i) + residual(i)
//   column   = line | low 25 bits of each residual | their higher bits, if any
//   line     = bits: u8 | base: f64 | slope: f64,   or if flat,  64 + bits: u8 | base: i32,   or for 0, 1, 2...,  128: u8
//
// Sorted times and running totals lie close to a line. A constant, or a running total of ones, takes no bits at all.
import { allocate } from '../arena.js';
import {
  fitsKernels,
  lowBitsOf,
  PLANE_BITS,
  type Planes,
  pick,
  planeBytes,
  sumRanges,
  unpack,
} from '../kernels/packing.js';
import { ones } from '../ones.js';
import type { RowVector } from '../row-vector.js';
import type { ByteReader } from './bytes.js';

const PLANE_END = 2 ** PLANE_BITS;
export const FLAT_LINE = 64;
export const COUNTING_LINE = 128;
/** Fewer rows than this are read one by one, which is faster than setting up a loop in WebAssembly. */
const KERNEL_ROWS_MIN = 32;

export class PackedColumn implements Planes {
  readonly length: number;
  readonly base: number;
  readonly slope: number;
  readonly bits: number;
  readonly bytes: Uint8Array;
  readonly lowStart: number;
  readonly highStart: number;
  readonly #view: DataView;
  readonly #lowBits: number;
  readonly #highBits: number;

  constructor(reader: ByteReader, length: number, first = reader.uint8()) {
    this.bits = first % FLAT_LINE;
    const form = first - this.bits;
    reader.check(this.bits <= 2 * PLANE_BITS && first <= COUNTING_LINE);
    this.#view = reader.view;
    this.bytes = reader.bytes;
    this.length = length;
    this.base = form === COUNTING_LINE ? 0 : form === FLAT_LINE ? reader.uint32() | 0 : reader.float64();
    this.slope = form === COUNTING_LINE ? 1 : form === FLAT_LINE ? 0 : reader.float64();
    this.#lowBits = lowBitsOf(this);
    this.#highBits = this.bits - this.#lowBits;
    this.lowStart = reader.skip(planeBytes(length, this.#lowBits));
    this.highStart = reader.skip(planeBytes(length, this.#highBits));
  }

  at(index: number): number {
    const onLine = this.base + Math.floor(this.slope * index);
    if (this.#lowBits === 0) return onLine;
    const low = onLine + this.#read(this.lowStart, this.#lowBits, index);
    return this.#highBits === 0 ? low : low + PLANE_END * this.#read(this.highStart, this.#highBits, index);
  }

  /**
   * The first index in [low, high) whose value is at least `target`, or `high`. That range must be sorted.
   * Each probe of a large store is a miss in the processor's cache, so the line is used to make few, close together.
   */
  lowerBound(target: number, low: number, high: number): number {
    if (low >= high) return low;
    const spread = (1 << this.#lowBits) * (1 << this.#highBits) - 1;
    const above = target - this.base;
    if (above <= 0) return low;
    if (this.slope > 0) {
      // Before `first` even the largest residual falls short, and from `last` on none can.
      const first = Math.floor((above - spread) / this.slope) - 1;
      const last = Math.ceil(above / this.slope) + 1;
      if (first >= high) return high;
      if (last <= low) return low;
      if (first > low) low = first | 0;
      if (last < high) high = last | 0;
    } else if (above > spread) {
      return high;
    }
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.at(middle) < target) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** `lowerBound` for a target that is likely to be near `low`. Without a line to go by, it gallops from there. */
  lowerBoundNear(target: number, low: number, high: number): number {
    if (this.slope > 0) return this.lowerBound(target, low, high);
    for (let reach = 0; low < high; reach = 4 * reach + 3) {
      const probe = Math.min(low + reach, (low + high) >>> 1);
      if (this.at(probe) < target) low = probe + 1;
      else high = probe;
      reach = Math.min(reach, high - low);
    }
    return low;
  }

  /** Whether each value is one more than the one before. */
  get countsOnes(): boolean {
    return this.#lowBits === 0 && this.slope === 1;
  }

  pick(indexes: Uint32Array): Float64Array {
    const numbers = new Float64Array(indexes.length);
    for (let picked = 0; picked < indexes.length; picked++) numbers[picked] = this.at(indexes[picked]);
    return numbers;
  }

  toArray(): Float64Array {
    const numbers = allocate(Float64Array, this.length);
    unpack(this, 0, this.length, numbers);
    return numbers;
  }

  /** Writes the number at each entry's first row to `numbers`. */
  read(vector: RowVector, numbers: Float64Array | Int32Array): void {
    const { starts, length } = vector;
    if (length >= KERNEL_ROWS_MIN && vector.isDense) unpack(this, starts[0], length, numbers);
    else if (length >= KERNEL_ROWS_MIN && fitsKernels(vector)) pick(this, vector, numbers);
    else for (let entry = 0; entry < length; entry++) numbers[entry] = this.at(starts[entry]);
  }

  /** Whether the header alone shows that every number is in [from, to). */
  liesWithin(from: number, to: number): boolean {
    const spread = 2 ** this.bits - 1;
    return this.base >= from && this.base + this.slope * this.length + spread < to;
  }

  /** For running totals: writes each entry's total to `numbers`, which needs room for one more. */
  readDifferences(vector: RowVector, numbers: Float64Array): void {
    const { starts, ends, length, areRows } = vector;
    if (areRows && this.countsOnes) {
      numbers.fill(1, 0, length);
    } else if (vector.isDense) {
      unpack(this, starts[0], length + 1, numbers);
      for (let entry = 0; entry < length; entry++) numbers[entry] = numbers[entry + 1] - numbers[entry];
    } else {
      for (let entry = 0; entry < length; entry++)
        numbers[entry] = this.at(areRows ? starts[entry] + 1 : ends[entry]) - this.at(starts[entry]);
    }
  }

  /** Writes the sum of each entry's numbers to `sums`. */
  readSums(vector: RowVector, sums: Float64Array): void {
    const { starts, ends, length } = vector;
    if (vector.areRows) this.read(vector, sums);
    else if (ends[length - 1] - starts[0] >= KERNEL_ROWS_MIN && fitsKernels(vector)) sumRanges(this, vector, sums);
    else for (let entry = 0; entry < length; entry++) sums[entry] = this.#sumIn(starts[entry], ends[entry]);
  }

  #sumIn(start: number, end: number): number {
    let sum = 0;
    for (let index = start; index < end; index++) sum += this.at(index);
    return sum;
  }

  #read(start: number, bits: number, index: number): number {
    const bit = index * bits;
    return (this.#view.getInt32(start + (bit >>> 3), true) >>> (bit & 7)) & ((1 << bits) - 1);
  }
}

/** Undoes `writeRunningTotals`. */
export function differences(totals: PackedColumn): Float64Array {
  if (totals.countsOnes) return ones(totals.length - 1);
  const numbers = totals.toArray();
  for (let index = 1; index < numbers.length; index++) numbers[index - 1] = numbers[index] - numbers[index - 1];
  return numbers.subarray(0, -1);
}
