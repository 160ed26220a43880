// The parts of an answer. Nothing is computed until it is asked for, and then once for all groups and buckets.
import { toOutput } from '../model/coerce.js';
import type { Measure } from '../model/dataset.js';
import { figure, limitExceeded } from '../model/errors.js';
import type { Filter } from '../model/filter.js';
import { UNIT_MS } from '../model/time.js';
import { type Aggregate, aggregateKey, type Grouping, type Job, type JobResult } from './job.js';
import type { Selection } from './selection.js';
import type { Series } from './series.js';
import type { CountTally, DistinctTally, ExtremeTally, SumTally, Tally } from './tallies.js';

export const CELLS_MAX = 1_000_000;

export type Eventually<Result> = Result | Promise<Result>;
export type Amount = ReturnType<typeof toOutput>;

/** Skips the promise where the value is at hand, which is most of the cost of a large series. */
function after<From, To>(value: Eventually<From>, use: (value: From) => Eventually<To>): Eventually<To> {
  return value instanceof Promise ? value.then(use) : use(value);
}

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

export class Bucket extends Figures {
  startMs = 0;
  endMs = 0;
  partial = false;
}

/** A selection's totals and series, for the whole of it or for a page of its groups. */
export class Sheet {
  readonly selection: Selection;
  readonly #job: Pick<Job, 'dataset' | 'filter' | 'grouping'>;
  readonly #run: (job: Job) => Promise<JobResult>;
  readonly #findSeries: () => Eventually<Series>;
  #totals: Grid | undefined;
  #bucketed: Eventually<{ series: Series; grid: Grid }> | undefined;

  constructor(
    selection: Selection,
    scope: { readonly filter: Filter; readonly grouping?: Grouping },
    run: (job: Job) => Promise<JobResult>,
    findSeries: () => Eventually<Series>,
  ) {
    this.selection = selection;
    this.#job = { dataset: selection.dataset, filter: scope.filter, grouping: scope.grouping };
    this.#run = run;
    this.#findSeries = findSeries;
  }

  get totals(): Grid {
    const { from, to } = this.selection.range;
    this.#totals ??= this.#grid([from, to], `${from} ${to}`);
    return this.#totals;
  }

  #grid(edges: readonly number[], edgesKey: string): Grid {
    const { dataset, filter, grouping } = this.#job;
    return new Grid({ dataset, filter, grouping, edges, edgesKey }, this.#run);
  }

  bucketed(): Eventually<{ series: Series; grid: Grid }> {
    this.#bucketed ??= after(this.#findSeries(), (series) => {
      const { edges, edgesKey } = series;
      const cells = (edges.length - 1) * (this.#job.grouping?.keys?.length ?? 1);
      if (cells > CELLS_MAX) {
        throw limitExceeded(
          `The page's groups have ${figure(cells)} buckets in all, and the limit is ${figure(CELLS_MAX)}. ` +
            'Use a smaller first, or a coarser granularity.',
        );
      }
      return { series, grid: this.#grid(edges, edgesKey) };
    });
    return this.#bucketed;
  }
}

/** One row of a sheet: figures over the whole range, and a series. */
export class Line extends Figures {
  readonly #sheet: Sheet;
  readonly #row: number;

  constructor(sheet: Sheet, row: number) {
    super(sheet.totals, row);
    this.#sheet = sheet;
    this.#row = row;
  }

  count(): Eventually<number | number[]> {
    if (!this.#sheet.selection.isSeries) return this.total();
    return after(this.#sheet.bucketed(), ({ series, grid }) => {
      const buckets = series.edges.length - 1;
      return after(grid.tally<CountTally>({ kind: 'count' }), ({ counts }) =>
        counts.slice(this.#row * buckets, (this.#row + 1) * buckets),
      );
    });
  }

  buckets(): Eventually<Bucket[]> {
    const tickMs = UNIT_MS[this.#sheet.selection.dataset.granularity];
    return after(this.#sheet.bucketed(), ({ series: { edges, startsPartway, endsPartway }, grid }) => {
      const length = edges.length - 1;
      return Array.from({ length }, (_, index) => {
        const bucket = new Bucket(grid, this.#row * length + index);
        bucket.startMs = edges[index] * tickMs;
        bucket.endMs = edges[index + 1] * tickMs;
        bucket.partial = (index === 0 && startsPartway) || (index === length - 1 && endsPartway);
        return bucket;
      });
    });
  }
}
