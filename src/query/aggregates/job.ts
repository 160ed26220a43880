// Defines and runs jobs. A job is one scan that computes one aggregate; a query's fields are answered from jobs.

import { type Filter, filterKey } from '../../model/filter/filter.js';
import type { Dataset, Measure } from '../../model/schema/dataset.js';
import type { Tuple } from '../../model/values/values.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { type ScanReport, scan } from '../scan/scan.js';
import type { ScanContext } from '../scan/scan-context.js';
import type { BlockCursor, Visitor } from '../scan/skip-scan.js';
import {
  type Accumulator,
  CountAccumulator,
  DistinctAccumulator,
  ExtentAccumulator,
  ExtremeAccumulator,
  SumAccumulator,
} from './accumulators.js';
import { GroupIndex } from './group-index.js';

export const GROUPS_MAX = 5_000_000;

export type Aggregate =
  | { readonly kind: 'count' | 'extent' }
  | { readonly kind: 'sum' | 'min' | 'max'; readonly measure: Measure }
  | { readonly kind: 'distinct'; readonly dimension: string };

export interface Grouping {
  readonly by: readonly string[];
  /** The only groups to aggregate, in the order of their cells. If undefined, every group that the scan finds. */
  readonly keys?: readonly Tuple[];
}

export interface Job {
  readonly dataset: Dataset;
  readonly filter: Filter;
  readonly edges: readonly number[];
  /** A short cache key that identifies `edges`. */
  readonly edgesKey: string;
  readonly grouping?: Grouping;
  readonly aggregate: Aggregate;
}

export interface JobResult<Kind extends Accumulator = Accumulator> {
  /** The cell for a group and bucket is `group * buckets + bucket`. */
  readonly accumulator: Kind;
  readonly keys: readonly Tuple[];
  readonly report: ScanReport;
}

export function aggregateKey(aggregate: Aggregate): string {
  if ('measure' in aggregate) return `${aggregate.kind} ${aggregate.measure.name}`;
  return 'dimension' in aggregate ? `${aggregate.kind} ${aggregate.dimension}` : aggregate.kind;
}

/** A cache key, equal for jobs with the same result on one version. A job with `grouping.keys` equals only itself. */
export function jobKey(job: Job): string | Job {
  if (job.grouping?.keys) return job;
  const { dataset, aggregate, edgesKey, grouping, filter } = job;
  // JSON keeps the parts unambiguous. In joined text, no grouping would look like a dimension named "undefined".
  return JSON.stringify([dataset.name, aggregateKey(aggregate), edgesKey, grouping?.by ?? null, filterKey(filter)]);
}

function newAccumulator(aggregate: Aggregate, groupWidth: number): Accumulator {
  if (aggregate.kind === 'distinct') return new DistinctAccumulator(groupWidth);
  if (aggregate.kind === 'sum') return new SumAccumulator(aggregate.measure);
  if (aggregate.kind === 'min' || aggregate.kind === 'max') return new ExtremeAccumulator(aggregate.kind);
  return aggregate.kind === 'count' ? new CountAccumulator() : new ExtentAccumulator();
}

function groupVisitor(accumulator: Accumulator, buckets: number, groups: GroupIndex, keys: Grouping['keys']): Visitor {
  for (const key of keys ?? []) groups.add((position) => key[position]);
  accumulator.grow(groups.keys.length * buckets);
  let current: BlockCursor;
  const valueAt = (position: number) => current.key(position);
  return (cursor, bucket, start, end) => {
    current = cursor;
    let group = groups.find(valueAt);
    if (group === undefined) {
      if (keys) return;
      group = groups.add(valueAt);
      if (group >= GROUPS_MAX) {
        throw limitExceeded(
          `There are more than ${formatCount(GROUPS_MAX)} groups to rank. Narrow the filter, or order by KEY with an @index on the same dimensions.`,
        );
      }
      accumulator.grow(buckets);
    }
    accumulator.add(cursor, group * buckets + bucket, start, end);
  };
}

export async function runJob(
  context: ScanContext,
  { dataset, filter, edges, grouping, aggregate }: Job,
): Promise<JobResult> {
  const by = grouping?.by ?? [];
  const buckets = edges.length - 1;
  const accumulator = newAccumulator(aggregate, by.length);
  const groups = grouping && new GroupIndex(by.length);
  if (!groups) accumulator.grow(buckets);
  const report = await scan(
    context,
    {
      dataset,
      filter,
      edges,
      by: aggregate.kind === 'distinct' ? [...by, aggregate.dimension] : by,
      measure: 'measure' in aggregate ? aggregate.measure.name : undefined,
      inTimeOrder: aggregate.kind === 'extent',
    },
    groups
      ? groupVisitor(accumulator, buckets, groups, grouping.keys)
      : (cursor, bucket, start, end) => accumulator.add(cursor, bucket, start, end),
  );
  return { accumulator, keys: groups?.keys ?? [], report };
}
