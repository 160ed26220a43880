// Lazily computed aggregates. Each is computed when first requested, once for all groups and buckets.

import type { Gauge, Measure } from '../../model/schema/dataset.js';
import { UNIT_MS } from '../../model/time/time.js';
import { toOutput } from '../../model/values/coerce.js';
import { allReady, andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { Accumulator, AnyAccumulator } from '../aggregates/accumulator.js';
import type { CountAccumulator } from '../aggregates/count.js';
import type { DistinctAccumulator } from '../aggregates/distinct.js';
import type { ExtremeAccumulator } from '../aggregates/extreme.js';
import type { IntegralAccumulator } from '../aggregates/integral.js';
import type { Aggregate, Job, JobResult } from '../aggregates/job.js';
import type { LatestAccumulator } from '../aggregates/latest.js';
import type { QuantileAccumulator } from '../aggregates/quantile.js';
import type { SumAccumulator } from '../aggregates/sum.js';

export type Amount = ReturnType<typeof toOutput>;

interface Started {
  readonly kind: Aggregate['kind'];
  readonly subject: string | undefined;
  accumulator: PromiseOrValue<AnyAccumulator>;
}

/** The name of the measure or dimension that is aggregated, if there is one. */
function subjectOf(aggregate: Aggregate): string | undefined {
  if ('measure' in aggregate) return aggregate.measure.name;
  return 'dimension' in aggregate ? aggregate.dimension : undefined;
}

/** The accumulators for one set of buckets and groups, by aggregate. */
export class AggregateTable {
  readonly job: Omit<Job, 'aggregate'>;
  readonly #run: (job: Job) => Promise<JobResult>;
  /** Searched once for each field of each row. It is short, so that is faster than building a key for a map. */
  readonly #started: Started[] = [];

  constructor(job: Omit<Job, 'aggregate'>, run: (job: Job) => Promise<JobResult>) {
    this.job = job;
    this.#run = run;
  }

  accumulator<Kind extends AnyAccumulator>(aggregate: Aggregate): PromiseOrValue<Kind> {
    const { kind } = aggregate;
    const subject = subjectOf(aggregate);
    for (const started of this.#started) {
      if (started.subject === subject && started.kind === kind) return started.accumulator as PromiseOrValue<Kind>;
    }
    return this.#start(aggregate) as Promise<Kind>;
  }

  #start(aggregate: Aggregate): PromiseOrValue<AnyAccumulator> {
    const { dataset, filter, grouping, edges, edgesKey } = this.job;
    const started: Started = {
      kind: aggregate.kind,
      subject: subjectOf(aggregate),
      accumulator: this.#run({ dataset, filter, grouping, edges, edgesKey, aggregate }).then((result) => {
        started.accumulator = result.accumulator;
        return result.accumulator;
      }),
    };
    this.#started.push(started);
    return started.accumulator;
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
    const parts = allReady<Accumulator>([
      this.#table.accumulator({ kind: 'sum', measure }),
      this.#table.accumulator({ kind: 'present', measure }),
    ]) as PromiseOrValue<[SumAccumulator, CountAccumulator]>;
    return andThen(parts, ([sums, { counts }]) => {
      const present = counts[this.#cell];
      return present === 0 ? null : Number(sums.sumAt(this.#cell)) / (present * 10 ** measure.scale);
    });
  }

  extreme(kind: 'min' | 'max', measure: Measure): PromiseOrValue<Amount> {
    return andThen(this.#table.accumulator<ExtremeAccumulator>({ kind, measure }), ({ extremes }) =>
      toOutput(extremes[this.#cell], measure),
    );
  }

  quantile(q: number, measure: Measure): PromiseOrValue<Amount> {
    return andThen(this.#table.accumulator<QuantileAccumulator>({ kind: 'quantile', measure }), (values) =>
      andThen(values.quantileAt(this.#cell, q), (amount) => toOutput(amount, measure)),
    );
  }

  latest(measure: Gauge): PromiseOrValue<Amount> {
    return andThen(this.#table.accumulator<LatestAccumulator>({ kind: 'latest', measure }), (levels) =>
      toOutput(levels.levelAt(this.#cell), measure),
    );
  }

  integral(unitMs: number, measure: Gauge): PromiseOrValue<number> {
    return andThen(this.#table.accumulator<IntegralAccumulator>({ kind: 'integral', measure }), (areas) =>
      areas.integralAt(this.#cell, UNIT_MS[this.#table.job.dataset.granularity], unitMs),
    );
  }

  distinct(dimension: string): PromiseOrValue<number> {
    return andThen(
      this.#table.accumulator<DistinctAccumulator>({ kind: 'distinct', dimension }),
      ({ counts }) => counts[this.#cell],
    );
  }
}
