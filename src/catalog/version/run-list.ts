// An immutable list of runs that can be searched by time range.
import type { TickRange } from '../../model/time/time.js';
import { partitionPoint } from '../../util/lists.js';
import type { Run } from './run.js';

/** A dataset's runs in time order. They may overlap. */
export class RunList {
  readonly all: readonly Run[];
  readonly segments: number;
  /** The running maximum of `lastTick`. It never decreases, even where runs overlap, so it can be binary searched. */
  readonly #maxLastTicks: readonly number[];

  constructor(runs: readonly Run[]) {
    this.all = runs.toSorted((a, b) => a.firstTick - b.firstTick);
    this.segments = runs.reduce((sum, run) => sum + run.segments.length, 0);
    let maxLastTick = -Infinity;
    this.#maxLastTicks = this.all.map(({ lastTick }) => {
      maxLastTick = Math.max(maxLastTick, lastTick);
      return maxLastTick;
    });
  }

  overlapping({ from, to }: TickRange): Run[] {
    if (from >= to) return [];
    const start = partitionPoint(0, this.all.length, (index) => this.#maxLastTicks[index] < from);
    const end = partitionPoint(start, this.all.length, (index) => this.all[index].firstTick < to);
    return this.all.slice(start, end).filter(({ lastTick }) => lastTick >= from);
  }

  edited(add: readonly Run[], removedIds: readonly string[]): RunList {
    if (add.length + removedIds.length === 0) return this;
    const removed = new Set(removedIds);
    return new RunList([...this.all.filter(({ id }) => !removed.has(id)), ...add]);
  }
}
