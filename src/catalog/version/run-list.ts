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
  /** Those that summarise a gauge's levels in other runs. */
  readonly summaries: readonly Run[];
  readonly segments: number;
  /** The running maximum of `lastTick`. It never decreases, even where runs overlap, so it can be binary searched. */
  readonly #maxLastTicks: readonly number[];
  /** By the summary that they use. */
  readonly #listsForGauges = new Map<Run | undefined, RunList>();

  /** With `showsLevels`, levels are listed as if they were events. */
  constructor(runs: readonly Run[], { showsLevels = false } = {}) {
    const isLevels = (run: Run): boolean => !showsLevels && run.levelsOf !== undefined;
    this.all = runs.filter((run) => !run.isRetired && !isLevels(run)).sort((a, b) => a.firstTick - b.firstTick);
    this.levels = runs.filter((run) => isLevels(run) && !run.covers);
    this.summaries = runs.filter((run) => isLevels(run) && run.covers);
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
    return [...this.withLevels, ...this.summaries, ...this.retired];
  }

  /** -Infinity if there is no run. */
  get lastTick(): number {
    return this.#maxLastTicks.at(-1) ?? -Infinity;
  }

  /** The runs to read for a gauge's levels from `tick` on: with those that retention kept, and a summary in place of old runs. */
  forGauge(name: string, tick: number): RunList {
    const summary = this.summaries.find(({ levelsOf, lastTick }) => levelsOf === name && lastTick < tick);
    if (!summary && this.levels.length === 0) return this;
    let list = this.#listsForGauges.get(summary);
    if (!list) {
      const covered = new Set(summary?.covers);
      const uncovered = this.withLevels.filter(({ id }) => !covered.has(id));
      list = new RunList(summary ? [summary, ...uncovered] : uncovered, { showsLevels: true });
      this.#listsForGauges.set(summary, list);
    }
    return list;
  }

  /** The summaries that stand for a run which is not in the list. */
  get staleSummaries(): Run[] {
    const ids = new Set(this.summaries.length > 0 ? this.withLevels.map(({ id }) => id) : []);
    return this.summaries.filter(({ covers }) => covers?.some((id) => !ids.has(id)));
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
