// Orders groups by score or by key, sorting only as far as the pages requested so far.
import { compareTuples, type Tuple } from '../../model/values/values.js';
import type { Exact } from '../../util/exact.js';

/** All groups of a selection. An incremental heapsort, so the top ten of a million need no full sort. */
export class Ranking {
  readonly size: number;
  readonly #keys: readonly Tuple[];
  readonly #isBefore: (a: number, b: number) => boolean;
  /** The first `#heapSize` entries are a heap of unranked groups. The ranked ones follow, in reverse order. */
  readonly #groups: Uint32Array;
  #heapSize: number;

  /** Without scores, the order is by key. Ties in score are ordered by ascending key. */
  constructor(keys: readonly Tuple[], scores: readonly Exact[] | undefined, isDescending: boolean) {
    this.size = keys.length;
    this.#keys = keys;
    this.#isBefore = (a, b) => {
      if (!scores) return compareTuples(keys[a], keys[b]) < 0 !== isDescending;
      if (scores[a] === scores[b]) return compareTuples(keys[a], keys[b]) < 0;
      return scores[a] < scores[b] !== isDescending;
    };
    this.#groups = new Uint32Array(keys.length).map((_, group) => group);
    this.#heapSize = keys.length;
    for (let parent = (keys.length >>> 1) - 1; parent >= 0; parent--) this.#siftDown(parent);
  }

  /** The keys of the groups ranked in [start, end). */
  slice(start: number, end: number): Tuple[] {
    const groups = this.#groups;
    const last = Math.min(end, this.size);
    while (this.size - this.#heapSize < last) {
      const best = groups[0];
      groups[0] = groups[--this.#heapSize];
      groups[this.#heapSize] = best;
      this.#siftDown(0);
    }
    return Array.from({ length: last - start }, (_, index) => this.#keys[groups[this.size - 1 - start - index]]);
  }

  #siftDown(parent: number): void {
    const groups = this.#groups;
    const group = groups[parent];
    for (let child = 2 * parent + 1; child < this.#heapSize; child = 2 * parent + 1) {
      if (child + 1 < this.#heapSize && this.#isBefore(groups[child + 1], groups[child])) child++;
      if (!this.#isBefore(groups[child], group)) break;
      groups[parent] = groups[child];
      parent = child;
    }
    groups[parent] = group;
  }
}
