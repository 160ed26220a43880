// Sorts byte strings, four bytes at a time. No string may be the beginning of another, as is so for encoded values.
import { allocate } from '../arena.js';
import { type ByteStrings, viewOf } from '../byte-strings.js';

const KEY_BYTES = 4;
const DIGITS = 256;
/** Below this many strings, comparing them costs less than a radix sort. */
const RADIX_SORTED_MIN = 40;
/** Bounds the recursion, and the time spent on strings that part only a few at a time. */
const ROUNDS_MAX = 8;

/** Sorts `keys` in place, and moves `order` with them. The passes are even in number, so both end where they began. */
function radixSort(keys: Uint32Array, order: Uint32Array): void {
  let spareKeys: Uint32Array = allocate(Uint32Array, keys.length);
  let spareOrder: Uint32Array = allocate(Uint32Array, keys.length);
  const starts = new Uint32Array(DIGITS + 1);
  for (let shift = 0; shift < 8 * KEY_BYTES; shift += 8) {
    starts.fill(0);
    for (let index = 0; index < keys.length; index++) starts[((keys[index] >>> shift) & 0xff) + 1]++;
    for (let digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (let index = 0; index < keys.length; index++) {
      const to = starts[(keys[index] >>> shift) & 0xff]++;
      spareKeys[to] = keys[index];
      spareOrder[to] = order[index];
    }
    [keys, spareKeys, order, spareOrder] = [spareKeys, keys, spareOrder, order];
  }
}

export class StringSorter {
  readonly #view: DataView;
  readonly #offsets: Uint32Array;

  constructor({ bytes, offsets }: ByteStrings) {
    this.#view = viewOf(bytes);
    this.#offsets = offsets;
  }

  /** The numbers of all the strings, in the order of their bytes. */
  order(): Uint32Array {
    const order = allocate(Uint32Array, this.#offsets.length - 1);
    for (let index = 0; index < order.length; index++) order[index] = index;
    this.#sort(order, 0, order.length, 0, 0);
    return order;
  }

  /** `shared` is how many bytes they are known to begin with. */
  compare(a: number, b: number, shared = 0): number {
    const length = this.#sharedLength(a, b, shared, this.#lengthOf(a));
    if (length === this.#lengthOf(a)) return length - this.#lengthOf(b);
    if (length === this.#lengthOf(b)) return 1;
    return this.#view.getUint8(this.#offsets[a] + length) - this.#view.getUint8(this.#offsets[b] + length);
  }

  #lengthOf(string: number): number {
    return (this.#offsets[string + 1] - this.#offsets[string]) | 0;
  }

  /** How many bytes two strings both begin with: at least `known`, and counting no further than `most`. */
  #sharedLength(a: number, b: number, known: number, most: number): number {
    const view = this.#view;
    const left = this.#offsets[a] | 0;
    const right = this.#offsets[b] | 0;
    const end = Math.min(most, this.#lengthOf(b));
    let at = known;
    while (at + 4 <= end && view.getInt32(left + at, true) === view.getInt32(right + at, true)) at += 4;
    while (at < end && view.getUint8(left + at) === view.getUint8(right + at)) at++;
    return at;
  }

  #keyOf(string: number, skipped: number): number {
    const start = this.#offsets[string] + skipped;
    const end = this.#offsets[string + 1];
    if (start + KEY_BYTES <= end) return this.#view.getInt32(start);
    let key = 0;
    for (let at = start; at < start + KEY_BYTES; at++) key = (key << 8) | (at < end ? this.#view.getUint8(at) : 0);
    return key;
  }

  #sort(order: Uint32Array, start: number, end: number, sharedBefore: number, rounds: number): void {
    if (end - start < RADIX_SORTED_MIN) this.#insertionSort(order, start, end, sharedBefore);
    else if (rounds === ROUNDS_MAX) order.subarray(start, end).sort((a, b) => this.compare(a, b, sharedBefore));
    else this.#sortByKeys(order.subarray(start, end), sharedBefore, rounds);
  }

  /** Sorts by the first bytes in which the strings differ, and then each tie by those that follow. */
  #sortByKeys(order: Uint32Array, sharedBefore: number, rounds: number): void {
    let shared = this.#lengthOf(order[0]);
    for (let index = 1; index < order.length && shared > sharedBefore; index++)
      shared = this.#sharedLength(order[0], order[index], sharedBefore, shared);
    if (shared === this.#lengthOf(order[0])) return;
    const keys = allocate(Uint32Array, order.length);
    for (let index = 0; index < order.length; index++) keys[index] = this.#keyOf(order[index], shared);
    radixSort(keys, order);
    for (let start = 0, end = 1; start < order.length; start = end++) {
      while (end < order.length && keys[end] === keys[start]) end++;
      // Strings that end within an equal key are equal.
      if (end - start > 1 && this.#lengthOf(order[start]) > shared + KEY_BYTES)
        this.#sort(order, start, end, shared + KEY_BYTES, rounds + 1);
    }
  }

  #insertionSort(order: Uint32Array, start: number, end: number, shared: number): void {
    for (let index = start + 1; index < end; index++) {
      const string = order[index];
      let to = index;
      for (; to > start && this.compare(order[to - 1], string, shared) > 0; to--) order[to] = order[to - 1];
      order[to] = string;
    }
  }
}
