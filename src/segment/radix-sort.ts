import { extentOf } from '../model/rows.js';
import { bitsFor } from './packed-column.js';

const WORD_BITS = 32;
/** A digit's counters, and the places that it scatters to, must stay in the processor's cache. */
const DIGIT_BITS_MAX = 11;

/** Some of the bits of a column's distances above its `base`. */
interface Slice {
  readonly column: Float64Array;
  readonly base: number;
  readonly scale: number;
  readonly bits: number;
}

/** The columns' bits that vary, least significant first, in groups that fit a word. */
function sliceIntoWords(columns: readonly Float64Array[]): Slice[][] {
  const words: Slice[][] = [];
  let free = 0;
  for (const column of columns.toReversed()) {
    const { min, max } = extentOf(column);
    // The base stands for null, which is below every number.
    const base = column.includes(-Infinity) ? min - 1 : min;
    const columnBits = max > base ? bitsFor(max - base) : 0;
    for (let done = 0; done < columnBits; ) {
      if (free === 0) {
        words.push([]);
        free = WORD_BITS;
      }
      const bits = Math.min(free, columnBits - done);
      words[words.length - 1].push({ column, base, scale: 2 ** -done, bits });
      free -= bits;
      done += bits;
    }
  }
  return words;
}

function addSlice(word: Int32Array, { column, base, scale, bits }: Slice, shift: number): void {
  const mask = -1 >>> (WORD_BITS - bits);
  for (let row = 0; row < word.length; row++) {
    const distance = column[row] - base;
    if (distance > 0) word[row] |= ((distance * scale) & mask) << shift;
  }
}

interface Keyed {
  readonly keys: Int32Array;
  readonly rows: Uint32Array;
}

function sortByDigit(from: Keyed, to: Keyed, shift: number, bits: number): void {
  const { keys, rows } = from;
  const { keys: sortedKeys, rows: sortedRows } = to;
  const mask = (1 << bits) - 1;
  const places = new Int32Array(mask + 2);
  for (let index = 0; index < keys.length; index++) places[((keys[index] >>> shift) & mask) + 1]++;
  for (let digit = 1; digit <= mask; digit++) places[digit] += places[digit - 1];
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index];
    const place = places[(key >>> shift) & mask]++;
    sortedKeys[place] = key;
    sortedRows[place] = rows[index];
  }
}

export function naturalOrder(length: number): Uint32Array {
  const order = new Uint32Array(length);
  for (let row = 0; row < length; row++) order[row] = row;
  return order;
}

/**
 * Row numbers sorted by integer columns, the first being the most significant. -Infinity sorts first.
 * Ties keep their places in `order`, so one sort by time serves every index.
 */
export function radixSort(columns: readonly Float64Array[], order: Uint32Array): Uint32Array {
  const { length } = order;
  let current: Keyed = { keys: new Int32Array(length), rows: order.slice() };
  let spare: Keyed = { keys: new Int32Array(length), rows: new Uint32Array(length) };
  for (const slices of sliceIntoWords(columns)) {
    const word = spare.keys.fill(0);
    let wordBits = 0;
    for (const slice of slices) {
      addSlice(word, slice, wordBits);
      wordBits += slice.bits;
    }
    const { keys, rows } = current;
    for (let index = 0; index < length; index++) keys[index] = word[rows[index]];
    const digitBits = Math.ceil(wordBits / Math.ceil(wordBits / DIGIT_BITS_MAX));
    for (let shift = 0; shift < wordBits; shift += digitBits) {
      sortByDigit(current, spare, shift, digitBits);
      [current, spare] = [spare, current];
    }
  }
  return current.rows;
}
