// A job computes one aggregate. Every field of a count's result comes from one, and jobs over the same rows share a scan.

import { type Filter, shortFilterKey } from '../../model/filter/filter.js';
import type { Dataset, Gauge, Measure } from '../../model/schema/dataset.js';
import { invariant } from '../../util/errors.js';
import { groupBy } from '../../util/lists.js';
import type { TimeSlicer } from '../../util/scheduling/time-slicer.js';
import { refuseRolledUp } from '../events/find-rows.js';
import { scanEarlierLevels } from '../gauges/carried-groups.js';
import { runGaugeJobs } from '../gauges/gauge-jobs.js';
import { joinReports, type ScanReport, scan, timeoutRemedy } from '../scan/scan.js';
import type { ScanContext } from '../scan/scan-context.js';
import type { Accumulator, AnyAccumulator } from './accumulator.js';
import { Aggregator, CELL_BYTES, dimensionsToTellApart, type Grouping } from './aggregator.js';
import { CountAccumulator } from './count.js';
import { DistinctAccumulator } from './distinct.js';
import { ExtentAccumulator } from './extent.js';
import { ExtremeAccumulator } from './extreme.js';
import type { GroupKeys } from './group-index.js';
import { QuantileAccumulator } from './quantile.js';
import { SeveralAccumulator } from './several.js';
import { PresentAccumulator, SumAccumulator } from './sum.js';

export type Aggregate =
  /** An extent is the first and last time. `extent` may read rollups, and so be too wide by less than their step. */
  | { readonly kind: 'count' | 'extent' | 'exactExtent' }
  | { readonly kind: 'sum' | 'present' | 'min' | 'max' | 'quantile'; readonly measure: Measure }
  | { readonly kind: 'latest' | 'integral'; readonly measure: Gauge }
  | { readonly kind: 'several'; readonly parts: readonly Aggregate[] }
  | { readonly kind: 'distinct'; readonly dimension: string };

export interface Job {
  readonly dataset: Dataset;
  readonly filter: Filter;
  readonly edges: readonly number[];
  /** Identifies `edges`, and is cheaper to compare. */
  readonly edgesKey: string;
  readonly grouping?: Grouping;
  readonly aggregate: Aggregate;
}

export interface JobResult {
  /** A cell's index is `group * buckets + bucket`. */
  readonly accumulator: AnyAccumulator;
  /** If there are more than the grouping's `groupsMax`, the scan was cut short. */
  readonly groups: GroupKeys;
  readonly report: ScanReport;
}

function aggregateKey(aggregate: Aggregate): string {
  if ('parts' in aggregate) return aggregate.parts.map(aggregateKey).join();
  if ('measure' in aggregate) return `${aggregate.kind} ${aggregate.measure.name}`;
  return 'dimension' in aggregate ? `${aggregate.kind} ${aggregate.dimension}` : aggregate.kind;
}

/** A key that is equal for jobs with the same result on one version. A job that lists its groups is its own key. */
export function jobKey(job: Job): string | Job {
  if (job.grouping?.keys) return job;
  const { dataset, aggregate, edgesKey, grouping, filter } = job;
  // JSON, since in joined text a missing grouping would look like a grouping by a dimension named `undefined`.
  return JSON.stringify([dataset.name, aggregateKey(aggregate), edgesKey, grouping ?? null, shortFilterKey(filter)]);
}

function countMeasures(aggregate: Aggregate): number {
  if ('parts' in aggregate) return aggregate.parts.reduce((sum, part) => sum + countMeasures(part), 0);
  return 'measure' in aggregate ? 1 : 0;
}

function newAccumulator(aggregate: Aggregate, timeSlicer: TimeSlicer): Accumulator {
  switch (aggregate.kind) {
    case 'count':
      return new CountAccumulator();
    case 'sum':
      return new SumAccumulator(aggregate.measure);
    case 'present':
      return new PresentAccumulator(aggregate.measure);
    case 'min':
    case 'max':
      return new ExtremeAccumulator(aggregate.kind, aggregate.measure);
    case 'quantile':
      return new QuantileAccumulator(aggregate.measure, timeSlicer);
    case 'several':
      return new SeveralAccumulator(aggregate.parts.map((part) => newAccumulator(part, timeSlicer)));
    case 'distinct':
      return new DistinctAccumulator();
    default:
      return new ExtentAccumulator();
  }
}

/** Equal for jobs that may share a scan. A distinct count, a quantile or an extent needs shorter ranges of rows than a sum. */
function scanOwnerOf(job: Job): unknown {
  const { aggregate } = job;
  if (aggregate.kind === 'latest' || aggregate.kind === 'integral') return aggregate.measure;
  return aggregate.kind === 'count' || ('measure' in aggregate && aggregate.kind !== 'quantile') ? job.dataset : job;
}

/** Sorts jobs into those that one scan can serve. The jobs of one result set have the very same objects. */
export function groupByScan(jobs: readonly Job[]): Job[][] {
  if (jobs.length === 1) return [[jobs[0]]];
  const keyParts = [
    scanOwnerOf,
    (job: Job): unknown => job.filter,
    (job: Job): unknown => job.edges,
    (job: Job): unknown => job.grouping,
  ];
  return keyParts.reduce((groups, partOf) => groups.flatMap((group) => groupBy(group, partOf)), [[...jobs]]);
}

/** Runs one of the groups that `groupByScan` gives. */
export async function runJobs(context: ScanContext, jobs: readonly Job[], mayReadPrimary = true): Promise<JobResult[]> {
  const [{ dataset, filter, edges, grouping, aggregate }] = jobs;
  const { timeSlicer } = context;
  const dimension = aggregate.kind === 'distinct' ? aggregate.dimension : undefined;
  const buckets = edges.length - 1;
  const request = {
    dataset,
    filter,
    edges,
    by: dimensionsToTellApart({ grouping, dimension }),
    measures: jobs.reduce((sum, job) => sum + countMeasures(job.aggregate), 0),
    needsStoredRows: aggregate.kind === 'quantile',
    mayReadPrimary,
    inTimeOrder: aggregate.kind === 'extent' || aggregate.kind === 'exactExtent',
    needsTicks: aggregate.kind === 'exactExtent',
  };
  if (request.needsStoredRows)
    await refuseRolledUp(
      context,
      dataset,
      { filter, range: { from: edges[0], to: edges[buckets] } },
      'A quantile needs single values',
    );
  timeSlicer.memory.add(CELL_BYTES * buckets * (grouping?.keys?.length ?? 1) * jobs.length);
  if (timeSlicer.shouldYield) await timeSlicer.yield(() => timeoutRemedy(request));
  if (aggregate.kind === 'latest' || aggregate.kind === 'integral')
    return runGaugeJobs(context, aggregate.measure, jobs);
  const accumulators = jobs.map((job) => newAccumulator(job.aggregate, timeSlicer));
  const options = { dataset, buckets, grouping, dimension, memory: timeSlicer.memory };
  const aggregator = new Aggregator(context.valueIds, accumulators, options);
  try {
    let report = await scan(context, request, aggregator);
    // A quantile has met several events in one row, which only the time order tells apart.
    if (accumulators[0].isDone && mayReadPrimary) return await runJobs(context, jobs, false);
    invariant(!accumulators[0].isDone, 'the time order has a row for each kept event');
    for (const gauge of grouping?.gauges ?? []) {
      const numbering = new Aggregator(context.valueIds, [], { ...options, numbering: aggregator });
      report = joinReports([report, await scanEarlierLevels(context, request, gauge, numbering)]);
      for (const accumulator of accumulators) accumulator.reserve(buckets * aggregator.groups.size);
    }
    return accumulators.map((accumulator) => ({ accumulator, groups: aggregator.groups, report }));
  } finally {
    context.valueIds.trim();
  }
}
