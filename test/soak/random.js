// A seeded random number generator (Marsaglia's xorshift), so that soak runs can be repeated.
import { createHash } from 'node:crypto';

export class Random {
  #state;

  constructor(...seeds) {
    this.#state = createHash('sha256').update(seeds.join()).digest().readInt32LE() || 1;
  }

  /** A number in [0, 1). */
  share() {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) / 2 ** 32;
  }

  below(end) {
    return Math.floor(this.share() * end);
  }

  pick(list) {
    return list[this.below(list.length)];
  }
}
