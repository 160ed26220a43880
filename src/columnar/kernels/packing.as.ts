// The loops that pack, unpack and search columns, in AssemblyScript. Compiled to WebAssembly they need no bounds or overflow
// checks, which are most of their cost in JavaScript. `packing.ts` calls them, and `packed-column.ts` has the format.

/** The most rows that one call handles. A multiple of 8, so that each batch of a column begins at a whole byte. */
export const ROWS_MAX: i32 = 8192;
const PLANE_BITS: i32 = 25;
/** Leaves room for the loops that overshoot. */
const SLOTS: i32 = ROWS_MAX + 8;

export const NUMBERS: usize = memory.data(8 * SLOTS, 8);
export const STARTS: usize = memory.data(4 * SLOTS, 8);
export const ENDS: usize = memory.data(4 * SLOTS, 8);
export const LOW_PLANE: usize = memory.data(4 * SLOTS, 8);
export const HIGH_PLANE: usize = memory.data(4 * SLOTS, 8);

// The column in hand. Its planes begin at row `firstRow`.
let base: f64 = 0;
let slope: f64 = 0;
let lowBits: i32 = 0;
let highBits: i32 = 0;
let firstRow: i32 = 0;

export function setColumn(newBase: f64, newSlope: f64, bits: i32, newFirstRow: i32): void {
  base = newBase;
  slope = newSlope;
  lowBits = min(bits, PLANE_BITS);
  highBits = bits - lowBits;
  firstRow = newFirstRow;
}

function bitsAt(plane: usize, bit: i32, mask: i32): i32 {
  return (load<i32>(plane + (bit >>> 3)) >>> (bit & 7)) & mask;
}

function valueAt(row: i32): f64 {
  const low = inline.always(bitsAt(LOW_PLANE, (row - firstRow) * lowBits, (1 << lowBits) - 1));
  const high = inline.always(bitsAt(HIGH_PLANE, (row - firstRow) * highBits, (1 << highBits) - 1));
  return base + floor(slope * f64(row)) + f64((i64(high) << PLANE_BITS) | i64(low));
}

/** At least 57 bits, which hold two values of a plane. The loops below take four values a turn, and may overshoot. */
function pairAt(plane: usize, bit: i32): u64 {
  return load<u64>(plane + (bit >>> 3)) >> (bit & 7);
}

/** Writes the values of `count` rows from `start` on to NUMBERS. */
export function unpack(start: i32, count: i32): void {
  if (slope !== 0 || highBits > 0) {
    for (let index = 0; index < count; index++) store<f64>(NUMBERS + 8 * index, inline.always(valueAt(start + index)));
    return;
  }
  const bits = lowBits;
  const mask = (1 << bits) - 1;
  const least = base;
  for (let at = NUMBERS, bit = (start - firstRow) * bits; at < NUMBERS + 8 * count; at += 32, bit += 4 * bits) {
    const first = inline.always(pairAt(LOW_PLANE, bit));
    const second = inline.always(pairAt(LOW_PLANE, bit + 2 * bits));
    store<f64>(at, least + f64(i32(first) & mask));
    store<f64>(at, least + f64(i32(first >> bits) & mask), 8);
    store<f64>(at, least + f64(i32(second) & mask), 16);
    store<f64>(at, least + f64(i32(second >> bits) & mask), 24);
  }
}

/** `unpack` to STARTS, for a flat column of one plane whose values fit in 32 bits. */
export function unpackIntegers(start: i32, count: i32): void {
  const bits = lowBits;
  const mask = (1 << bits) - 1;
  const least = i32(base);
  for (let at = STARTS, bit = (start - firstRow) * bits; at < STARTS + 4 * count; at += 16, bit += 4 * bits) {
    const first = inline.always(pairAt(LOW_PLANE, bit));
    const second = inline.always(pairAt(LOW_PLANE, bit + 2 * bits));
    store<i32>(at, least + (i32(first) & mask));
    store<i32>(at, least + (i32(first >> bits) & mask), 4);
    store<i32>(at, least + (i32(second) & mask), 8);
    store<i32>(at, least + (i32(second >> bits) & mask), 12);
  }
}

/** Writes the value of each row in STARTS to NUMBERS. */
export function pick(count: i32): void {
  for (let entry = 0; entry < count; entry++)
    store<f64>(NUMBERS + 8 * entry, inline.always(valueAt(load<i32>(STARTS + 4 * entry))));
}

function sumOfPlane(plane: usize, bits: i32, start: i32, end: i32): i64 {
  const mask = (1 << bits) - 1;
  let sum: i64 = 0;
  let bit = (start - firstRow) * bits;
  let left = end - start;
  for (; left >= 4; left -= 4, bit += 4 * bits) {
    const first = inline.always(pairAt(plane, bit));
    const second = inline.always(pairAt(plane, bit + 2 * bits));
    sum += (i32(first) & mask) + (i32(first >> bits) & mask) + (i32(second) & mask) + (i32(second >> bits) & mask);
  }
  for (; left > 0; left--, bit += bits) sum += inline.always(bitsAt(plane, bit, mask));
  return sum;
}

/** Writes the sum of each range of rows, from STARTS to ENDS, to NUMBERS. */
export function sumRanges(count: i32): void {
  for (let entry = 0; entry < count; entry++) {
    const start = load<i32>(STARTS + 4 * entry);
    const end = load<i32>(ENDS + 4 * entry);
    let sum = i64(base) * (end - start) + sumOfPlane(LOW_PLANE, lowBits, start, end);
    if (highBits > 0) sum += sumOfPlane(HIGH_PLANE, highBits, start, end) << PLANE_BITS;
    if (slope !== 0) for (let row = start; row < end; row++) sum += i64(floor(slope * f64(row)));
    store<f64>(NUMBERS + 8 * entry, f64(sum));
  }
}

/** The first row in [low, high) whose value is at least `target`, or `high`. It has no branch to mispredict. */
function lowerBound(target: f64, low: i32, high: i32): i32 {
  if (low === high) return low;
  for (let rows = high - low; rows > 1; ) {
    const half = rows >>> 1;
    low += half & -i32(inline.always(valueAt(low + half - 1)) < target);
    rows -= half;
  }
  return low + i32(inline.always(valueAt(low)) < target);
}

/** Writes each range of equal values among the sorted rows in [start, high) to STARTS and ENDS, and gives their number. */
export function findEqualRanges(start: i32, high: i32): i32 {
  let count = 0;
  for (; start < high; count++) {
    const next = inline.always(valueAt(start)) + 1;
    let low = start + 1;
    let reach = 3;
    for (; low + reach < high && inline.always(valueAt(low + reach)) < next; reach = 4 * reach + 3) low += reach + 1;
    store<i32>(STARTS + 4 * count, start);
    start = lowerBound(next, low, min(low + reach, high));
    store<i32>(ENDS + 4 * count, start);
  }
  return count;
}

/** Narrows sorted ranges of rows to the values in [from, to), and gives the number of those that are not empty. */
export function clipRanges(count: i32, from: f64, to: f64): i32 {
  let kept = 0;
  for (let entry = 0; entry < count; entry++) {
    let start = load<i32>(STARTS + 4 * entry);
    let end = load<i32>(ENDS + 4 * entry);
    if (from !== -Infinity) start = lowerBound(from, start, end);
    if (to !== Infinity) end = lowerBound(to, start, end);
    store<i32>(STARTS + 4 * kept, start);
    store<i32>(ENDS + 4 * kept, end);
    kept += i32(start < end);
  }
  return kept;
}

/** Subtracts the rise of the column's line from NUMBERS, and pads them with the first for the loops that overshoot. */
function flatten(count: i32): void {
  const rise = slope;
  for (let index = 0; index < count && rise !== 0; index++)
    store<f64>(NUMBERS + 8 * index, load<f64>(NUMBERS + 8 * index) - floor(rise * f64(firstRow + index)));
  store<f64>(NUMBERS + 8 * count, load<f64>(NUMBERS));
}

/** Finds the least and greatest distance of NUMBERS above the column's line, and writes them to ENDS as two floats. */
export function measure(count: i32): void {
  flatten(count);
  let least = load<f64>(NUMBERS);
  let greatest = least;
  for (let at = NUMBERS; at < NUMBERS + 8 * count; at += 16) {
    const first = load<f64>(at);
    const second = load<f64>(at, 8);
    if (first >= least && first <= greatest && second >= least && second <= greatest) continue;
    least = min(least, min(first, second));
    greatest = max(greatest, max(first, second));
  }
  store<f64>(ENDS, least);
  store<f64>(ENDS, greatest, 8);
}

/** Adding 2^52 leaves a smaller whole number in the low bits of the float, which is faster than converting it. */
function distanceAt(at: usize, least: f64): u64 {
  return reinterpret<u64>(load<f64>(at) - least + 4503599627370496.0);
}

function packPlane(plane: usize, count: i32, shift: i32, bits: i32): void {
  const least = base;
  const mask = (u64(1) << bits) - 1;
  let word: u64 = 0;
  let used = 0;
  for (let from = NUMBERS, to = plane; from < NUMBERS + 8 * count; from += 16) {
    const first = (inline.always(distanceAt(from, least)) >> shift) & mask;
    const second = (inline.always(distanceAt(from + 8, least)) >> shift) & mask;
    word |= (first | (second << bits)) << used;
    store<u64>(to, word);
    used += 2 * bits;
    to += used >>> 3;
    word >>= used & ~7;
    used &= 7;
  }
}

/** Writes the planes of NUMBERS. */
export function pack(count: i32): void {
  flatten(count);
  packPlane(LOW_PLANE, count, 0, lowBits);
  if (highBits > 0) packPlane(HIGH_PLANE, count, PLANE_BITS, highBits);
}
