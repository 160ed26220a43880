// The reads that the write path needs. The read path provides them.
import type { PlacedRows } from '../catalog/blocks/kept-blocks.js';
import type { Run, Segment } from '../catalog/version/run.js';
import type { LiveBatch } from '../catalog/wal/head.js';
import type { Scope } from '../columnar/row-filter.js';
import type { Dataset, Gauge, Measure } from '../model/schema/dataset.js';
import type { Tuple } from '../model/values/values.js';
import type { Exact } from '../util/exact.js';

type Extent = Pick<Segment, 'firstTick' | 'lastTick'>;

/** The level that one series of a gauge took at a tick. */
export interface Reading {
  readonly key: Tuple;
  readonly tick: number;
  readonly level: Exact;
}

/** The version of any run that it is given must be retained. */
export interface ScopeReader {
  /** In one run, or in the whole dataset. */
  count(dataset: Dataset, scope: Scope, run?: Run): Promise<number>;
  /** The sum of each measure, and for undefined the total, in this process's current version. It has a query's deadline. */
  figuresOf(
    dataset: Dataset,
    scope: Scope,
    measures: readonly (Measure | undefined)[],
    tenant: string | undefined,
  ): Promise<Exact[]>;
  /** The time of the scope's first event in one run, or in the whole dataset. Infinity if it has none. */
  firstTickOf(dataset: Dataset, scope: Scope, run?: Run): Promise<number>;
  /** The scope's events in each segment that has any, with their combinations of values of `by`. */
  match(
    dataset: Dataset,
    scope: Scope,
    run: Run,
    by: readonly string[],
  ): Promise<(Extent & { segment: number; events: number; rows: number; keys: readonly Tuple[] })[]>;
  extentOf(dataset: Dataset, run: Run, segment: number): Promise<Extent>;
  /** The scope's rows in runs that keep events, or in just one segment of each. */
  findRows(dataset: Dataset, scope: Scope, runs: readonly Run[], segment?: number): Promise<Map<Run, PlacedRows[]>>;
  /** Each series' last reading before `tick`, in some runs. */
  lastReadings(dataset: Dataset, gauge: Gauge, runs: readonly Run[], tick: number): Promise<Iterable<Reading>>;
  isInHead(scope: Scope, head: readonly LiveBatch[]): Promise<boolean>;
  /** Refuses a filter on ids or measures that could match only by a guess about rolled-up rows. */
  checkAnswerable(dataset: Dataset, scope: Scope, tenant: string | undefined): Promise<void>;
}
