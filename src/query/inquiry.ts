import { setImmediate } from 'node:timers/promises';
import { holdingsOf } from '../catalog/manifest.js';
import { figure, limitExceeded } from '../model/errors.js';
import { CELLS_MAX, type Eventually, Sheet } from './figures.js';
import type { Aggregate, Job, JobResult } from './job.js';
import type { Pacer } from './reading.js';
import type { Selection } from './selection.js';
import { EMPTY_SERIES, type Series, type Span, seriesOf, spanOf } from './series.js';
import type { Session } from './session.js';
import { DistinctTally, type ExtentTally } from './tallies.js';

export interface Plan {
  readonly index: string;
  readonly segmentsTotal: number;
  readonly segmentsMatched: number;
  readonly blocksRead: number;
}

const REQUEST_BUCKETS_MAX = 2_000_000;
const REQUEST_KEYS_MAX = 12_000_000;

function keysHeld({ tally, keys }: JobResult, { edges }: Job): number {
  if (!(tally instanceof DistinctTally)) return keys.length;
  const cells = (edges.length - 1) * Math.max(1, keys.length);
  let held = 0;
  for (let cell = 0; cell < cells; cell++) held += tally.countAt(cell);
  return held;
}

/** The memory that the inquiries of one request hold between them. Each has limits of its own, but aliases add up. */
class Allowance {
  /** A request has one pacer, whichever versions it reads. */
  static readonly #ofRequest = new WeakMap<Pacer, Allowance>();
  readonly seriesOfKey = new Map<string, Eventually<Series>>();
  readonly #counted = new Set<JobResult>();
  #buckets = 0;
  #keys = 0;
  #lastGathering: Promise<unknown> = Promise.resolve();

  static of({ pacer }: Session): Allowance {
    const allowance = Allowance.#ofRequest.get(pacer) ?? new Allowance();
    Allowance.#ofRequest.set(pacer, allowance);
    return allowance;
  }

  takeBuckets(buckets: number): void {
    this.#buckets += buckets;
    if (this.#buckets <= REQUEST_BUCKETS_MAX) return;
    throw limitExceeded(
      `The request's series have more than ${figure(REQUEST_BUCKETS_MAX)} buckets in all. Use a coarser granularity, or several requests.`,
    );
  }

  /** Runs a job whose size is known only once it is done. Such jobs go one by one, so that they overshoot little. */
  gather(session: Session, job: Job): Promise<JobResult> {
    const gathering = this.#lastGathering.then(async () => {
      if (this.#keys > REQUEST_KEYS_MAX) {
        throw limitExceeded(
          `The request meets more than ${figure(REQUEST_KEYS_MAX)} groups and distinct values in all. Narrow the filters, or use several requests.`,
        );
      }
      const result = await session.run(job);
      if (!this.#counted.has(result)) this.#keys += keysHeld(result, job);
      this.#counted.add(result);
      return result;
    });
    this.#lastGathering = gathering.catch(() => undefined);
    return gathering;
  }
}

/** One selection on one version. */
export class Inquiry {
  readonly session: Session;
  readonly selection: Selection;
  readonly sheet: Sheet;
  /** All that was started for it, for the plan to wait on and add up. */
  readonly #work: Set<Promise<unknown>>;
  readonly #allowance: Allowance;
  #series: Eventually<Series> | undefined;

  constructor(session: Session, selection: Selection, work = new Set<Promise<unknown>>()) {
    this.session = session;
    this.selection = selection;
    this.#work = work;
    this.#allowance = Allowance.of(session);
    this.sheet = new Sheet(selection, { filter: selection.filter }, this.run, this.series);
  }

  readonly run = (job: Job): Promise<JobResult> => {
    const isOpenEnded = job.aggregate.kind === 'distinct' || (job.grouping && !job.grouping.keys);
    return this.track(isOpenEnded ? this.#allowance.gather(this.session, job) : this.session.run(job));
  };

  readonly series = (): Eventually<Series> => {
    const { from, to } = this.selection.range;
    this.#series ??= Number.isFinite(to - from)
      ? this.#seriesOver(spanOf(this.selection, from, to))
      : this.#seriesOfEvents();
    return this.#series;
  };

  /** The series, for a page of that many groups. */
  seriesForGroups(groups: number): Eventually<Series> {
    const take = (series: Series): Series => {
      const cells = groups * (series.edges.length - 1);
      // A page that is too large by itself has a refusal of its own.
      if (cells <= CELLS_MAX) this.#allowance.takeBuckets(cells);
      return series;
    };
    const series = this.series();
    return series instanceof Promise ? series.then(take) : take(series);
  }

  /** One aggregate over the whole range, for every group that has events. */
  allGroups(by: readonly string[], aggregate: Aggregate, filter = this.selection.filter): Promise<JobResult> {
    return this.run({ ...this.sheet.totals.job, filter, grouping: { by }, aggregate });
  }

  track<Result>(work: Promise<Result>): Promise<Result> {
    this.#work.add(work);
    return work;
  }

  on(session: Session): Inquiry {
    return new Inquiry(session, this.selection, this.#work);
  }

  /** What the selection's other fields read, once they are all done. If there are none, what its total reads. */
  async plan(): Promise<Plan> {
    const results = await this.#finishedJobs();
    if (results.length === 0) {
      await this.sheet.totals.tally({ kind: 'count' });
      results.push(...(await this.#finishedJobs()));
    }
    const { dataset } = this.selection;
    const reports = results.map(({ report }) => report);
    const busiest = reports.reduce((most, report) => (report.blocksRead > most.blocksRead ? report : most));
    return {
      index: [...busiest.order, dataset.time.name].join(', '),
      segmentsTotal: holdingsOf(this.session.manifest, dataset.name).runs.segments,
      segmentsMatched: reports.reduce((most, { segmentsMatched }) => Math.max(most, segmentsMatched), 0),
      blocksRead: reports.reduce((sum, { blocksRead }) => sum + blocksRead, 0),
    };
  }

  async #finishedJobs(): Promise<JobResult[]> {
    for (;;) {
      const started = this.#work.size;
      const outcomes = await Promise.allSettled(this.#work);
      // Nested fields start their jobs only after their parents resolve.
      await setImmediate();
      if (this.#work.size > started) continue;
      const values = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value as object] : []));
      return [...new Set(values)].filter((value): value is JobResult => 'report' in value);
    }
  }

  async #seriesOfEvents(): Promise<Series> {
    const { firstTick, lastTick } = await this.sheet.totals.tally<ExtentTally>({ kind: 'extent' });
    return firstTick > lastTick ? EMPTY_SERIES : this.#seriesOver(spanOf(this.selection, firstTick, lastTick));
  }

  #seriesOver(span: Span): Eventually<Series> {
    this.#allowance.takeBuckets(span.buckets);
    const { seriesOfKey } = this.#allowance;
    const series = seriesOfKey.get(span.key) ?? seriesOf(this.selection, span, this.session.pacer);
    seriesOfKey.set(span.key, series);
    if (!(series instanceof Promise)) return series;
    // A later alias may have passed the limit meanwhile, and then no scan is worth starting.
    return this.track(series).then((built) => {
      this.#allowance.takeBuckets(0);
      return built;
    });
  }
}
