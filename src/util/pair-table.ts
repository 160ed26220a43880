// A hash table that numbers pairs of 32-bit integers. It is several times faster than a Map, and makes no garbage.

const SLOT_WORDS = 3;
const FIRST_CAPACITY_BITS = 4;

export function doubled(numbers: Int32Array, lengthMin = 0): Int32Array<ArrayBuffer> {
  const larger = new Int32Array(Math.max(2 * numbers.length, lengthMin));
  larger.set(numbers);
  return larger;
}

/** Pairs are numbered from 0, in the order in which they are added. */
export class PairTable {
  size = 0;
  /** Each slot is a pair, and its number plus one. */
  #slots = new Int32Array(SLOT_WORDS << FIRST_CAPACITY_BITS);
  #capacityBits = FIRST_CAPACITY_BITS;

  /** Adds the pair if it is new. */
  numberOf(a: number, b: number): number {
    const at = this.#slotOf(a, b);
    const known = this.#slots[at + 2];
    return known === 0 ? this.#add(at, a, b) : known - 1;
  }

  /** Gives -1 for a pair that was never added. */
  find(a: number, b: number): number {
    return this.#slots[this.#slotOf(a, b) + 2] - 1;
  }

  #slotOf(a: number, b: number): number {
    const slots = this.#slots;
    const mask = (1 << this.#capacityBits) - 1;
    let slot = Math.imul((Math.imul(a, 0x85ebca6b) + b) | 0, 0x9e3779b1) >>> (32 - this.#capacityBits);
    for (; ; slot = (slot + 1) & mask) {
      const at = SLOT_WORDS * slot;
      if (slots[at + 2] === 0 || (slots[at] === a && slots[at + 1] === b)) return at;
    }
  }

  #add(at: number, a: number, b: number): number {
    this.#put(at, a, b, ++this.size);
    if (2 * this.size > 1 << this.#capacityBits) this.#grow();
    return this.size - 1;
  }

  #put(at: number, a: number, b: number, numberPlusOne: number): void {
    this.#slots[at] = a;
    this.#slots[at + 1] = b;
    this.#slots[at + 2] = numberPlusOne;
  }

  #grow(): void {
    const old = this.#slots;
    this.#slots = new Int32Array(SLOT_WORDS << ++this.#capacityBits);
    for (let at = 0; at < old.length; at += SLOT_WORDS)
      if (old[at + 2] !== 0) this.#put(this.#slotOf(old[at], old[at + 1]), old[at], old[at + 1], old[at + 2]);
  }
}
