// Integers as bit-packed distances above a straight line, so that any one is read without decoding the rest:
//
//   value(i) = base + floor(slope * i) + residual(i)
//   column   = bits: u8 | base: f64 | slope: f64 | low 25 bits of each residual | their higher bits, if any
//
// Sorted times and running totals lie close to a line. A constant, or a running total of ones, takes no bits at all.
import { invariant } from '../model/errors.js';
import type { ByteReader, ByteWriter } from './bytes.js';

/** The most that one unaligned four-byte read is sure to hold. */
const PLANE_BITS = 25;
const PLANE_END = 2 ** PLANE_BITS;
/** Integers smaller than this in size always fit. */
export const PACKED_END = 2 ** (2 * PLANE_BITS - 1);

export function bitsFor(max: number): number {
  return max < 2 ** 32 ? 32 - Math.clz32(max) : 64 - Math.clz32(max / 2 ** 32);
}

function writePlane(
  writer: ByteWriter,
  numbers: Float64Array,
  base: number,
  slope: number,
  scale: number,
  bits: number,
): void {
  const view = writer.reserve(Math.ceil((numbers.length * bits) / 8) + 4);
  const mask = (1 << bits) - 1;
  let offset = writer.length;
  let word = 0;
  let used = 0;
  for (let index = 0; index < numbers.length; index++) {
    const residual = ((numbers[index] - base - Math.floor(slope * index)) * scale) & mask;
    word |= residual << used;
    used += bits;
    if (used >= 32) {
      view.setInt32(offset, word, true);
      offset += 4;
      used -= 32;
      word = residual >>> (bits - used);
    }
  }
  view.setInt32(offset, word, true);
  writer.length = offset + Math.ceil(used / 8);
}

export function writePacked(writer: ByteWriter, numbers: Float64Array): void {
  const last = numbers.length - 1;
  const trend = last > 0 ? (numbers[last] - numbers[0]) / last : 0;
  let min = last < 0 ? 0 : numbers[0];
  let max = min;
  let minOffTrend = min;
  let maxOffTrend = min;
  for (let index = 1; index <= last; index++) {
    const number = numbers[index];
    const offTrend = number - Math.floor(trend * index);
    if (number < min) min = number;
    if (number > max) max = number;
    if (offTrend < minOffTrend) minOffTrend = offTrend;
    if (offTrend > maxOffTrend) maxOffTrend = offTrend;
  }
  invariant(min > -PACKED_END && max < PACKED_END, 'packed integers fit in 50 bits');
  const followsTrend = bitsFor(maxOffTrend - minOffTrend) < bitsFor(max - min);
  const [base, slope, spread] = followsTrend ? [minOffTrend, trend, maxOffTrend - minOffTrend] : [min, 0, max - min];
  const bits = bitsFor(spread);
  writer.uint8(bits);
  writer.float64(base);
  writer.float64(slope);
  if (bits > 0) writePlane(writer, numbers, base, slope, 1, Math.min(bits, PLANE_BITS));
  if (bits > PLANE_BITS) writePlane(writer, numbers, base, slope, 1 / PLANE_END, bits - PLANE_BITS);
}

export class PackedColumn {
  readonly #view: DataView;
  readonly #length: number;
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
    this.#length = length;
    this.#base = reader.float64();
    this.#slope = reader.float64();
    this.#lowBits = Math.min(bits, PLANE_BITS);
    this.#highBits = bits - this.#lowBits;
    this.#lowStart = reader.skip(Math.ceil((length * this.#lowBits) / 8));
    this.#highStart = reader.skip(Math.ceil((length * this.#highBits) / 8));
  }

  at(index: number): number {
    const low = this.#base + Math.floor(this.#slope * index) + this.#read(this.#lowStart, this.#lowBits, index);
    return this.#highBits === 0 ? low : low + PLANE_END * this.#read(this.#highStart, this.#highBits, index);
  }

  /** The first index in [low, high) whose value is at least `target`, or `high`. That stretch must be sorted. */
  lowerBound(target: number, low: number, high: number): number {
    // Ranges mostly cover a stretch to one of its ends, so look there first.
    if (low >= high || this.at(low) >= target) return low;
    if (this.at(high - 1) < target) return high;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.at(middle) < target) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The end of the values that equal the one at `start`. It gallops, so a short streak costs little. */
  streakEnd(start: number, high: number): number {
    const value = this.at(start);
    let reach = 1;
    while (start + reach < high && this.at(start + reach) === value) reach *= 4;
    return this.lowerBound(value + 1, start + (reach >>> 2) + 1, Math.min(start + reach, high));
  }

  toArray(): Float64Array {
    const numbers = new Float64Array(this.#length);
    for (let index = 0; index < numbers.length; index++) numbers[index] = this.at(index);
    return numbers;
  }

  #read(start: number, bits: number, index: number): number {
    const bit = index * bits;
    return (this.#view.getInt32(start + (bit >>> 3), true) >>> (bit & 7)) & ((1 << bits) - 1);
  }
}

/** Writes the totals before each of `numbers`, and after the last. */
export function writeRunningTotals(writer: ByteWriter, numbers: Float64Array): void {
  const totals = workspace(numbers.length + 1);
  totals[0] = 0;
  for (let index = 0; index < numbers.length; index++) totals[index + 1] = totals[index] + numbers[index];
  writePacked(writer, totals);
}

/** Undoes `writeRunningTotals`. */
export function differences(totals: PackedColumn): Float64Array {
  const numbers = totals.toArray();
  for (let index = 1; index < numbers.length; index++) numbers[index - 1] = numbers[index] - numbers[index - 1];
  return numbers.subarray(0, -1);
}

const sharedWorkspace = new Float64Array(8192);

/** An array with any contents, good until the next call. Allocating one for each small block would dominate. */
export function workspace(length: number): Float64Array {
  return length <= sharedWorkspace.length ? sharedWorkspace.subarray(0, length) : new Float64Array(length);
}
