// The parts of an answer. Nothing is computed until it is asked for, and then once for all groups and buckets.
import { toOutput } from '../model/coerce.js';
import type { Measure } from '../model/dataset.js';
import { after, type Eventually } from './eventually.js';
import { type Aggregate, aggregateKey, type Job, type JobResult } from './job.js';
import type { CountTally, DistinctTally, ExtremeTally, SumTally, Tally } from './tallies.js';

export type Amount = ReturnType<typeof toOutput>;

/** Tallies over one set of buckets and groups. */
export class Grid {
  readonly job: Omit<Job, 'aggregate'>;
  readonly #run: (job: Job) => Promise<JobResult>;
  readonly #tallies = new Map<string, Eventually<Tally>>();

  constructor(job: Omit<Job, 'aggregate'>, run: (job: Job) => Promise<JobResult>) {
    this.job = job;
    this.#run = run;
  }

  tally<Kind extends Tally>(aggregate: Aggregate): Eventually<Kind> {
    const key = aggregateKey(aggregate);
    let tally = this.#tallies.get(key);
    if (!tally) {
      const { dataset, filter, grouping, edges, edgesKey } = this.job;
      tally = this.#run({ dataset, filter, grouping, edges, edgesKey, aggregate }).then((result) => {
        this.#tallies.set(key, result.tally);
        return result.tally;
      });
      this.#tallies.set(key, tally);
    }
    return tally as Eventually<Kind>;
  }
}

/** The aggregates of one cell of a grid. */
export class Figures {
  readonly #grid: Grid;
  readonly #cell: number;

  constructor(grid: Grid, cell: number) {
    this.#grid = grid;
    this.#cell = cell;
  }

  total(): Eventually<number> {
    return after(this.#grid.tally<CountTally>({ kind: 'count' }), ({ counts }) => counts[this.#cell]);
  }

  sum(measure: Measure): Eventually<Amount> {
    return after(this.#grid.tally<SumTally>({ kind: 'sum', measure }), (sums) =>
      toOutput(sums.sumAt(this.#cell), measure),
    );
  }

  avg(measure: Measure): Eventually<number | null> {
    return after(this.#grid.tally<SumTally>({ kind: 'sum', measure }), (sums) => sums.averageAt(this.#cell));
  }

  extreme(kind: 'min' | 'max', measure: Measure): Eventually<Amount> {
    return after(this.#grid.tally<ExtremeTally>({ kind, measure }), ({ extremes }) =>
      toOutput(extremes[this.#cell], measure),
    );
  }

  distinct(dimension: string): Eventually<number> {
    return after(this.#grid.tally<DistinctTally>({ kind: 'distinct', dimension }), (sets) => sets.countAt(this.#cell));
  }
}
