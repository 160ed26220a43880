// Orders groups by score or by key, sorting only as far as the pages requested so far.
import { roughRank, type Tuple } from '../../model/values/values.js';
import type { Exact } from '../../util/exact.js';
import { partitionPoint } from '../../util/lists.js';
import type { GroupKeys } from '../aggregates/group-index.js';

export const GROUPS_MAX = 5_000_000;
/** A range this short is sorted whole. */
const SORTED_WHOLE_MAX = 16;

/** All groups of a selection. An incremental quicksort, so the top ten of a million need no full sort. */
export class Ranking {
  readonly size: number;
  readonly #keys: GroupKeys;
  /** Lower comes first. These are rounded, so they only order groups for which they differ. */
  readonly #scores: Float64Array;
  readonly #compareTies: (a: number, b: number) => number;
  readonly #groups: Uint32Array;
  /** The groups before this position are in their final order. */
  #sortedEnd = 0;
  /** Falling positions that part the rest: no group before one of them ranks after a group from it on. */
  readonly #cuts: number[];

  /** Without scores, the order is by key. Ties in score are ordered by ascending key. */
  constructor(keys: GroupKeys, scoreOf: ((group: number) => Exact) | undefined, isDescending: boolean) {
    const sign = isDescending ? -1 : 1;
    this.size = keys.size;
    this.#keys = keys;
    this.#groups = new Uint32Array(keys.size);
    this.#scores = new Float64Array(keys.size);
    this.#cuts = [keys.size];
    let areExact = true;
    for (let group = 0; group < keys.size; group++) {
      const score = scoreOf ? scoreOf(group) : roughRank(keys.firstValueOf(group));
      areExact &&= typeof score === 'number';
      this.#groups[group] = group;
      this.#scores[group] = sign * Number(score);
    }
    this.#compareTies = (a, b) => {
      if (!scoreOf) return sign * keys.compare(a, b);
      return areExact || scoreOf(a) === scoreOf(b) ? keys.compare(a, b) : scoreOf(a) < scoreOf(b) ? -sign : sign;
    };
  }

  /** The keys of the groups ranked in [start, end). */
  slice(start: number, end: number): Tuple[] {
    const last = Math.min(end, this.size);
    while (this.#sortedEnd < last) this.#advance();
    return Array.from({ length: last - start }, (_, index) => this.#keys.keyOf(this.#groups[start + index]));
  }

  #isBefore(a: number, b: number): boolean {
    const scores = this.#scores;
    return scores[a] === scores[b] ? this.#compareTies(a, b) < 0 : scores[a] < scores[b];
  }

  /** Parts the first unsorted range in two, or sorts it if it is short. */
  #advance(): void {
    const groups = this.#groups;
    const start = this.#sortedEnd;
    const end = this.#cuts[this.#cuts.length - 1];
    if (end - start > SORTED_WHOLE_MAX) {
      this.#cuts.push(this.#partition(start, end));
      return;
    }
    for (let next = start + 1; next < end; next++) {
      const group = groups[next];
      const position = partitionPoint(start, next, (index) => this.#isBefore(groups[index], group));
      for (let index = next; index > position; index--) groups[index] = groups[index - 1];
      groups[position] = group;
    }
    this.#sortedEnd = this.#cuts.pop() as number;
  }

  /** Hoare's partition around a random group. It gives a position strictly inside the range. */
  #partition(start: number, end: number): number {
    const groups = this.#groups;
    const chosen = start + Math.floor(Math.random() * (end - start));
    const pivot = groups[chosen];
    groups[chosen] = groups[start];
    groups[start] = pivot;
    for (let low = start - 1, high = end; ; ) {
      do low++;
      while (this.#isBefore(groups[low], pivot));
      do high--;
      while (this.#isBefore(pivot, groups[high]));
      if (low >= high) return high + 1;
      const group = groups[low];
      groups[low] = groups[high];
      groups[high] = group;
    }
  }
}
