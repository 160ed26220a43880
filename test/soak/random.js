import { createHash } from 'node:crypto';

/** Numbers that follow from the names given, by Marsaglia's xorshift. */
export class Random {
  #state;

  constructor(...names) {
    this.#state = createHash('sha256').update(names.join()).digest().readInt32LE() || 1;
  }

  /** In [0, 1). */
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
