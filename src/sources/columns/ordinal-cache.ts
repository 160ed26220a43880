// Remembers the ordinal that each spelling of a dimension's value was given, so that a spelling is read only once.
import { randomInt } from 'node:crypto';
import { copyBytes, viewOf } from '../../columnar/byte-strings.js';

const FIRST_ENTRIES = 64;
/** Beyond this a column hardly repeats, and remembering more of it would only cost memory. */
const ENTRIES_MAX = 2 ** 20;
/** Random, so that no file can be made whose values all collide. It never affects a result. */
const SEED = randomInt(2 ** 30);

// An entry is `ordinal: f64 | length: i32 | the spelling's bytes`, so that a hit reads one stretch of memory.
const LENGTH_AT = 8;
const SPELLING_AT = 12;

function stir(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

// Both functions go by four bytes. The last four may overlap those before, which spares a loop over the remainder.
function hashOf(text: DataView, start: number, end: number): number {
  let hash = SEED ^ (end - start);
  if (end - start < 4) for (let at = start; at < end; at++) hash = stir(hash, text.getUint8(at));
  else {
    for (let at = start; at < end - 4; at += 4) hash = stir(hash, text.getInt32(at, true));
    hash = stir(hash, text.getInt32(end - 4, true));
  }
  // Odd, since zero marks a free slot.
  return stir(hash, 0) | 1;
}

function areSameBytes(text: DataView, start: number, end: number, other: DataView, otherStart: number): boolean {
  const shift = otherStart - start;
  if (end - start < 4) {
    for (let at = start; at < end; at++) if (text.getUint8(at) !== other.getUint8(at + shift)) return false;
    return true;
  }
  for (let at = start; at < end - 4; at += 4)
    if (text.getInt32(at, true) !== other.getInt32(at + shift, true)) return false;
  return text.getInt32(end - 4, true) === other.getInt32(end - 4 + shift, true);
}

/** Slots are pairs of a hash and its entry's offset, probed in order. */
function occupy(slots: Int32Array, hash: number, entry: number): void {
  const mask = slots.length - 2;
  let slot = hash & mask;
  while (slots[slot] !== 0) slot = (slot + 2) & mask;
  slots[slot] = hash;
  slots[slot + 1] = entry;
}

/** A hash table from ranges of one text to numbers. */
export class OrdinalCache {
  readonly #text: DataView;
  #slots = new Int32Array(4 * FIRST_ENTRIES);
  #entries = viewOf(new Uint8Array(32 * FIRST_ENTRIES));
  #usedBytes = 0;
  #size = 0;

  constructor(text: Uint8Array) {
    this.#text = viewOf(text);
  }

  /** NaN for a spelling that has not been added. */
  get(start: number, end: number): number {
    const slots = this.#slots;
    const entries = this.#entries;
    const mask = slots.length - 2;
    const hash = hashOf(this.#text, start, end);
    for (let slot = hash & mask; slots[slot] !== 0; slot = (slot + 2) & mask) {
      const entry = slots[slot + 1];
      if (slots[slot] !== hash || entries.getInt32(entry + LENGTH_AT, true) !== end - start) continue;
      if (areSameBytes(this.#text, start, end, entries, entry + SPELLING_AT)) return entries.getFloat64(entry, true);
    }
    return NaN;
  }

  add(start: number, end: number, ordinal: number): void {
    if (this.#size === ENTRIES_MAX) return;
    const entry = this.#usedBytes;
    this.#usedBytes += SPELLING_AT + end - start;
    if (this.#usedBytes > this.#entries.byteLength) this.#growEntries();
    if (4 * ++this.#size > this.#slots.length) this.#growSlots();
    this.#entries.setFloat64(entry, ordinal, true);
    this.#entries.setInt32(entry + LENGTH_AT, end - start, true);
    copyBytes(this.#text, start, end, this.#entries, entry + SPELLING_AT);
    occupy(this.#slots, hashOf(this.#text, start, end), entry);
  }

  #growEntries(): void {
    const larger = new Uint8Array(2 * this.#usedBytes);
    larger.set(new Uint8Array(this.#entries.buffer));
    this.#entries = viewOf(larger);
  }

  #growSlots(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(2 * old.length);
    for (let slot = 0; slot < old.length; slot += 2) if (old[slot] !== 0) occupy(this.#slots, old[slot], old[slot + 1]);
  }
}
