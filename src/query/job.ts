// One pass over the data that yields one aggregate. The fields of an answer are made of these.
import type { Dataset, Measure } from '../model/dataset.js';
import { figure, limitExceeded } from '../model/errors.js';
import { type Filter, filterKey } from '../model/filter.js';
import type { Tuple } from '../model/values.js';
import { GroupIndex } from './group-index.js';
import type { Reading } from './reading.js';
import { type ScanReport, scan } from './scan.js';
import { CountTally, DistinctTally, ExtentTally, ExtremeTally, SumTally, type Tally } from './tallies.js';
import type { Place, Visitor } from './walk.js';

export const GROUPS_MAX = 5_000_000;

export type Aggregate =
  | { readonly kind: 'count' | 'extent' }
  | { readonly kind: 'sum' | 'min' | 'max'; readonly measure: Measure }
  | { readonly kind: 'distinct'; readonly dimension: string };

export interface Grouping {
  readonly by: readonly string[];
  /** The only groups to tally, in the order of their cells. Without it, every group that is met. */
  readonly keys?: readonly Tuple[];
}

export interface Job {
  readonly dataset: Dataset;
  readonly filter: Filter;
  readonly edges: readonly number[];
  /** Equal for equal edges, and shorter to compare. */
  readonly edgesKey: string;
  readonly grouping?: Grouping;
  readonly aggregate: Aggregate;
}

export interface JobResult<Kind extends Tally = Tally> {
  /** Cell `group * buckets + bucket`. */
  readonly tally: Kind;
  readonly keys: readonly Tuple[];
  readonly report: ScanReport;
}

export function aggregateKey(aggregate: Aggregate): string {
  if ('measure' in aggregate) return `${aggregate.kind} ${aggregate.measure.name}`;
  return 'dimension' in aggregate ? `${aggregate.kind} ${aggregate.dimension}` : aggregate.kind;
}

/** Equal for jobs that give the same result from one version. A job with listed groups equals only itself. */
export function jobKey(job: Job): string | Job {
  if (job.grouping?.keys) return job;
  const { dataset, aggregate, edgesKey, grouping, filter } = job;
  // JSON keeps a missing part apart from any name. In joined text, no grouping reads as one by `undefined`.
  return JSON.stringify([dataset.name, aggregateKey(aggregate), edgesKey, grouping?.by ?? null, filterKey(filter)]);
}

function newTally(aggregate: Aggregate, groupWidth: number): Tally {
  if (aggregate.kind === 'distinct') return new DistinctTally(groupWidth);
  if (aggregate.kind === 'sum') return new SumTally(aggregate.measure);
  if (aggregate.kind === 'min' || aggregate.kind === 'max') return new ExtremeTally(aggregate.kind);
  return aggregate.kind === 'count' ? new CountTally() : new ExtentTally();
}

function groupVisitor(tally: Tally, buckets: number, groups: GroupIndex, keys: Grouping['keys']): Visitor {
  for (const key of keys ?? []) groups.add((position) => key[position]);
  tally.grow(groups.keys.length * buckets);
  let current: Place;
  const valueAt = (position: number) => current.key(position);
  return (place, bucket, start, end) => {
    current = place;
    let group = groups.find(valueAt);
    if (group === undefined) {
      if (keys) return;
      group = groups.add(valueAt);
      if (group >= GROUPS_MAX) {
        throw limitExceeded(
          `There are more than ${figure(GROUPS_MAX)} groups to rank. Narrow the filter, or order by KEY with an @index on the same dimensions.`,
        );
      }
      tally.grow(buckets);
    }
    tally.add(place, group * buckets + bucket, start, end);
  };
}

export async function runJob(
  reading: Reading,
  { dataset, filter, edges, grouping, aggregate }: Job,
): Promise<JobResult> {
  const by = grouping?.by ?? [];
  const buckets = edges.length - 1;
  const tally = newTally(aggregate, by.length);
  const groups = grouping && new GroupIndex(by.length);
  if (!groups) tally.grow(buckets);
  const report = await scan(
    reading,
    {
      dataset,
      filter,
      edges,
      by: aggregate.kind === 'distinct' ? [...by, aggregate.dimension] : by,
      measure: 'measure' in aggregate ? aggregate.measure.name : undefined,
      inTimeOrder: aggregate.kind === 'extent',
    },
    groups
      ? groupVisitor(tally, buckets, groups, grouping.keys)
      : (place, bucket, start, end) => tally.add(place, bucket, start, end),
  );
  return { tally, keys: groups?.keys ?? [], report };
}
