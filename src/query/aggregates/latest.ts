// The sum of a gauge's levels at the end of each bucket. A level is added to the first bucket whose end it reaches, and
// taken from the one after the last, so its cost does not depend on how long it holds.
import type { Gauge } from '../../model/schema/dataset.js';
import type { Exact } from '../../util/exact.js';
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

  add(group: number, level: Exact, _from: number, _to: number, first: number, last: number): void {
    if (first === last) return;
    const buckets = this.#buckets;
    this.#changes.addTerm(group * buckets + first, level);
    if (last < buckets) this.#changes.addTerm(group * buckets + last, -level);
    if (first < this.#firstBuckets[group]) this.#firstBuckets[group] = first;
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
