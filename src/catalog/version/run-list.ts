// An immutable list of runs that can be searched by time range.
import type { TickRange } from '../../model/time/time.js';
import { partitionPoint } from '../../util/lists.js';
import type { Run } from './run.js';

/** A dataset's runs in time order. They may overlap. */
export class RunList {
  /** Those that hold events. */
  readonly all: readonly Run[];
  /** Those that hold only the ids of removed events. */
  readonly retired: readonly Run[];
  readonly segments: number;
  /** The running maximum of `lastTick`. It never decreases, even where runs overlap, so it can be binary searched. */
  readonly #maxLastTicks: readonly number[];

  constructor(runs: readonly Run[]) {
    this.all = runs.filter((run) => !run.isRetired).sort((a, b) => a.firstTick - b.firstTick);
    this.retired = runs.filter((run) => run.isRetired);
    this.segments = this.all.reduce((sum, run) => sum + run.segments.length, 0);
    let maxLastTick = -Infinity;
    this.#maxLastTicks = this.all.map(({ lastTick }) => {
      maxLastTick = Math.max(maxLastTick, lastTick);
      return maxLastTick;
    });
  }

  get withRetired(): Run[] {
    return [...this.all, ...this.retired];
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
    return new RunList([...this.withRetired.filter(({ id }) => !removed.has(id)), ...add]);
  }
}
