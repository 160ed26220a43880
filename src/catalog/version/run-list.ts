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
  /** Those that hold only the levels that retention kept. */
  readonly levels: readonly Run[];
  readonly segments: number;
  /** The running maximum of `lastTick`. It never decreases, even where runs overlap, so it can be binary searched. */
  readonly #maxLastTicks: readonly number[];
  #showingLevels: RunList | undefined;

  /** With `showsLevels`, levels are listed as if they were events. */
  constructor(runs: readonly Run[], { showsLevels = false } = {}) {
    const isLevels = (run: Run): boolean => !showsLevels && run.levelsOf !== undefined;
    this.all = runs.filter((run) => !run.isRetired && !isLevels(run)).sort((a, b) => a.firstTick - b.firstTick);
    this.levels = runs.filter(isLevels);
    this.retired = runs.filter((run) => run.isRetired);
    this.segments = this.all.reduce((sum, run) => sum + run.segments.length, 0);
    let maxLastTick = -Infinity;
    this.#maxLastTicks = this.all.map(({ lastTick }) => {
      maxLastTick = Math.max(maxLastTick, lastTick);
      return maxLastTick;
    });
  }

  get withLevels(): Run[] {
    return [...this.all, ...this.levels];
  }

  /** Every run, of any kind. */
  get withRetired(): Run[] {
    return [...this.withLevels, ...this.retired];
  }

  get showingLevels(): RunList {
    this.#showingLevels ??= this.levels.length > 0 ? new RunList(this.withLevels, { showsLevels: true }) : this;
    return this.#showingLevels;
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
