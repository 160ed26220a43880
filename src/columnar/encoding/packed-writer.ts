// Writes the columns that `packed-column.ts` describes and reads.

import { invariant } from '../../util/errors.js';
import { allocate } from '../arena.js';
import { isOnes, sharedIfOnes } from '../ones.js';
import { type Amounts, extentOf } from '../rows.js';
import type { ByteWriter } from './bytes.js';
import { COUNTING_LINE, FLAT_LINE, PLANE_BITS, PLANE_END } from './packed-column.js';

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
  if (slope === 1 && base === 0 && bits === 0) {
    writer.uint8(COUNTING_LINE);
  } else if (slope === 0 && base === (base | 0)) {
    writer.uint8(FLAT_LINE + bits);
    writer.uint32(base >>> 0);
  } else {
    writer.uint8(bits);
    writer.float64(base);
    writer.float64(slope);
  }
}

function findHighBits(numbers: Float64Array, base: number, slope: number): void {
  const found = distances;
  for (let index = 0; index < numbers.length; index++)
    found[index] = (numbers[index] - Math.floor(slope * index) - base) * (1 / PLANE_END);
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
  findHighBits(numbers, base, slope);
  writePlane(writer, numbers.length, 0, bits - PLANE_BITS);
  return true;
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
  if (isOnes(sharedIfOnes(numbers))) writeLine(writer, { base: 0, slope: 1, bits: 0 });
  else writePacked(writer, runningTotals(numbers));
}

const sharedWorkspace = new Float64Array(32_768);

/** An array with any contents, good until the next call. Allocating one for each small block would dominate. */
export function workspace(length: number): Float64Array {
  return length <= sharedWorkspace.length ? sharedWorkspace.subarray(0, length) : allocate(Float64Array, length);
}
