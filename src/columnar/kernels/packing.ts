// Calls the WebAssembly loops of `packing.as.ts`. They have a small memory of their own, so data is copied in and out,
// which costs far less than the loops save.
import { readFileSync } from 'node:fs';
import type { RowVector } from '../row-vector.js';

/** The most that one unaligned four-byte read is sure to hold. */
export const PLANE_BITS = 25;

/** A column's values lie above this line, by distances of this many bits. */
export interface Line {
  readonly base: number;
  readonly slope: number;
  readonly bits: number;
}

/** A column in `bytes`: where the low bits of its distances begin, and where the others do. */
export interface Planes extends Line {
  readonly bytes: Uint8Array;
  readonly lowStart: number;
  readonly highStart: number;
}

type Constant = 'ROWS_MAX' | 'NUMBERS' | 'STARTS' | 'ENDS' | 'LOW_PLANE' | 'HIGH_PLANE';

interface Kernels extends Record<Constant, { readonly value: number }> {
  readonly memory: { readonly buffer: ArrayBuffer };
  setColumn(base: number, slope: number, bits: number, firstRow: number): void;
  unpack(start: number, count: number): void;
  unpackIntegers(start: number, count: number): void;
  pick(count: number): void;
  sumRanges(count: number): void;
  findEqualRanges(start: number, end: number): number;
  clipRanges(count: number, from: number, to: number): number;
  measure(count: number): void;
  pack(count: number): void;
}

/** Node has it, but only the DOM's types declare it. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Kernels };
};

// This path resolves to the compiled file from `src` as well as from `dist`.
const FILE = new URL('../../../dist/columnar/kernels/packing.wasm', import.meta.url);
const kernels = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(FILE))).exports;
const { buffer } = kernels.memory;
const ROWS_MAX = kernels.ROWS_MAX.value;
const NUMBERS = new Float64Array(buffer, kernels.NUMBERS.value, ROWS_MAX);
const STARTS = new Int32Array(buffer, kernels.STARTS.value, ROWS_MAX);
const ENDS = new Int32Array(buffer, kernels.ENDS.value, ROWS_MAX);
const EXTENT = new Float64Array(buffer, kernels.ENDS.value, 2);
const LOW_PLANE = new Uint8Array(buffer, kernels.LOW_PLANE.value, 4 * ROWS_MAX);
const HIGH_PLANE = new Uint8Array(buffer, kernels.HIGH_PLANE.value, 4 * ROWS_MAX);

export const lowBitsOf = ({ bits }: Line): number => Math.min(bits, PLANE_BITS);
export const planeBytes = (rows: number, bits: number): number => Math.ceil((rows * bits) / 8);

/** Copies in the rows up to `end`, from the multiple of 8 at or before `start`. */
function copyIn(column: Planes, start: number, end: number): void {
  const { bytes, lowStart, highStart } = column;
  const first = start & ~7;
  const lowBits = lowBitsOf(column);
  const highBits = column.bits - lowBits;
  kernels.setColumn(column.base, column.slope, column.bits, first);
  LOW_PLANE.set(bytes.subarray(lowStart + planeBytes(first, lowBits), lowStart + planeBytes(end, lowBits)));
  if (highBits > 0)
    HIGH_PLANE.set(bytes.subarray(highStart + planeBytes(first, highBits), highStart + planeBytes(end, highBits)));
}

/** Writes the values of `count` rows, from `start` on. An `Int32Array` is only for values that fit in it. */
export function unpack(column: Planes, start: number, count: number, values: Float64Array | Int32Array): void {
  const areIntegers = values instanceof Int32Array && column.slope === 0 && column.bits <= PLANE_BITS;
  for (let done = 0; done < count; ) {
    const some = Math.min(count - done, ROWS_MAX - ((start + done) & 7));
    copyIn(column, start + done, start + done + some);
    if (areIntegers) kernels.unpackIntegers(start + done, some);
    else kernels.unpack(start + done, some);
    values.set((areIntegers ? STARTS : NUMBERS).subarray(0, some), done);
    done += some;
  }
}

/** Whether the vector's rows lie close enough together for `pick` and `sumRanges`. It must not be empty. */
export function fitsKernels(vector: RowVector): boolean {
  return vector.endOf(vector.length - 1) - (vector.starts[0] & ~7) <= ROWS_MAX;
}

/** Writes the value of each entry's first row. */
export function pick(column: Planes, { starts, length }: RowVector, values: Float64Array | Int32Array): void {
  copyIn(column, starts[0], starts[length - 1] + 1);
  STARTS.set(starts.subarray(0, length));
  kernels.pick(length);
  values.set(NUMBERS.subarray(0, length));
}

/** Writes the sum of each entry's rows. The entries must be ranges. */
export function sumRanges(column: Planes, { starts, ends, length }: RowVector, sums: Float64Array): void {
  copyIn(column, starts[0], ends[length - 1]);
  STARTS.set(starts.subarray(0, length));
  ENDS.set(ends.subarray(0, length));
  kernels.sumRanges(length);
  sums.set(NUMBERS.subarray(0, length));
}

/**
 * For rows in [start, end) that are sorted by `keys` and then by `ticks`: the range of each key's rows whose ticks are in
 * [from, to), if it has any. The result is valid until the next call here. Undefined if the rows are too many.
 */
export function rangesByKey(
  keys: Planes,
  ticks: Planes,
  [start, end]: readonly [number, number],
  [from, to]: readonly [number, number],
): { starts: Int32Array; ends: Int32Array } | undefined {
  if (end - (start & ~7) > ROWS_MAX) return undefined;
  copyIn(keys, start, end);
  let count = kernels.findEqualRanges(start, end);
  if (from !== -Infinity || to !== Infinity) {
    copyIn(ticks, start, end);
    count = kernels.clipRanges(count, from, to);
  }
  return { starts: STARTS.subarray(0, count), ends: ENDS.subarray(0, count) };
}

/** The least and greatest distance of the numbers above the line through 0 with this slope. */
export function distancesAbove(numbers: Float64Array, slope: number): { min: number; max: number } {
  const extent = { min: Infinity, max: -Infinity };
  for (let first = 0; first < numbers.length; first += ROWS_MAX) {
    const some = numbers.length > ROWS_MAX ? numbers.subarray(first, first + ROWS_MAX) : numbers;
    NUMBERS.set(some);
    kernels.setColumn(0, slope, 0, first);
    kernels.measure(some.length);
    extent.min = Math.min(extent.min, EXTENT[0]);
    extent.max = Math.max(extent.max, EXTENT[1]);
  }
  return extent;
}

/** Writes the numbers into the column's bytes. */
export function pack(numbers: Float64Array, column: Planes): void {
  const { bytes, lowStart, highStart } = column;
  const lowBits = lowBitsOf(column);
  const highBits = column.bits - lowBits;
  for (let first = 0; first < numbers.length; first += ROWS_MAX) {
    const some = numbers.length > ROWS_MAX ? numbers.subarray(first, first + ROWS_MAX) : numbers;
    NUMBERS.set(some);
    kernels.setColumn(column.base, column.slope, column.bits, first);
    kernels.pack(some.length);
    bytes.set(LOW_PLANE.subarray(0, planeBytes(some.length, lowBits)), lowStart + planeBytes(first, lowBits));
    if (highBits > 0)
      bytes.set(HIGH_PLANE.subarray(0, planeBytes(some.length, highBits)), highStart + planeBytes(first, highBits));
  }
}
