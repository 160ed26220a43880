// What the write path needs to know about stored events. Only a quota's reads have a deadline.
import type { PlacedRows } from '../catalog/blocks/kept-blocks.js';
import { datasetVersionOf } from '../catalog/version/manifest.js';
import type { Run } from '../catalog/version/run.js';
import type { LiveBatch } from '../catalog/wal/head.js';
import type { Scope } from '../columnar/row-filter.js';
import { hasEventConditions } from '../model/filter/event-conditions.js';
import type { Dataset, Gauge, Measure } from '../model/schema/dataset.js';
import { ALL_TIME } from '../model/time/time.js';
import type { Tuple } from '../model/values/values.js';
import type { Exact } from '../util/exact.js';
import { TimeSlicer } from '../util/scheduling/time-slicer.js';
import type { Accumulator } from './aggregates/accumulator.js';
import { Aggregator } from './aggregates/aggregator.js';
import { CountAccumulator } from './aggregates/count.js';
import { ExtentAccumulator } from './aggregates/extent.js';
import { SumAccumulator } from './aggregates/sum.js';
import { checkAnswerable, findRows } from './events/find-rows.js';
import { SeriesReader } from './gauges/series-reader.js';
import { Planner } from './plan/planner.js';
import type { Extent } from './plan/time-windows.js';
import { liveRowsIn } from './scan/live-rows.js';
import { type ScanRequest, scan } from './scan/scan.js';
import { type ScanContext, withRuns } from './scan/scan-context.js';
import type { QueryServices } from './session.js';

/** A scope's events in one segment. */
export interface SegmentMatch extends Extent {
  readonly segment: number;
  readonly events: number;
  readonly rows: number;
  /** Their combinations of values of the dimensions that were asked for. */
  readonly keys: readonly Tuple[];
}

export class ScopeReader {
  readonly #services: QueryServices;
  readonly #timeoutMs: number;

  constructor(services: QueryServices, timeoutMs: number) {
    this.#services = services;
    this.#timeoutMs = timeoutMs;
  }

  /** In the current version, or in one run, whose version must be retained. */
  async count(dataset: Dataset, scope: Scope, run?: Run): Promise<number> {
    if (!run) await this.#services.catalog.refreshIfStale();
    const counter = new CountAccumulator();
    await this.#scan(dataset, scope, run, [counter]);
    return counter.counts[0];
  }

  figuresOf(
    dataset: Dataset,
    { filter, range }: Scope,
    measures: readonly (Measure | undefined)[],
    tenant: string | undefined,
  ): Promise<Exact[]> {
    return this.#reading(async (context) => {
      const current = datasetVersionOf(context.manifest, dataset.name);
      if (hasEventConditions(filter)) await checkAnswerable(context, dataset, { filter, range }, { current, tenant });
      const accumulators = measures.map((measure) => (measure ? new SumAccumulator(measure) : new CountAccumulator()));
      const request = { dataset, filter, edges: [range.from, range.to], by: [], measures: measures.length };
      await scan(context, request, new Aggregator(context.valueIds, accumulators, { dataset, buckets: 1 }));
      return accumulators.map((each) => (each instanceof SumAccumulator ? each.sumAt(0) : each.counts[0]));
    }, this.#timeoutMs);
  }

  /** Infinity if the scope has no event. */
  async firstTickOf(dataset: Dataset, scope: Scope, run?: Run): Promise<number> {
    const extent = new ExtentAccumulator();
    await this.#scan(dataset, scope, run, [extent], { inTimeOrder: true, needsTicks: true });
    return extent.firstTick;
  }

  findRows(dataset: Dataset, scope: Scope, runs: readonly Run[], segment?: number): Promise<Map<Run, PlacedRows[]>> {
    return this.#reading((context) => findRows(context, dataset, scope, runs, segment));
  }

  async lastReadings(
    dataset: Dataset,
    gauge: Gauge,
    runs: readonly Run[],
    tick: number,
  ): Promise<Iterable<{ key: Tuple; tick: number; level: Exact }>> {
    const { keys, last } = await this.#reading(async (context) => {
      const reader = new SeriesReader(withRuns(context, dataset, runs), dataset, gauge, true, tick);
      await reader.start();
      context.valueIds.trim();
      return reader;
    });
    return (function* () {
      for (const [series, level] of last.levels.entries())
        if (level !== null) yield { key: keys.keyOf(series), tick: last.ticks[series], level };
    })();
  }

  async isInHead(scope: Scope, head: readonly LiveBatch[]): Promise<boolean> {
    const timeSlicer = new TimeSlicer();
    for (const batch of head) if ((await timeSlicer.run(liveRowsIn(batch, scope))).length > 0) return true;
    return false;
  }

  async checkAnswerable(dataset: Dataset, scope: Scope, tenant: string | undefined): Promise<void> {
    if (!hasEventConditions(scope.filter)) return;
    await this.#services.catalog.refreshIfStale();
    await this.#reading((context) =>
      checkAnswerable(context, dataset, scope, { current: datasetVersionOf(context.manifest, dataset.name), tenant }),
    );
  }

  /** Only the segments that have any of the scope's events. */
  async match(dataset: Dataset, scope: Scope, run: Run, by: readonly string[]): Promise<SegmentMatch[]> {
    const matches: SegmentMatch[] = [];
    for (const [start, end] of new Planner(scope.filter, { by }).prune(run, [scope.range.from, scope.range.to])) {
      for (let segment = start; segment < end; segment++) {
        const [counter, extent] = [new CountAccumulator(), new ExtentAccumulator()];
        let rows = 0;
        const rowCounter: Accumulator = { reserve() {}, add: (_source, { length }) => (rows += length) };
        const needs = { by, segment, needsStoredRows: true };
        const { groups } = await this.#scan(dataset, scope, run, [counter, extent, rowCounter], needs);
        const events = counter.counts.reduce((sum, count) => sum + count, 0);
        const { firstTick, lastTick } = extent;
        if (events > 0)
          matches.push({ segment, events, rows, firstTick, lastTick, keys: by.length > 0 ? groups.all() : [[]] });
      }
    }
    return matches;
  }

  /** The first and last tick of the events that a segment's tombstones leave. */
  async extentOf(dataset: Dataset, run: Run, segment: number): Promise<Extent> {
    const extent = new ExtentAccumulator();
    const everything = { filter: true, range: ALL_TIME };
    await this.#scan(dataset, everything, run, [extent], { segment, inTimeOrder: true, needsTicks: true });
    return { firstTick: extent.firstTick, lastTick: extent.lastTick };
  }

  #reading<Result>(work: (context: ScanContext) => Promise<Result>, timeoutMs?: number): Promise<Result> {
    const { catalog, cache, valueIds, adjustCost } = this.#services;
    return catalog.reading((manifest) =>
      work({ manifest, cache, valueIds, adjustCost, timeSlicer: new TimeSlicer({ timeoutMs }) }),
    );
  }

  #scan(
    dataset: Dataset,
    { filter, range }: Scope,
    run: Run | undefined,
    accumulators: readonly Accumulator[],
    { by = [], ...needs }: Partial<ScanRequest> = {},
  ): Promise<Aggregator> {
    const { valueIds } = this.#services;
    return this.#reading(async (current) => {
      const grouping = by.length > 0 ? { by } : undefined;
      const aggregator = new Aggregator(valueIds, accumulators, { dataset, buckets: 1, grouping });
      const context = run ? withRuns(current, dataset, [run]) : current;
      await scan(context, { ...needs, dataset, filter, by, edges: [range.from, range.to] }, aggregator);
      valueIds.trim();
      return aggregator;
    });
  }
}
