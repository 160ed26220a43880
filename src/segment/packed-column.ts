// Integers as bit-packed distances above a straight line, so that any one is read without decoding the rest:
//
//   value(i) = base + floor(slope * i) + residual(i)
//   column   = bits: u8 | base: f64 | slope: f64 | low 25 bits of each residual | their higher bits, if any
//
// Sorted times and running totals lie close to a line. A constant, or a running total of ones, takes no bits at all.
import { allocate } from '../model/arena.js';
import { invariant } from '../model/errors.js';
import { type Amounts, extentOf } from '../model/rows.js';
import type { ByteReader, ByteWriter } from './bytes.js';

/** The most that one unaligned four-byte read is sure to hold. */
const PLANE_BITS = 25;
const PLANE_END = 2 ** PLANE_BITS;
/** Integers smaller than this in size always fit. */
export const PACKED_END = 2 ** (2 * PLANE_BITS - 1);

const SLOPE_PROBES = 8;

interface Line {
  readonly base: number;
  readonly slope: number;
  readonly bits: number;
}

export function isPackable(amounts: Amounts): amounts is Float64Array {
  if (Array.isArray(amounts)) return false;
  const { min, max } = extentOf(amounts);
  return min > -PACKED_END && max < PACKED_END;
}

export function bitsFor(max: number): number {
  return max < 2 ** 32 ? 32 - Math.clz32(max) : 64 - Math.clz32(max / 2 ** 32);
}

/** The low 32 bits of the distances that `fitLine` found. */
let distances = new Int32Array(0);

/** The lowest line of this slope that no number lies under, and the bits that the distances above it need. */
function fitLine(numbers: Float64Array, slope: number): Line {
  if (distances.length < numbers.length) distances = new Int32Array(numbers.length);
  const found = distances;
  let min = numbers.length > 0 ? numbers[0] : 0;
  let max = min;
  const isFlat = slope === 0;
  for (let index = 0; index < numbers.length; index++) {
    const distance = isFlat ? numbers[index] : numbers[index] - Math.floor(slope * index);
    found[index] = distance;
    if (distance < min) min = distance;
    if (distance > max) max = distance;
  }
  return { base: min, slope, bits: bitsFor(max - min) };
}

/** Writes the low `bits` of each distance above `base`. Integers wrap, so their low 32 bits are enough. */
function writePlane(writer: ByteWriter, length: number, base: number, bits: number): void {
  const view = writer.reserve(Math.ceil((length * bits) / 8) + 4);
  const found = distances;
  const lowBase = base | 0;
  const mask = (1 << bits) - 1;
  let offset = writer.length | 0;
  let word = 0;
  let used = 0;
  for (let index = 0; index < length; index++) {
    const residual = (found[index] - lowBase) & mask;
    word |= residual << used;
    used = (used + bits) | 0;
    if (used >= 32) {
      view.setInt32(offset, word, true);
      offset = (offset + 4) | 0;
      used = (used - 32) | 0;
      word = residual >> (bits - used);
    }
  }
  view.setInt32(offset, word, true);
  writer.length = offset + Math.ceil(used / 8);
}

/** Judges from a few numbers whether they lie nearer to the line from first to last than to a flat one. */
function likelySlope(numbers: Float64Array): number {
  const last = numbers.length - 1;
  const rise = last > 0 && numbers[0] > -PACKED_END ? numbers[last] - numbers[0] : 0;
  for (let probe = 1; probe < SLOPE_PROBES && rise > 0; probe++) {
    const index = Math.floor((probe * last) / SLOPE_PROBES);
    if (Math.abs(numbers[index] - numbers[0] - (rise * index) / last) > rise / 3) return 0;
  }
  return rise > 0 ? rise / last : 0;
}

function writeLine(writer: ByteWriter, { base, slope, bits }: Line): void {
  writer.uint8(bits);
  writer.float64(base);
  writer.float64(slope);
}

/** Gives false, and writes nothing, if any of the numbers is the ordinal of null. */
export function writePacked(writer: ByteWriter, numbers: Float64Array): boolean {
  let line = fitLine(numbers, likelySlope(numbers));
  if (!Number.isFinite(line.base)) return false;
  if (line.bits > 2 * PLANE_BITS) line = fitLine(numbers, 0);
  const { base, slope, bits } = line;
  invariant(bits <= 2 * PLANE_BITS, 'packed integers span at most 50 bits');
  writeLine(writer, line);
  if (bits > 0) writePlane(writer, numbers.length, base, Math.min(bits, PLANE_BITS));
  if (bits <= PLANE_BITS) return true;
  for (let index = 0; index < numbers.length; index++) {
    distances[index] = (numbers[index] - Math.floor(slope * index) - base) / PLANE_END;
  }
  writePlane(writer, numbers.length, 0, bits - PLANE_BITS);
  return true;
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
   * The first index in [low, high) whose value is at least `target`, or `high`. That stretch must be sorted.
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

  /** The end of the values that equal the one at `start`. It gallops, so a short streak costs little. */
  streakEnd(start: number, high: number): number {
    const value = this.at(start);
    let reach = 1;
    while (start + reach < high && this.at(start + reach) === value) reach *= 4;
    return reach === 1
      ? start + 1
      : this.lowerBound(value + 1, start + (reach >>> 2) + 1, Math.min(start + reach, high));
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
    const view = this.#view;
    const base = this.#base;
    const slope = this.#slope;
    const start = this.#lowStart;
    const bits = this.#lowBits;
    const mask = (1 << bits) - 1;
    if (this.#highBits > 0) {
      for (let index = 0; index < numbers.length; index++) numbers[index] = this.at(index);
      return numbers;
    }
    for (let index = 0, bit = 0; index < numbers.length; index++, bit += bits) {
      const residual = (view.getInt32(start + (bit >>> 3), true) >>> (bit & 7)) & mask;
      numbers[index] = (slope === 0 ? base : base + Math.floor(slope * index)) + residual;
    }
    return numbers;
  }

  #read(start: number, bits: number, index: number): number {
    const bit = index * bits;
    return (this.#view.getInt32(start + (bit >>> 3), true) >>> (bit & 7)) & ((1 << bits) - 1);
  }
}

/** The totals before each of `numbers`, and after the last, in the workspace. */
export function runningTotals(numbers: Float64Array): Float64Array {
  const totals = workspace(numbers.length + 1);
  let total = 0;
  totals[0] = 0;
  for (let index = 0; index < numbers.length; index++) {
    total += numbers[index];
    totals[index + 1] = total;
  }
  return totals;
}

export function writeRunningTotals(writer: ByteWriter, numbers: Float64Array): void {
  let ones = 0;
  while (ones < numbers.length && numbers[ones] === 1) ones++;
  if (ones === numbers.length) writeLine(writer, { base: 0, slope: 1, bits: 0 });
  else writePacked(writer, runningTotals(numbers));
}

/** Undoes `writeRunningTotals`. */
export function differences(totals: PackedColumn): Float64Array {
  if (totals.countsOnes) return allocate(Float64Array, totals.length - 1).fill(1);
  const numbers = totals.toArray();
  for (let index = 1; index < numbers.length; index++) numbers[index - 1] = numbers[index] - numbers[index - 1];
  return numbers.subarray(0, -1);
}

const sharedWorkspace = new Float64Array(32_768);

/** An array with any contents, good until the next call. Allocating one for each small block would dominate. */
export function workspace(length: number): Float64Array {
  return length <= sharedWorkspace.length ? sharedWorkspace.subarray(0, length) : allocate(Float64Array, length);
}
