// Lazily computed aggregates. Each is computed when first requested, once for all groups and buckets.

import type { Measure } from '../../model/schema/dataset.js';
import { toOutput } from '../../model/values/coerce.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type {
  Accumulator,
  CountAccumulator,
  DistinctAccumulator,
  ExtremeAccumulator,
  SumAccumulator,
} from '../aggregates/accumulators.js';
import { type Aggregate, aggregateKey, type Job, type JobResult } from '../aggregates/job.js';

export type Amount = ReturnType<typeof toOutput>;

/** The accumulators for one set of buckets and groups, by aggregate. */
export class AggregateTable {
  readonly job: Omit<Job, 'aggregate'>;
  readonly #run: (job: Job) => Promise<JobResult>;
  readonly #accumulators = new Map<string, PromiseOrValue<Accumulator>>();

  constructor(job: Omit<Job, 'aggregate'>, run: (job: Job) => Promise<JobResult>) {
    this.job = job;
    this.#run = run;
  }

  accumulator<Kind extends Accumulator>(aggregate: Aggregate): PromiseOrValue<Kind> {
    const key = aggregateKey(aggregate);
    let accumulator = this.#accumulators.get(key);
    if (!accumulator) {
      const { dataset, filter, grouping, edges, edgesKey } = this.job;
      accumulator = this.#run({ dataset, filter, grouping, edges, edgesKey, aggregate }).then((result) => {
        this.#accumulators.set(key, result.accumulator);
        return result.accumulator;
      });
      this.#accumulators.set(key, accumulator);
    }
    return accumulator as PromiseOrValue<Kind>;
  }
}

/** The aggregates of one group and bucket of an `AggregateTable`. */
export class AggregateCell {
  readonly #table: AggregateTable;
  readonly #cell: number;

  constructor(table: AggregateTable, cell: number) {
    this.#table = table;
    this.#cell = cell;
  }

  total(): PromiseOrValue<number> {
    return andThen(this.#table.accumulator<CountAccumulator>({ kind: 'count' }), ({ counts }) => counts[this.#cell]);
  }

  sum(measure: Measure): PromiseOrValue<Amount> {
    return andThen(this.#table.accumulator<SumAccumulator>({ kind: 'sum', measure }), (sums) =>
      toOutput(sums.sumAt(this.#cell), measure),
    );
  }

  avg(measure: Measure): PromiseOrValue<number | null> {
    return andThen(this.#table.accumulator<SumAccumulator>({ kind: 'sum', measure }), (sums) =>
      sums.averageAt(this.#cell),
    );
  }

  extreme(kind: 'min' | 'max', measure: Measure): PromiseOrValue<Amount> {
    return andThen(this.#table.accumulator<ExtremeAccumulator>({ kind, measure }), ({ extremes }) =>
      toOutput(extremes[this.#cell], measure),
    );
  }

  distinct(dimension: string): PromiseOrValue<number> {
    return andThen(this.#table.accumulator<DistinctAccumulator>({ kind: 'distinct', dimension }), (sets) =>
      sets.countAt(this.#cell),
    );
  }
}
