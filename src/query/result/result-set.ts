// Arranges a selection's aggregates by group (rows) and by time bucket.

import type { Filter } from '../../model/filter/filter.js';
import { UNIT_MS } from '../../model/time/time.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { Grouping } from '../aggregates/aggregator.js';
import type { CountAccumulator } from '../aggregates/count.js';
import type { Job, JobResult } from '../aggregates/job.js';
import type { Selection } from '../plan/selection.js';
import type { Series } from '../plan/series.js';
import { AggregateCell, AggregateTable } from './aggregate-table.js';

export const CELLS_MAX = 1_000_000;

export class Bucket extends AggregateCell {
  startMs = 0;
  endMs = 0;
  partial = false;
}

/** A selection's totals and series, for the whole of it or for a page of its groups. */
export class ResultSet {
  readonly selection: Selection;
  readonly #job: Pick<Job, 'dataset' | 'filter' | 'grouping'>;
  readonly #run: (job: Job) => Promise<JobResult>;
  readonly #findSeries: () => PromiseOrValue<Series>;
  #totals: AggregateTable | undefined;
  #bucketed: PromiseOrValue<{ series: Series; table: AggregateTable }> | undefined;

  constructor(
    selection: Selection,
    scope: { readonly filter: Filter; readonly grouping?: Grouping },
    run: (job: Job) => Promise<JobResult>,
    findSeries: () => PromiseOrValue<Series>,
  ) {
    this.selection = selection;
    this.#job = { dataset: selection.dataset, filter: scope.filter, grouping: scope.grouping };
    this.#run = run;
    this.#findSeries = findSeries;
  }

  get totals(): AggregateTable {
    const { from, to } = this.selection.range;
    this.#totals ??= this.#table([from, to], `${from} ${to}`);
    return this.#totals;
  }

  #table(edges: readonly number[], edgesKey: string): AggregateTable {
    const { dataset, filter, grouping } = this.#job;
    return new AggregateTable({ dataset, filter, grouping, edges, edgesKey }, this.#run);
  }

  bucketed(): PromiseOrValue<{ series: Series; table: AggregateTable }> {
    this.#bucketed ??= andThen(this.#findSeries(), (series) => {
      const { edges, edgesKey } = series;
      const cells = (edges.length - 1) * (this.#job.grouping?.keys?.length ?? 1);
      if (cells > CELLS_MAX) {
        throw limitExceeded(
          `The page's groups have ${formatCount(cells)} buckets in all, and the limit is ${formatCount(CELLS_MAX)}. ` +
            'Use a smaller first, or a coarser granularity.',
        );
      }
      // Replacing the promise lets later rows read the table without waiting.
      this.#bucketed = { series, table: this.#table(edges, edgesKey) };
      return this.#bucketed;
    });
    return this.#bucketed;
  }
}

/** One row of a result set: aggregates over the whole time range, and a series of buckets. */
export class ResultRow extends AggregateCell {
  readonly #resultSet: ResultSet;
  readonly #row: number;
  // Both lists are kept. Otherwise every alias would build its own before the response budget could reject any.
  #counts: PromiseOrValue<number[]> | undefined;
  #buckets: PromiseOrValue<Bucket[]> | undefined;

  constructor(resultSet: ResultSet, row: number) {
    super(resultSet.totals, row);
    this.#resultSet = resultSet;
    this.#row = row;
  }

  count(): PromiseOrValue<number | number[]> {
    if (!this.#resultSet.selection.isSeries) return this.total();
    this.#counts ??= andThen(this.#resultSet.bucketed(), ({ series, table }) => {
      const buckets = series.edges.length - 1;
      return andThen(table.accumulator<CountAccumulator>({ kind: 'count' }), (counts) =>
        counts.slice(this.#row * buckets, (this.#row + 1) * buckets),
      );
    });
    return this.#counts;
  }

  buckets(): PromiseOrValue<Bucket[]> {
    const tickMs = UNIT_MS[this.#resultSet.selection.dataset.granularity];
    this.#buckets ??= andThen(
      this.#resultSet.bucketed(),
      ({ series: { edges, startsPartway, endsPartway }, table }) => {
        const length = edges.length - 1;
        const buckets: Bucket[] = [];
        for (let index = 0; index < length; index++) {
          const bucket = new Bucket(table, this.#row * length + index);
          bucket.startMs = edges[index] * tickMs;
          bucket.endMs = edges[index + 1] * tickMs;
          bucket.partial = (index === 0 && startsPartway) || (index === length - 1 && endsPartway);
          buckets.push(bucket);
        }
        return buckets;
      },
    );
    return this.#buckets;
  }
}
