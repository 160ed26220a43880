// Scans every table and live batch that can match: directories first, then the data blocks that those leave open.
import type { CachedList } from '../../catalog/blocks/block-cache.js';
import { openTable } from '../../catalog/blocks/open-table.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import type { LiveBatch } from '../../catalog/wal/head.js';
import type { Block } from '../../columnar/encoding/block.js';
import { DIRECTORY_BLOCK } from '../../columnar/encoding/table.js';
import type { Filter } from '../../model/filter/filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { allReady, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { AccessPath, ScanNeeds } from '../plan/access-path.js';
import { type IndexRead, Planner } from '../plan/planner.js';
import { windowsOver } from '../plan/time-windows.js';
import { type SegmentSummary, summariseSegment } from '../result/summary.js';
import type { ScanContext } from './scan-context.js';
import { type ScanConsumer, TableScan } from './table-scan.js';

/** How many blocks a scan asks the store for at once. It holds twice as many, since it asks one batch ahead. */
const BLOCKS_AT_ONCE = 256;
/** Reading the clock costs about as much as searching a block. */
const BLOCKS_PER_CLOCK_CHECK = 16;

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

function timeoutRemedy(idealOrder: readonly string[], order: readonly string[]): string {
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
  }

  async run(): Promise<ScanReport> {
    const { timeSlicer } = this.#context;
    while (timeSlicer.shouldYield) await this.#yield();
    const opening: PromiseOrValue<Step | undefined>[] = [];
    for (const run of this.#runs) {
      const { segments, reads } = this.#planner.planRun(run, this.#request.edges);
      for (const [start, end] of segments) this.#segmentsMatched += end - start;
      this.#order = reads[0]?.index.on ?? this.#order;
      for (const read of reads) this.#openTables(run, read, opening);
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
    const { head } = datasetVersionOf(this.#context.manifest, this.#request.dataset.name);
    if (head.length > 0) await this.#scanLiveEvents(head);
    return {
      order: this.#order ?? this.#planner.idealOrder(this.#request.dataset),
      segmentsMatched: this.#segmentsMatched,
      blocksRead: dataBlocks.length,
      segments: () => this.#matchedSegments(),
    };
  }

  #openTables(
    run: Run,
    { index, path, windows, tables }: IndexRead,
    opening: PromiseOrValue<Step | undefined>[],
  ): void {
    for (const [start, end] of tables) {
      for (let position = start; position < end; position++) {
        const table = openTable(this.#context.cache, run, index, position);
        opening.push(firstStep(table.blocks, TableScan.open(table, path, windows)));
      }
    }
  }

  /** Scans blocks for as long as there is nothing to wait for. Gives the steps that are left. */
  #scanCached(steps: readonly Step[]): readonly Step[] {
    const { cache, timeSlicer } = this.#context;
    for (let index = 0; index < steps.length && !this.#consumer.isDone; index++) {
      const { blocks, number, scan } = steps[index];
      const isTurnOver = index % BLOCKS_PER_CLOCK_CHECK === BLOCKS_PER_CLOCK_CHECK - 1 && timeSlicer.shouldYield;
      const block = isTurnOver ? undefined : cache.getIfReady(blocks, number);
      const waiting = block && scan.scanBlock(block, number === DIRECTORY_BLOCK, this.#consumer);
      // The step is taken again, which meets the same failure if there is one.
      waiting?.catch(() => undefined);
      if (!block || waiting) return steps.slice(index);
    }
    return [];
  }

  async #scanBlocks(steps: readonly Step[]): Promise<void> {
    const { cache, timeSlicer } = this.#context;
    const fetch = (start: number): PromiseOrValue<Block[]> => {
      const blocks = allReady(
        steps.slice(start, start + BLOCKS_AT_ONCE).map((step) => cache.get(step.blocks, step.number)),
      );
      // The scan may end before it gets to a batch that failed.
      if (blocks instanceof Promise) blocks.catch(() => undefined);
      return blocks;
    };
    let next = fetch(0);
    for (let start = 0; start < steps.length && !this.#consumer.isDone; start += BLOCKS_AT_ONCE) {
      const blocks = next instanceof Promise ? await next : next;
      next = fetch(start + BLOCKS_AT_ONCE);
      for (let index = 0; index < blocks.length && !this.#consumer.isDone; index++) {
        if (index % BLOCKS_PER_CLOCK_CHECK === BLOCKS_PER_CLOCK_CHECK - 1 && timeSlicer.shouldYield)
          await this.#yield();
        const { scan, number } = steps[start + index];
        for (;;) {
          const waiting = scan.scanBlock(blocks[index], number === DIRECTORY_BLOCK, this.#consumer);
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
    for (const batch of filter === false ? [] : head) {
      const windows = windowsOver(edges, batch);
      if (windows.length === 0 || this.#consumer.isDone) continue;
      if (timeSlicer.shouldYield) await this.#yield();
      path ??= this.#planner.livePath(dataset);
      const { block, dictionaries } = batch.sortedBy(path.on);
      const columns = { dimensions: path.on, dictionaries, measures: batch.layout.measures, stepTicks: 1 };
      // Its dictionaries are in memory, so nothing waits.
      void (TableScan.open(columns, path, windows) as TableScan | undefined)?.scanBlock(block, false, this.#consumer);
    }
  }

  #yield(): Promise<void> {
    return this.#context.timeSlicer.yield(() =>
      timeoutRemedy(this.#planner.idealOrder(this.#request.dataset), this.#order ?? []),
    );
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
