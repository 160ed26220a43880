// Radix-sorts rows packed into a few 32-bit words each, with every column in only the bits that its range needs. Moving
// whole rows is several times faster than sorting row numbers and then fetching each column by random access.
import { allocate } from '../arena.js';
import { bitsFor } from '../encoding/packed-writer.js';
import { extentOf, NULL_ORDINAL } from '../rows.js';

const WORD_BITS = 32;
/** Small enough that a radix digit's counters and scatter destinations stay in the CPU cache. */
const DIGIT_BITS_MAX = 10;
/** `sortSparse` sorts by this many more bits than it takes to number the rows. */
const SPARE_BITS = 3;
/** It gives up if putting the ties in order could take more moves than this for each row. */
const TIE_MOVES_MAX = 8;

/** A bit field in one word of a row. It holds `bits` bits of a column's value, the lowest being worth `weight`. */
interface Slice {
  readonly word: number;
  readonly shift: number;
  readonly bits: number;
  readonly weight: number;
}

/** How a column is packed: as offsets from `base`. If `hasNull`, offset 0 stands for null. */
export interface PackedField {
  readonly base: number;
  readonly hasNull: boolean;
  /** Least significant first. A constant column has none. */
  readonly slices: readonly Slice[];
}

const maskOf = (bits: number): number => (-1 >>> (WORD_BITS - bits)) | 0;

function fillSlice(words: Int32Array, stride: number, column: Float64Array, base: number, slice: Slice): void {
  const { shift } = slice;
  const mask = maskOf(slice.bits);
  const scale = 1 / slice.weight;
  for (let row = 0, at = slice.word; row < column.length; row++, at += stride) {
    const distance = column[row] - base;
    if (distance > 0) words[at] |= ((distance * scale) & mask) << shift;
  }
}

function readSlice(
  column: Float64Array,
  words: Int32Array,
  stride: number,
  { word, shift, bits }: Slice,
  base: number,
): void {
  const mask = maskOf(bits);
  for (let row = 0, at = word; row < column.length; row++, at += stride)
    column[row] = base + ((words[at] >>> shift) & mask);
}

function readSliceOfRows(
  column: Float64Array,
  words: Int32Array,
  stride: number,
  { word, shift, bits }: Slice,
  base: number,
  rows: Uint32Array,
): void {
  const mask = maskOf(bits);
  for (let index = 0; index < column.length; index++)
    column[index] = base + ((words[rows[index] * stride + word] >>> shift) & mask);
}

/** For each value of a digit, the word offset at which its rows start after a pass. Row order does not affect it. */
function digitStarts(words: Int32Array, stride: number, { word, shift, bits }: Slice): Int32Array {
  const mask = maskOf(bits);
  const starts = new Int32Array(mask + 2);
  for (let at = word; at < words.length; at += stride) starts[((words[at] >>> shift) & mask) + 1] += stride;
  for (let digit = 1; digit <= mask; digit++) starts[digit] += starts[digit - 1];
  return starts;
}

function scatter(
  from: Int32Array,
  to: Int32Array,
  stride: number,
  { word, shift, bits }: Slice,
  nextOffsets: Int32Array,
): void {
  const mask = maskOf(bits);
  for (let at = 0; at < from.length; at += stride) {
    const digit = (from[at + word] >>> shift) & mask;
    const destination = nextOffsets[digit];
    nextOffsets[digit] = destination + stride;
    for (let offset = 0; offset < stride; offset++) to[destination + offset] = from[at + offset];
  }
}

/** `scatter`, specialized for the most common stride of two words. */
function scatterPairs(from: Int32Array, to: Int32Array, { word, shift, bits }: Slice, nextOffsets: Int32Array): void {
  const mask = maskOf(bits);
  for (let at = 0; at < from.length; at += 2) {
    const low = from[at];
    const high = from[at + 1];
    const digit = ((word === 0 ? low : high) >>> shift) & mask;
    const destination = nextOffsets[digit];
    nextOffsets[digit] = destination + 2;
    to[destination] = low;
    to[destination + 1] = high;
  }
}

/** Writes to `starts` each row that differs under `masks` from the row before it, and returns how many there are. */
function findChanges(words: Int32Array, masks: Int32Array, starts: Uint32Array): number {
  const stride = masks.length;
  const lowMask = masks[0];
  const highMask = masks[1];
  let previousLow = words[0];
  let previousHigh = words[1];
  let count = 0;
  for (let row = 1, at = stride; at < words.length; row++, at += stride) {
    const low = words[at];
    const high = words[at + 1];
    let difference = ((low ^ previousLow) & lowMask) | ((high ^ previousHigh) & highMask);
    for (let word = 2; word < stride; word++)
      difference |= (words[at + word] ^ words[at + word - stride]) & masks[word];
    previousLow = low;
    previousHigh = high;
    // Branchless `if (difference !== 0) count++`, since that branch would often be mispredicted.
    starts[count] = row;
    count = (count - ((difference | (0 - difference)) >> 31)) | 0;
  }
  return count;
}

function sumOfSquares(starts: Uint32Array): number {
  let sum = 0;
  for (let range = 1; range < starts.length; range++) sum += (starts[range] - starts[range - 1]) ** 2;
  return sum;
}

/** Whether the row at word offset `at` sorts before the one that precedes it. `slices` go from the most significant. */
function isOutOfOrder(words: Int32Array, stride: number, slices: readonly Slice[], at: number): boolean {
  for (const { word, shift, bits } of slices) {
    const mask = maskOf(bits);
    const difference = ((words[at + word] >>> shift) & mask) - ((words[at - stride + word] >>> shift) & mask);
    if (difference !== 0) return difference < 0;
  }
  return false;
}

function insertionSort(words: Int32Array, stride: number, slices: readonly Slice[], start: number, end: number): void {
  for (let row = start + 1; row < end; row++) {
    for (let at = row * stride; at > start * stride && isOutOfOrder(words, stride, slices, at); at -= stride) {
      for (let word = at; word < at + stride; word++) {
        const moved = words[word];
        words[word] = words[word - stride];
        words[word - stride] = moved;
      }
    }
  }
}

function digitsOf({ slices }: PackedField): Slice[] {
  return slices.flatMap((slice) => {
    const count = Math.ceil(slice.bits / DIGIT_BITS_MAX);
    const startOf = (digit: number): number => Math.floor((digit * slice.bits) / count);
    return Array.from({ length: count }, (_, digit) => ({
      ...slice,
      shift: slice.shift + startOf(digit),
      bits: startOf(digit + 1) - startOf(digit),
    }));
  });
}

export class PackedRows {
  /** One for each column given. */
  readonly fields: readonly PackedField[];
  /** The rows in their original order. */
  readonly words: Int32Array;
  readonly #length: number;
  readonly #stride: number;
  readonly #digits = new Map<PackedField, { readonly digit: Slice; readonly starts: Int32Array }[]>();
  #spare: Int32Array | undefined;

  /** The columns hold integers that span less than 2^53, or the ordinal of null. */
  constructor(length: number, columns: readonly Float64Array[]) {
    const usedBits = [0, 0];
    this.fields = columns.map((column) => {
      const { min, max, hasNull } = extentOf(column);
      const base = min > max ? 0 : min - Number(hasNull);
      const slices: Slice[] = [];
      for (let done = 0, wanted = min > max ? 0 : bitsFor(max - base); done < wanted; ) {
        // Any short slice is the lowest, so that the highest one says the most about a value.
        const bits = (wanted - done) % (WORD_BITS - 1) || WORD_BITS - 1;
        let word = usedBits.findIndex((used) => used + bits <= WORD_BITS);
        if (word < 0) word = usedBits.push(0) - 1;
        slices.push({ word, shift: usedBits[word], bits, weight: 2 ** done });
        usedBits[word] += bits;
        done += bits;
      }
      return { base, hasNull, slices };
    });
    this.#length = length;
    this.#stride = usedBits.length;
    this.words = allocate(Int32Array, length * this.#stride).fill(0);
    for (const [index, { base, slices }] of this.fields.entries()) {
      for (const slice of slices) fillSlice(this.words, this.#stride, columns[index], base, slice);
    }
  }

  /** A stable radix sort by `fields`, the first being the most significant. `words` is left as it is. */
  sort(words: Int32Array, fields: readonly PackedField[]): Int32Array {
    let sorted = words;
    for (const { digit, starts } of fields.toReversed().flatMap((field) => this.#digitsOf(field))) {
      const target = this.#spare ?? allocate(Int32Array, words.length);
      if (this.#stride === 2) scatterPairs(sorted, target, digit, starts.slice());
      else scatter(sorted, target, this.#stride, digit, starts.slice());
      this.#spare = sorted === words ? undefined : sorted;
      sorted = target;
    }
    return sorted;
  }

  /**
   * `sort` of the original rows, for a first field that seldom repeats, such as times in milliseconds. A radix sort by its
   * highest bits leaves only short ties to compare. Undefined if the field is not like that.
   */
  sortSparse(fields: readonly PackedField[]): Int32Array | undefined {
    const slices = fields.flatMap((field) => field.slices.toReversed());
    const highest = fields[0].slices.at(-1);
    const bits = bitsFor(this.#length) + SPARE_BITS;
    if (!highest || highest.bits < bits) return undefined;
    const rough = { ...fields[0], slices: [{ ...highest, shift: highest.shift + highest.bits - bits, bits }] };
    const words = this.sort(this.words, [rough]);
    const starts = this.equalRanges(words, [rough]);
    if (sumOfSquares(starts) > 2 * TIE_MOVES_MAX * this.#length) return undefined;
    for (let tie = 1; tie < starts.length; tie++)
      if (starts[tie] - starts[tie - 1] > 1) insertionSort(words, this.#stride, slices, starts[tie - 1], starts[tie]);
    return words;
  }

  /** The start of each range of rows that are equal in `fields`, followed by the end of the last range. */
  equalRanges(words: Int32Array, fields: readonly PackedField[]): Uint32Array {
    const masks = new Int32Array(this.#stride);
    for (const { word, shift, bits } of fields.flatMap(({ slices }) => slices)) masks[word] |= maskOf(bits) << shift;
    const starts = allocate(Uint32Array, this.#length + 1);
    const count = this.#length === 0 ? 0 : 1 + findChanges(words, masks, starts.subarray(1));
    starts[0] = 0;
    starts[count] = this.#length;
    return starts.subarray(0, count + 1);
  }

  slice(words: Int32Array, start: number, end: number): Int32Array {
    return words.subarray(start * this.#stride, end * this.#stride);
  }

  /** A field's values in the given rows, or in all. */
  unpack(words: Int32Array, { base, hasNull, slices }: PackedField, rows?: Uint32Array): Float64Array {
    const read = (slice: Slice | undefined, offset: number): Float64Array => {
      const part = allocate(Float64Array, rows?.length ?? words.length / this.#stride);
      if (!slice) part.fill(offset);
      else if (rows) readSliceOfRows(part, words, this.#stride, slice, offset, rows);
      else readSlice(part, words, this.#stride, slice, offset);
      return part;
    };
    const column = read(slices[0], base);
    for (const slice of slices.slice(1)) {
      const high = read(slice, 0);
      for (let index = 0; index < column.length; index++) column[index] += high[index] * slice.weight;
    }
    if (hasNull)
      for (let index = 0; index < column.length; index++) if (column[index] === base) column[index] = NULL_ORDINAL;
    return column;
  }

  #digitsOf(field: PackedField): { readonly digit: Slice; readonly starts: Int32Array }[] {
    let digits = this.#digits.get(field);
    if (!digits) {
      digits = digitsOf(field).map((digit) => ({ digit, starts: digitStarts(this.words, this.#stride, digit) }));
      this.#digits.set(field, digits);
    }
    return digits;
  }
}
