// The sum of a gauge's levels at the end of each bucket. A level is added to the first bucket whose end it reaches, and
// taken from the one after the last, so its cost does not depend on how long it holds.
import type { Gauge } from '../../model/schema/dataset.js';
import type { Exact } from '../../util/exact.js';
import type { LevelVector } from '../gauges/level-vector.js';
import type { LevelAccumulator } from './accumulator.js';
import { SumAccumulator } from './sum.js';

export class LatestAccumulator implements LevelAccumulator {
  readonly #buckets: number;
  readonly #changes: SumAccumulator;
  /** For each group, the first bucket that ends with a level. A series never loses its level. */
  readonly #firstBuckets: Int32Array;
  readonly #levelsOfGroup: (readonly Exact[])[] = [];

  constructor(gauge: Gauge, edges: readonly number[], groups: number) {
    this.#buckets = edges.length - 1;
    this.#changes = new SumAccumulator(gauge);
    this.#changes.reserve(groups * this.#buckets);
    this.#firstBuckets = new Int32Array(groups).fill(this.#buckets);
  }

  add(vector: LevelVector): void {
    const { groups, firsts, lasts, length } = vector;
    const buckets = this.#buckets;
    for (let entry = 0; entry < length; entry++) {
      const group = groups[entry];
      if (firsts[entry] === lasts[entry] || group < 0) continue;
      const level = vector.levelAt(entry);
      this.#changes.addTerm(group * buckets + firsts[entry], level);
      if (lasts[entry] < buckets) this.#changes.addTerm(group * buckets + lasts[entry], -level);
      this.#firstBuckets[group] = Math.min(this.#firstBuckets[group], firsts[entry]);
    }
  }

  /** Null if no series has a level. */
  levelAt(cell: number): Exact | null {
    const buckets = this.#buckets;
    const [group, bucket] = [Math.floor(cell / buckets), cell % buckets];
    if (bucket < this.#firstBuckets[group]) return null;
    if (buckets === 1) return this.#changes.sumAt(cell);
    this.#levelsOfGroup[group] ??= this.#changes.runningSums(group * buckets, (group + 1) * buckets);
    return this.#levelsOfGroup[group][bucket];
  }
}
