// Reads integers stored as bit-packed distances above a straight line, so any one is read without decoding the rest:
//
//   value(i) = base + floor(slope * i) + residual(i)
//   column   = bits: u8 | base: f64 | slope: f64 | low 25 bits of each residual | their higher bits, if any
//
// Sorted times and running totals lie close to a line. A constant, or a running total of ones, takes no bits at all.
import { allocate } from '../arena.js';
import { ones } from '../ones.js';
import type { RowVector } from '../row-vector.js';
import type { ByteReader } from './bytes.js';

/** The most that one unaligned four-byte read is sure to hold. */
export const PLANE_BITS = 25;
export const PLANE_END = 2 ** PLANE_BITS;

function unpackPlane(
  view: DataView,
  offset: number,
  bits: number,
  first: number,
  count: number,
  base: number,
  numbers: Float64Array,
): void {
  const mask = (1 << bits) - 1;
  for (let index = 0, bit = (first * bits) | 0; index < count; index++, bit = (bit + bits) | 0)
    numbers[index] = base + ((view.getInt32(offset + (bit >>> 3), true) >>> (bit & 7)) & mask);
}

export class PackedColumn {
  readonly length: number;
  readonly #view: DataView;
  readonly #base: number;
  readonly #slope: number;
  readonly #lowBits: number;
  readonly #highBits: number;
  readonly #lowStart: number;
  readonly #highStart: number;

  constructor(reader: ByteReader, length: number) {
    const bits = reader.uint8();
    reader.check(bits <= 2 * PLANE_BITS);
    this.#view = reader.view;
    this.length = length;
    this.#base = reader.float64();
    this.#slope = reader.float64();
    this.#lowBits = Math.min(bits, PLANE_BITS);
    this.#highBits = bits - this.#lowBits;
    this.#lowStart = reader.skip(Math.ceil((length * this.#lowBits) / 8));
    this.#highStart = reader.skip(Math.ceil((length * this.#highBits) / 8));
  }

  at(index: number): number {
    const onLine = this.#base + Math.floor(this.#slope * index);
    if (this.#lowBits === 0) return onLine;
    const low = onLine + this.#read(this.#lowStart, this.#lowBits, index);
    return this.#highBits === 0 ? low : low + PLANE_END * this.#read(this.#highStart, this.#highBits, index);
  }

  /**
   * The first index in [low, high) whose value is at least `target`, or `high`. That range must be sorted.
   * Each probe of a large store is a miss in the processor's cache, so the line is used to make few, close together.
   */
  lowerBound(target: number, low: number, high: number): number {
    if (low >= high) return low;
    const spread = (1 << this.#lowBits) * (1 << this.#highBits) - 1;
    const above = target - this.#base;
    if (above <= 0) return low;
    if (this.#slope > 0) {
      // Before `first` even the largest residual falls short, and from `last` on none can.
      const first = Math.floor((above - spread) / this.#slope) - 1;
      const last = Math.ceil(above / this.#slope) + 1;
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
    if (this.#slope > 0) return this.lowerBound(target, low, high);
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
    return this.#lowBits === 0 && this.#slope === 1;
  }

  pick(indexes: Uint32Array): Float64Array {
    const numbers = new Float64Array(indexes.length);
    for (let picked = 0; picked < indexes.length; picked++) numbers[picked] = this.at(indexes[picked]);
    return numbers;
  }

  toArray(): Float64Array {
    const numbers = allocate(Float64Array, this.length);
    this.#unpack(0, this.length, numbers);
    return numbers;
  }

  /** Writes the number at each entry's first row to `numbers`. */
  read(vector: RowVector, numbers: Float64Array): void {
    const { starts, length } = vector;
    if (vector.isDense) this.#unpack(starts[0], length, numbers);
    else for (let entry = 0; entry < length; entry++) numbers[entry] = this.at(starts[entry]);
  }

  /** For running totals: writes each entry's total to `numbers`, which needs room for one more. */
  readDifferences(vector: RowVector, numbers: Float64Array): void {
    const { starts, ends, length, areRows } = vector;
    if (areRows && this.countsOnes) {
      numbers.fill(1, 0, length);
    } else if (vector.isDense) {
      this.#unpack(starts[0], length + 1, numbers);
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
    else for (let entry = 0; entry < length; entry++) sums[entry] = this.#sumIn(starts[entry], ends[entry]);
  }

  #sumIn(start: number, end: number): number {
    let sum = 0;
    if (this.#highBits > 0 || this.#slope !== 0) {
      for (let index = start; index < end; index++) sum += this.at(index);
      return sum;
    }
    const view = this.#view;
    const offset = this.#lowStart;
    const bits = this.#lowBits;
    const mask = (1 << bits) - 1;
    for (let bit = start * bits; bit < end * bits; bit += bits)
      sum += (view.getInt32(offset + (bit >>> 3), true) >>> (bit & 7)) & mask;
    return sum + (end - start) * this.#base;
  }

  #unpack(first: number, count: number, numbers: Float64Array): void {
    const base = this.#base;
    const slope = this.#slope;
    unpackPlane(this.#view, this.#lowStart, this.#lowBits, first, count, base, numbers);
    if (slope !== 0) for (let index = 0; index < count; index++) numbers[index] += Math.floor(slope * (first + index));
    if (this.#highBits === 0) return;
    for (let index = 0; index < count; index++)
      numbers[index] += PLANE_END * this.#read(this.#highStart, this.#highBits, first + index);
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
