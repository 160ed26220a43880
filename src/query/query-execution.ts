// Executes one count: starts its jobs, builds its series, and reports what was read for the `plan` field.

import { setImmediate } from 'node:timers/promises';
import { datasetVersionOf } from '../catalog/version/manifest.js';
import { completeFromMs } from '../model/time/retention.js';
import { andThen, type PromiseOrValue } from '../util/promise-or-value.js';
import type { Grouping } from './aggregates/aggregator.js';
import type { ExtentAccumulator } from './aggregates/extent.js';
import type { Aggregate, Job, JobResult } from './aggregates/job.js';
import type { Selection } from './plan/selection.js';
import { EMPTY_SERIES, type Series, type Span, seriesOf, spanOf } from './plan/series.js';
import type { QueryBudget } from './query-budget.js';
import { CELLS_MAX, ResultSet } from './result/result-set.js';
import type { SegmentSummary } from './result/summary.js';
import { joinReports } from './scan/scan.js';
import type { Session } from './session.js';

export interface Plan {
  readonly index: string;
  readonly segmentsTotal: number;
  readonly segmentsMatched: number;
  readonly blocksRead: number;
  segments(): SegmentSummary[];
}

/** The execution of one selection against one version. */
export class QueryExecution {
  readonly session: Session;
  readonly selection: Selection;
  readonly resultSet: ResultSet;
  /** All work started for this selection, which `plan` waits for and summarises. */
  readonly #work: Set<Promise<unknown>>;
  readonly #budget: QueryBudget;
  #series: PromiseOrValue<Series> | undefined;

  constructor(session: Session, selection: Selection, work = new Set<Promise<unknown>>()) {
    this.session = session;
    this.selection = selection;
    this.#work = work;
    this.#budget = session.budget;
    this.resultSet = new ResultSet(
      selection,
      { filter: selection.filter, completeFromMs: this.completeFromMs },
      this.run,
      this.series,
    );
  }

  readonly run = (job: Job): Promise<JobResult> => {
    const isOpenEnded = job.aggregate.kind === 'distinct' || (job.grouping && !job.grouping.keys);
    return this.track(isOpenEnded ? this.#budget.runOpenEnded(() => this.session.run(job)) : this.session.run(job));
  };

  /** The instant from which retention has dropped nothing. A snapshot keeps that of its own time. */
  readonly completeFromMs = (): number => {
    const { dataset, asOf } = this.selection;
    const { droppedBeforeMs } = datasetVersionOf(this.session.manifest, dataset.name);
    return (asOf === undefined ? completeFromMs(dataset, droppedBeforeMs) : droppedBeforeMs) ?? -Infinity;
  };

  readonly series = (): PromiseOrValue<Series> => {
    const { from, to } = this.selection.range;
    this.#series ??= Number.isFinite(to - from)
      ? this.#seriesOver(spanOf(this.selection, from, to))
      : this.#seriesOfEvents();
    return this.#series;
  };

  /** The series for a page of `groups` groups. It charges the page's cells to the query budget. */
  seriesForGroups(groups: number): PromiseOrValue<Series> {
    return andThen(this.series(), (series) => {
      const cells = groups * (series.edges.length - 1);
      // `ResultSet.bucketed` refuses a page above `CELLS_MAX`, with a more specific error.
      if (cells <= CELLS_MAX) this.#budget.takeBuckets(cells);
      return series;
    });
  }

  /** One aggregate over the whole range, for every group that has events. */
  allGroups(grouping: Grouping, aggregate: Aggregate, filter = this.selection.filter): Promise<JobResult> {
    return this.run({ ...this.resultSet.totals.job, filter, grouping, aggregate });
  }

  track<Result>(work: Promise<Result>): Promise<Result> {
    this.#work.add(work);
    return work;
  }

  on(session: Session): QueryExecution {
    return session === this.session ? this : new QueryExecution(session, this.selection, this.#work);
  }

  /**
   * Waits for the count's other fields and reports what they read. If they ran no job, it runs and reports the total.
   */
  async plan(): Promise<Plan> {
    const results = await this.#finishedJobs();
    if (results.length === 0) {
      await this.resultSet.totals.accumulator({ kind: 'count' });
      results.push(...(await this.#finishedJobs()));
    }
    const { dataset } = this.selection;
    const { order, ...report } = joinReports([...new Set(results.map(({ report }) => report))]);
    return {
      ...report,
      index: [...order, dataset.time.name].join(', '),
      segmentsTotal: datasetVersionOf(this.session.manifest, dataset.name).runs.segments,
    };
  }

  async #finishedJobs(): Promise<JobResult[]> {
    for (;;) {
      const started = this.#work.size;
      const outcomes = await Promise.allSettled(this.#work);
      // Nested fields start their jobs only after their parents resolve.
      await setImmediate();
      const { resuming } = this.session.timeSlicer;
      await resuming;
      if (resuming || this.#work.size > started) continue;
      const values = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value as object] : []));
      return [...new Set(values)].filter((value): value is JobResult => 'report' in value);
    }
  }

  async #seriesOfEvents(): Promise<Series> {
    const rough = await this.resultSet.totals.accumulator<ExtentAccumulator>({ kind: 'extent' });
    const { firstTick, lastTick, stepTicks } = rough;
    if (firstTick > lastTick) return EMPTY_SERIES;
    // Rollups have found the steps in which the events begin and end, so only those two are read tick by tick.
    const [first, last] =
      stepTicks === 1
        ? [rough, rough]
        : await Promise.all(
            [firstTick, lastTick + 1 - stepTicks].map((from) => this.#exactExtent(from, from + stepTicks)),
          );
    return this.#seriesOver(spanOf(this.selection, first.firstTick, last.lastTick));
  }

  async #exactExtent(from: number, to: number): Promise<ExtentAccumulator> {
    const { range } = this.selection;
    const edges = [Math.max(from, range.from), Math.min(to, range.to)];
    const job = { ...this.resultSet.totals.job, edges, edgesKey: edges.join(' ') };
    return (await this.run({ ...job, aggregate: { kind: 'exactExtent' } })).accumulator as ExtentAccumulator;
  }

  #seriesOver(span: Span): PromiseOrValue<Series> {
    this.#budget.takeBuckets(span.buckets);
    const { seriesOfKey } = this.#budget;
    const series = seriesOfKey.get(span.key) ?? seriesOf(this.selection, span, this.session.timeSlicer);
    seriesOfKey.set(span.key, series);
    if (!(series instanceof Promise)) return series;
    // Check the budget again before scanning: another alias may have exceeded it while the series was being built.
    return this.track(series).then((built) => {
      this.#budget.takeBuckets(0);
      return built;
    });
  }
}
