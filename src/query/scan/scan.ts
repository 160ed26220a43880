// Runs a skip scan over every table and live batch that can match: directories first, then the blocks that edges cut.
import type { CachedTable } from '../../catalog/blocks/block-cache.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Block } from '../../columnar/encoding/block.js';
import { DIRECTORY_BLOCK } from '../../columnar/encoding/table.js';
import type { Filter } from '../../model/filter/filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { Layout } from '../../model/schema/layout.js';
import { type IndexPlan, Planner } from '../plan/planner.js';
import { type SegmentSummary, summariseSegment } from '../result/summary.js';
import type { ScanContext } from './scan-context.js';
import { bucketOf, SkipScan, type Visitor } from './skip-scan.js';

/** How many blocks a scan holds at once, which is also how many it asks the store for at once. */
const BLOCKS_AT_ONCE = 256;
/** Reading the clock costs about as much as a small skip scan. */
const BLOCKS_PER_CLOCK_CHECK = 16;

export interface ScanRequest {
  readonly dataset: Dataset;
  readonly filter: Filter;
  /** Rising ticks. Bucket `b` is [edges[b], edges[b + 1]). */
  readonly edges: readonly number[];
  /** Row ranges have one value of each of these dimensions. */
  readonly by: readonly string[];
  readonly measure?: string;
  /** Whether each row range must be in time order. */
  readonly inTimeOrder?: boolean;
}

export interface ScanReport {
  /** The sort order that was read most recently. */
  readonly order: readonly string[];
  readonly segmentsMatched: number;
  readonly blocksRead: number;
  /** Prunes again, so that only a request that asks which segments matched pays for the list. */
  segments(): SegmentSummary[];
}

interface Source {
  readonly layout: Layout;
  readonly firstTick: number;
  readonly lastTick: number;
}

interface Step {
  readonly table: CachedTable;
  readonly block: number;
  readonly skipScan: SkipScan;
}

function newSkipScan(
  { edges, measure, inTimeOrder }: ScanRequest,
  source: Source,
  plan: IndexPlan,
  visit: Visitor,
): SkipScan {
  const isInside = !inTimeOrder && source.firstTick >= edges[0] && source.lastTick < edges[edges.length - 1];
  const bucket = isInside ? bucketOf(edges, source.firstTick) : undefined;
  const onlyBucket = bucket !== undefined && source.lastTick < edges[bucket + 1] ? bucket : undefined;
  const measureNumber = source.layout.measures.findIndex(({ name }) => name === measure);
  return new SkipScan({ plan, edges, onlyBucket, measureNumber, visit });
}

function timeoutRemedy(idealOrder: readonly string[], order: readonly string[]): string {
  return idealOrder.length === 0 || idealOrder.join() === order.join()
    ? `It already reads the best index, @index(on: ${JSON.stringify(order)}), so narrow the filter or the time range`
    : `Add @index(on: ${JSON.stringify(idealOrder).replaceAll(',', ', ')}) to the dataset, narrow the query`;
}

function matchedSegments({ manifest }: ScanContext, { dataset, filter, edges, by }: ScanRequest): SegmentSummary[] {
  const time = { from: edges[0], to: edges[edges.length - 1] };
  const planner = new Planner(filter, by);
  const segments: SegmentSummary[] = [];
  for (const run of datasetVersionOf(manifest, dataset.name).runs.overlapping(time)) {
    for (const [start, end] of planner.planRun(run, time)?.segments ?? []) {
      for (let number = start; number < end; number++) segments.push(summariseSegment(dataset, run, number));
    }
  }
  return segments;
}

export async function scan(context: ScanContext, request: ScanRequest, visit: Visitor): Promise<ScanReport> {
  const { manifest, cache, timeSlicer } = context;
  const { dataset, filter, edges } = request;
  const { runs, head } = datasetVersionOf(manifest, dataset.name);
  const time = { from: edges[0], to: edges[edges.length - 1] };
  const planner = new Planner(filter, request.by);
  let order: readonly string[] | undefined;
  let segmentsMatched = 0;
  const remedy = (): string => timeoutRemedy(planner.idealOrder(dataset), order ?? []);

  while (timeSlicer.shouldYield) await timeSlicer.yield(remedy);
  const steps: Step[] = [];
  for (const run of runs.overlapping(time)) {
    const planned = planner.planRun(run, time);
    if (!planned) continue;
    order = planned.index.on;
    for (const range of planned.segments) segmentsMatched += range[1] - range[0];
    const skipScan = newSkipScan(request, run, planned.plan, visit);
    for (const table of planned.tables)
      steps.push({ table: cache.table(run, planned.index, table), block: DIRECTORY_BLOCK, skipScan });
  }

  const directories = steps.length;
  for (let start = 0; start < steps.length; ) {
    const batch = steps.slice(start, start + BLOCKS_AT_ONCE);
    const found = batch.map(({ table, block }) => cache.get(table, block));
    const blocks = found.some((block) => block instanceof Promise) ? await Promise.all(found) : (found as Block[]);
    for (let index = 0; index < batch.length; index++) {
      if (index % BLOCKS_PER_CLOCK_CHECK === BLOCKS_PER_CLOCK_CHECK - 1 && timeSlicer.shouldYield)
        await timeSlicer.yield(remedy);
      const { table, block, skipScan } = batch[index];
      if (block !== DIRECTORY_BLOCK) skipScan.overData(blocks[index]);
      else for (const cut of skipScan.overDirectory(blocks[index])) steps.push({ table, block: cut, skipScan });
    }
    start += batch.length;
  }

  let livePlan: IndexPlan | undefined;
  for (const batch of filter === false ? [] : head) {
    if (Math.max(time.from, batch.firstTick) >= Math.min(time.to, batch.lastTick + 1)) continue;
    if (timeSlicer.shouldYield) await timeSlicer.yield(remedy);
    livePlan ??= planner.planOrder(batch.layout, planner.idealOrder(dataset));
    newSkipScan(request, batch, livePlan, visit).overData(batch.sortedBy(livePlan.on));
  }
  return {
    order: order ?? planner.idealOrder(dataset),
    segmentsMatched,
    blocksRead: steps.length - directories,
    segments: () => matchedSegments(context, request),
  };
}
