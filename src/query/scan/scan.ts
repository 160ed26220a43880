// Scans every table and live batch that can match: directories first, then the data blocks that those leave open.
import type { CachedList } from '../../catalog/blocks/block-cache.js';
import { openTable } from '../../catalog/blocks/open-table.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import { LiveBatch } from '../../catalog/wal/head.js';
import type { Block } from '../../columnar/encoding/block.js';
import { DIRECTORY_BLOCK } from '../../columnar/encoding/table.js';
import { takeRows } from '../../columnar/row-operations.js';
import { hasEventConditions } from '../../model/filter/event-conditions.js';
import type { Filter } from '../../model/filter/filter.js';
import { outlineOf } from '../../model/filter/searchable.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { allReady, type PromiseOrValue, unwatched } from '../../util/promise-or-value.js';
import type { AccessPath, ScanNeeds } from '../plan/access-path.js';
import { Planner } from '../plan/planner.js';
import { windowsOver } from '../plan/time-windows.js';
import { type SegmentSummary, summariseSegment } from '../result/summary.js';
import type { Pause } from './code-filter.js';
import { NamedIds } from './event-filter.js';
import { liveRowsIn } from './live-rows.js';
import type { ScanContext } from './scan-context.js';
import { type ScanConsumer, TableScan } from './table-scan.js';

/** How many blocks a scan asks the store for at once. It holds twice as many, since it asks one batch ahead. */
const BLOCKS_AT_ONCE = 256;
/** In a simple scan, reading the clock costs about as much as searching a block. */
const BLOCKS_PER_CLOCK_CHECK = 16;
/** With more bounds than this in its filter, or more buckets, a scan can spend a whole turn on one table or block. */
const SIMPLE_BOUNDS_MAX = 64;
const SIMPLE_BUCKETS_MAX = 2000;
// Rough sizes of what a scan holds while it runs.
const FETCHED_BLOCK_BYTES = 12_000;
const FILTER_BOUND_BYTES = 100;
const WINDOW_BYTES = 40;

export interface ScanRequest extends ScanNeeds {
  readonly dataset: Dataset;
  readonly filter: Filter;
  /** Rising ticks. Bucket `b` is [edges[b], edges[b + 1]). */
  readonly edges: readonly number[];
  /** Reads only this segment of each run. */
  readonly segment?: number;
}

export interface ScanReport {
  /** The sort order that answered for most of the last run. */
  readonly order: readonly string[];
  readonly segmentsMatched: number;
  readonly blocksRead: number;
  /** Prunes again, so that only a request that asks which segments matched pays for the list. */
  segments(): SegmentSummary[];
}

/** The report of several scans that made one result. There must be one. */
export function joinReports(reports: readonly ScanReport[]): ScanReport {
  const { order } = reports.reduce((most, report) => (report.blocksRead > most.blocksRead ? report : most));
  const widest = reports.reduce((most, report) => (report.segmentsMatched > most.segmentsMatched ? report : most));
  return { ...widest, order, blocksRead: reports.reduce((sum, { blocksRead }) => sum + blocksRead, 0) };
}

interface Step {
  readonly blocks: CachedList<Block>;
  readonly number: number;
  readonly scan: TableScan;
}

function firstStep(
  blocks: CachedList<Block>,
  scan: PromiseOrValue<TableScan | undefined>,
): PromiseOrValue<Step | undefined> {
  if (scan instanceof Promise) return scan.then((opened) => firstStep(blocks, opened));
  return scan && { blocks, number: DIRECTORY_BLOCK, scan };
}

/** The most blocks that are not cached which a scan of `steps` holds at once. */
function missingAmong(steps: readonly Step[]): number {
  let missing = 0;
  for (let index = 0; index < steps.length && missing < 2 * BLOCKS_AT_ONCE; index++)
    if (!steps[index].blocks.blocks[steps[index].number]) missing++;
  return missing;
}

/** What to do about a scan that runs out of time. `order` is that of the index that it reads, if it has chosen one. */
export function timeoutRemedy(request: ScanRequest, order: readonly string[] = []): string {
  if (hasEventConditions(request.filter))
    return 'Ids and measures are tested one event at a time, so narrow the time range or the dimensions';
  if (request.needsStoredRows) return 'It reads events one at a time, so narrow the time range or the dimensions';
  const idealOrder = new Planner(request.filter, request).idealOrder(request.dataset);
  return idealOrder.length === 0 || idealOrder.join() === order.join()
    ? `It already reads the best index, @index(on: ${JSON.stringify(order)}), so narrow the filter or the time range`
    : `Add @index(on: ${JSON.stringify(idealOrder).replaceAll(',', ', ')}) to the dataset, narrow the query`;
}

class Scan {
  readonly #context: ScanContext;
  readonly #request: ScanRequest;
  readonly #consumer: ScanConsumer;
  readonly #planner: Planner;
  readonly #runs: readonly Run[];
  readonly #filterBounds: number;
  readonly #hasEventConditions: boolean;
  readonly #blocksPerClockCheck: number;
  /** Set for a filter that takes long to translate into a table's codes. */
  readonly #pause: Pause | undefined;
  /** What the scan has taken of the request's memory, to give back at its end. */
  #heldBytes = 0;
  #order: readonly string[] | undefined;
  #segmentsMatched = 0;

  constructor(context: ScanContext, request: ScanRequest, consumer: ScanConsumer) {
    const { dataset, filter, edges, segment } = request;
    this.#context = context;
    this.#request = request;
    this.#consumer = consumer;
    this.#planner = new Planner(filter, request, { segment, adjustCost: context.adjustCost });
    const { runs } = datasetVersionOf(context.manifest, dataset.name);
    this.#runs = runs.overlapping({ from: edges[0], to: edges[edges.length - 1] });
    this.#filterBounds = outlineOf(filter).edges;
    this.#hasEventConditions = hasEventConditions(filter);
    if (this.#filterBounds > SIMPLE_BOUNDS_MAX)
      this.#pause = () => (context.timeSlicer.shouldYield ? this.#yield() : undefined);
    const isSimple =
      this.#filterBounds <= SIMPLE_BOUNDS_MAX &&
      edges.length <= SIMPLE_BUCKETS_MAX &&
      request.by.length === 0 &&
      !this.#hasEventConditions;
    this.#blocksPerClockCheck = isSimple ? BLOCKS_PER_CLOCK_CHECK : 1;
  }

  async run(): Promise<ScanReport> {
    const { timeSlicer, manifest, cache } = this.#context;
    const { dataset, filter, edges } = this.#request;
    const ids = this.#hasEventConditions ? NamedIds.of(filter) : undefined;
    try {
      const opening: PromiseOrValue<Step | undefined>[] = [];
      for (const run of this.#runs) {
        if (timeSlicer.shouldYield) await this.#yield();
        const { segments, reads } = this.#planner.planRun(run, edges);
        this.#order = reads[0]?.index.on ?? this.#order;
        for (const [start, end] of segments) this.#segmentsMatched += end - start;
        const located = ids && reads.length > 0 ? await ids.locateIn(cache, run) : undefined;
        for (const { index, path, windows, tables } of reads) {
          this.#hold(WINDOW_BYTES * windows.length);
          for (const [start, end] of tables) {
            for (let position = start; position < end; position++) {
              if (this.#isTurnOver(opening.length)) await this.#yield();
              if (located?.[position]?.areNeeded && located[position].idsOfBlock.size === 0) continue;
              const table = openTable(cache, run, index, position);
              const options = { pause: this.#pause, origin: { run, segment: position }, located: located?.[position] };
              const step = firstStep(table.blocks, TableScan.open(table, path, windows, options));
              this.#hold(FILTER_BOUND_BYTES * this.#filterBounds);
              // Many tables that waited for the same read would translate a long filter all at once.
              opening.push(this.#pause ? await step : unwatched(step));
            }
          }
        }
      }
      // An await costs about as much as searching a block, so a warm query avoids those that it can.
      const opened = allReady(opening);
      const directories = (opened instanceof Promise ? await opened : opened).filter((step) => step !== undefined);
      const directoriesLeft = this.#scanCached(directories);
      if (directoriesLeft.length > 0) await this.#scanBlocks(directoriesLeft);
      const dataBlocks: Step[] = [];
      for (const { blocks, scan } of directories)
        for (const number of scan.blocksToRead) dataBlocks.push({ blocks, number, scan });
      const dataBlocksLeft = this.#scanCached(dataBlocks);
      if (dataBlocksLeft.length > 0) await this.#scanBlocks(dataBlocksLeft);
      const { head } = datasetVersionOf(manifest, dataset.name);
      if (head.length > 0) await this.#scanLiveEvents(head);
      return {
        order: this.#order ?? this.#planner.idealOrder(dataset),
        segmentsMatched: this.#segmentsMatched,
        blocksRead: dataBlocks.length,
        segments: () => this.#matchedSegments(),
      };
    } finally {
      this.#hold(-this.#heldBytes);
    }
  }

  #hold(bytes: number): void {
    this.#heldBytes += bytes;
    this.#context.timeSlicer.memory.add(bytes);
  }

  #isTurnOver(step: number): boolean {
    return (step + 1) % this.#blocksPerClockCheck === 0 && this.#context.timeSlicer.shouldYield;
  }

  /** Scans blocks for as long as there is nothing to wait for. Gives the steps that are left. */
  #scanCached(steps: readonly Step[]): readonly Step[] {
    const { cache } = this.#context;
    for (let index = 0; index < steps.length && !this.#consumer.isDone; index++) {
      const { blocks, number, scan } = steps[index];
      const block = this.#isTurnOver(index) ? undefined : cache.getIfReady(blocks, number);
      const waiting = block && scan.scanBlock(block, number, this.#consumer);
      // The step is taken again, which meets the same failure if there is one.
      waiting?.catch(() => undefined);
      if (!block || waiting) return steps.slice(index);
    }
    return [];
  }

  async #scanBlocks(steps: readonly Step[]): Promise<void> {
    const { cache, timeSlicer } = this.#context;
    const fetch = (start: number): PromiseOrValue<Block[]> => {
      const batch = steps.slice(start, start + BLOCKS_AT_ONCE);
      return unwatched(allReady(batch.map((step) => cache.get(step.blocks, step.number))));
    };
    this.#hold(FETCHED_BLOCK_BYTES * missingAmong(steps));
    if (timeSlicer.shouldYield) await this.#yield();
    let next = fetch(0);
    for (let start = 0; start < steps.length && !this.#consumer.isDone; start += BLOCKS_AT_ONCE) {
      const blocks = next instanceof Promise ? await next : next;
      next = fetch(start + BLOCKS_AT_ONCE);
      for (let index = 0; index < blocks.length && !this.#consumer.isDone; index++) {
        if (this.#isTurnOver(index)) await this.#yield();
        const { scan, number } = steps[start + index];
        for (;;) {
          const waiting = scan.scanBlock(blocks[index], number, this.#consumer);
          if (!waiting) break;
          await waiting;
        }
      }
    }
  }

  async #scanLiveEvents(head: readonly LiveBatch[]): Promise<void> {
    const { timeSlicer } = this.#context;
    const { dataset, filter, edges } = this.#request;
    let path: AccessPath | undefined;
    for (const whole of filter === false ? [] : head) {
      const batch = this.#hasEventConditions ? await this.#matchingPartOf(whole) : whole;
      if (!batch) continue;
      const windows = windowsOver(edges, batch);
      if (windows.length === 0 || this.#consumer.isDone) continue;
      if (timeSlicer.shouldYield) await this.#yield();
      path ??= this.#planner.livePath(dataset);
      const { block, dictionaries } = batch.sortedBy(path.on, this.#request.needsStoredRows);
      const columns = { dimensions: path.on, dictionaries, measures: batch.layout.measures, stepTicks: 1 };
      const scan = TableScan.open(columns, path, windows, { pause: this.#pause });
      // Its dictionaries are in memory, so the scan does not wait.
      void (scan instanceof Promise ? await scan : scan)?.scanBlock(block, DIRECTORY_BLOCK + 1, this.#consumer);
    }
  }

  /** Sorting rolls a batch up, so ids and measures are tested before it. Undefined if no row matches. */
  async #matchingPartOf(batch: LiveBatch): Promise<LiveBatch | undefined> {
    const { filter, edges } = this.#request;
    const scope = { filter, range: { from: edges[0], to: edges[edges.length - 1] } };
    const rows = await this.#context.timeSlicer.run(liveRowsIn(batch, scope), () => timeoutRemedy(this.#request));
    return rows.length > 0 ? new LiveBatch(takeRows(batch.rows, Uint32Array.from(rows)), batch.layout, []) : undefined;
  }

  #yield(): Promise<void> {
    return this.#context.timeSlicer.yield(() => timeoutRemedy(this.#request, this.#order));
  }

  #matchedSegments(): SegmentSummary[] {
    const { dataset, edges } = this.#request;
    return this.#runs.flatMap((run) =>
      this.#planner
        .prune(run, edges)
        .flatMap(([start, end]) =>
          Array.from({ length: end - start }, (_, index) => summariseSegment(dataset, run, start + index)),
        ),
    );
  }
}

export function scan(context: ScanContext, request: ScanRequest, consumer: ScanConsumer): Promise<ScanReport> {
  return new Scan(context, request, consumer).run();
}
