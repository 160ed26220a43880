// Lays figures out by group and bucket.
import { figure, limitExceeded } from '../model/errors.js';
import type { Filter } from '../model/filter.js';
import { UNIT_MS } from '../model/time.js';
import { after, type Eventually } from './eventually.js';
import { Figures, Grid } from './figures.js';
import type { Grouping, Job, JobResult } from './job.js';
import type { Selection } from './selection.js';
import type { Series } from './series.js';
import type { CountTally } from './tallies.js';

export const CELLS_MAX = 1_000_000;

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
