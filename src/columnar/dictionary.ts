// Builds the sorted dictionary of a Long, String or ID dimension.
import { compareValues, type Value } from '../model/values/values.js';
import { type DimensionColumn, NULL_ORDINAL } from './rows.js';

/** Below this many texts, comparing them costs less than making keys. */
const KEYED_TEXTS_MIN = 48;
const INSERTION_SORTED_MAX = 8;
const KEYED_ROUNDS_MAX = 8;
const KEY_CHARACTERS = 4;
const DIGIT_BITS = 7;
const DIGIT_MAX = 2 ** DIGIT_BITS - 1;

/** How many characters all the texts begin with, given that they share `known`. */
function sharedLength(texts: readonly string[], codes: Uint32Array, known: number): number {
  const first = texts[codes[0]];
  let length = first.length;
  for (let index = 1; index < codes.length && length > known; index++) {
    const text = texts[codes[index]];
    let at = known;
    while (at < length && text.charCodeAt(at) === first.charCodeAt(at)) at++;
    length = at;
  }
  return length;
}

/** A few characters from `start`, as a number. A lesser key means a lesser text, and equal keys decide nothing. */
function keyOf(text: string, start: number): number {
  let key = 0;
  let isCapped = false;
  for (let at = start; at < start + KEY_CHARACTERS; at++) {
    // Characters beyond ASCII share one digit, so those that follow must not break the tie.
    const digit: number = at < text.length && !isCapped ? Math.min(text.charCodeAt(at), DIGIT_MAX) : 0;
    isCapped ||= digit === DIGIT_MAX;
    key = (key << DIGIT_BITS) | digit;
  }
  return key;
}

/** Sorts `keys` in place, and moves `codes` with them. The passes are even in number, so both end where they began. */
function radixSort(keys: Uint32Array, codes: Uint32Array): void {
  let spareKeys: Uint32Array = new Uint32Array(keys.length);
  let spareCodes: Uint32Array = new Uint32Array(keys.length);
  const starts = new Uint32Array(DIGIT_MAX + 2);
  for (let shift = 0; shift < KEY_CHARACTERS * DIGIT_BITS; shift += DIGIT_BITS) {
    starts.fill(0);
    for (let index = 0; index < keys.length; index++) starts[((keys[index] >> shift) & DIGIT_MAX) + 1]++;
    for (let digit = 1; digit <= DIGIT_MAX; digit++) starts[digit] += starts[digit - 1];
    for (let index = 0; index < keys.length; index++) {
      const to = starts[(keys[index] >> shift) & DIGIT_MAX]++;
      spareKeys[to] = keys[index];
      spareCodes[to] = codes[index];
    }
    [keys, spareKeys, codes, spareCodes] = [spareKeys, keys, spareCodes, codes];
  }
}

function insertionSort(values: readonly Value[], codes: Uint32Array, start: number, end: number): void {
  for (let index = start + 1; index < end; index++) {
    const code = codes[index];
    let to = index;
    for (; to > start && compareValues(values[codes[to - 1]], values[code]) > 0; to--) codes[to] = codes[to - 1];
    codes[to] = code;
  }
}

/** Sorts codes by their values. Texts go by the first characters in which they differ, and ties by the next. */
function sortCodes(values: readonly Value[], codes: Uint32Array, sharedBefore = 0, rounds = 0): void {
  if (codes.length < KEYED_TEXTS_MIN || rounds === KEYED_ROUNDS_MAX || typeof values[0] !== 'string') {
    codes.sort((a, b) => compareValues(values[a], values[b]));
    return;
  }
  const texts = values as readonly string[];
  const shared = sharedLength(texts, codes, sharedBefore);
  const keys = new Uint32Array(codes.length);
  for (let index = 0; index < codes.length; index++) keys[index] = keyOf(texts[codes[index]], shared);
  radixSort(keys, codes);
  for (let start = 0, end = 1; start < codes.length; start = end++) {
    while (end < codes.length && keys[end] === keys[start]) end++;
    if (end - start <= INSERTION_SORTED_MAX) insertionSort(values, codes, start, end);
    // Keys that parted no texts would part none the next time either.
    else
      sortCodes(values, codes.subarray(start, end), shared, end - start < codes.length ? rounds + 1 : KEYED_ROUNDS_MAX);
  }
}

/** Assigns codes to values in order of arrival, and renumbers them in sorted order at the end. */
export class DictionaryBuilder {
  readonly #values: Value[] = [];
  readonly #codes = new Map<Value, number>();

  codeOf(value: Value): number {
    if (value === null) return NULL_ORDINAL;
    let code = this.#codes.get(value);
    if (code === undefined) {
      code = this.newCode(value);
      this.#codes.set(value, code);
    }
    return code;
  }

  /** Spares the look-up, for a caller that remembers codes itself. All codes of one value become the same ordinal. */
  newCode(value: Value): number {
    return value === null ? NULL_ORDINAL : this.#values.push(value) - 1;
  }

  /** Turns `codes` into ordinals, in place. */
  finish(codes: Float64Array): DimensionColumn {
    const values = this.#values;
    const sorted = new Uint32Array(values.length);
    for (let code = 0; code < sorted.length; code++) sorted[code] = code;
    sortCodes(values, sorted);
    const dictionary: Value[] = [];
    const ordinalOfCode = new Uint32Array(values.length);
    for (let index = 0; index < sorted.length; index++) {
      const value = values[sorted[index]];
      if (index === 0 || value !== dictionary[dictionary.length - 1]) dictionary.push(value);
      ordinalOfCode[sorted[index]] = dictionary.length - 1;
    }
    for (let row = 0; row < codes.length; row++) {
      if (codes[row] !== NULL_ORDINAL) codes[row] = ordinalOfCode[codes[row]];
    }
    return { ordinals: codes, dictionary };
  }
}
