// Writes the columns that `packed-column.ts` describes and reads.

import { invariant } from '../../util/errors.js';
import { allocate } from '../arena.js';
import { distancesAbove, type Line, lowBitsOf, PLANE_BITS, pack, planeBytes } from '../kernels/packing.js';
import { isOnes, sharedIfOnes } from '../ones.js';
import { type Amounts, extentOf } from '../rows.js';
import type { ByteWriter } from './bytes.js';
import { COUNTING_LINE, FLAT_LINE } from './packed-column.js';

/** Integers smaller than this in size always fit. */
export const PACKED_END = 2 ** (2 * PLANE_BITS - 1);

const SLOPE_PROBES = 8;

export function isPackable(amounts: Amounts): amounts is Float64Array {
  if (Array.isArray(amounts)) return false;
  const { min, max } = extentOf(amounts);
  return min > -PACKED_END && max < PACKED_END;
}

export function bitsFor(max: number): number {
  return max < 2 ** 32 ? 32 - Math.clz32(max) : 64 - Math.clz32(max / 2 ** 32);
}

/** The lowest line of this slope that no number lies under, and the bits that the distances above it need. */
function fitLine(numbers: Float64Array, slope: number): Line {
  if (numbers.length === 0) return { base: 0, slope, bits: 0 };
  const { min, max } = distancesAbove(numbers, slope);
  return { base: min, slope, bits: bitsFor(max - min) };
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

/** Gives false, and writes nothing, if any of the numbers is the ordinal of null. */
export function writePacked(writer: ByteWriter, numbers: Float64Array): boolean {
  let line = fitLine(numbers, likelySlope(numbers));
  if (!Number.isFinite(line.base)) return false;
  if (line.bits > 2 * PLANE_BITS) line = fitLine(numbers, 0);
  const { base, slope, bits } = line;
  invariant(bits <= 2 * PLANE_BITS, 'packed integers span at most 50 bits');
  writeLine(writer, line);
  if (bits === 0) return true;
  const highStart = planeBytes(numbers.length, lowBitsOf(line));
  const bytes = writer.take(highStart + planeBytes(numbers.length, bits - lowBitsOf(line)));
  pack(numbers, { base, slope, bits, bytes, lowStart: 0, highStart });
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
