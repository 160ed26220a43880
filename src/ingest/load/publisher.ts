// Buffers a load's batches, then builds them into runs and commits those together with the load's staged records.
import type { ReadSet } from '../../catalog/coordination/read-set.js';
import type { NewRun, Records } from '../../catalog/version/edit.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { checkEventCount } from '../../columnar/rows.js';
import { sumEvents } from '../../util/lists.js';
import type { BuildContext } from '../build/build-context.js';
import { buildRuns } from '../build/pipeline.js';
import type { Batch } from '../build/tasks/gather.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { LoadDedup } from '../dedup/load-dedup.js';
import type { CommitSwap } from '../delete/replacer.js';
import type { ProgressMeter } from './progress.js';
import type { LoadRequest, LoadSettings } from './request.js';

/** An early load also publishes once its pending scratch files reach this size, whatever their row count. */
const PENDING_BYTES_MAX = 128 * 2 ** 20;

export interface PublisherParts {
  readonly writer: DatasetWriter;
  readonly context: BuildContext;
  readonly loadId: string;
  readonly request: LoadRequest;
  readonly settings: LoadSettings;
  readonly meter: ProgressMeter;
  /** The idempotency records that the load read to decide what to skip. Its commit fails if they have changed. */
  readonly readSet: ReadSet;
  /** Set if the load replaces a time range. */
  readonly commitSwap: CommitSwap | undefined;
}

export class Publisher {
  readonly totals = { events: 0, removed: 0, duplicates: 0, segments: 0 };
  readonly #parts: PublisherParts;
  #batches: Batch[] = [];
  #rowsTaken = 0;
  #bytes = 0;
  #records: Records[] = [];
  #hasReportedPlan = false;

  constructor(parts: PublisherParts) {
    this.#parts = parts;
  }

  get rowsUntilDue(): number {
    return this.#parts.settings.publishEvery - this.#rowsTaken;
  }

  get isEmpty(): boolean {
    return this.#rowsTaken === 0;
  }

  get isDue(): boolean {
    return this.rowsUntilDue <= 0 || (Number.isFinite(this.rowsUntilDue) && this.#bytes >= PENDING_BYTES_MAX);
  }

  take(batch: Batch): void {
    this.#rowsTaken += batch.rows;
    this.#bytes += batch.bytes;
    this.#batches.push(batch);
  }

  /** Drops buffered batches and deletes their scratch files. */
  async withdraw(batches: readonly Batch[]): Promise<void> {
    const returned = new Set(batches);
    this.#batches = this.#batches.filter((batch) => !returned.has(batch));
    await this.#parts.context.discard(batches);
  }

  /** Adds records to the next commit. */
  stage(records: Records): void {
    this.#records.push(records);
  }

  /** Except in a replacement, events with a known id are dropped. */
  async publish({ isLast }: { readonly isLast: boolean }): Promise<void> {
    const { writer, context, request, settings, meter } = this.#parts;
    const dedup = writer.ids && !settings.replace ? new LoadDedup(context, writer.ids) : undefined;
    this.#rowsTaken = 0;
    this.#bytes = 0;
    // A dry run stores no ids, so it holds its batches back in order to find the duplicates among all of them.
    if (request.options.dryRun && dedup && !isLast) return;
    const offered = sumEvents(this.#batches);
    const events = await (request.options.dryRun ? this.#countNew(dedup) : this.#commit(dedup));
    this.totals.events += events;
    this.totals.duplicates += offered - events;
    this.#batches = [];
    this.#records = [];
    if (!request.options.dryRun) meter.eventsPublished = this.totals.events;
    meter.enter('publishing');
    if (!request.options.dryRun && Number.isFinite(this.rowsUntilDue)) await writer.catchUp();
  }

  async #countNew(dedup: LoadDedup | undefined): Promise<number> {
    const batches = (await dedup?.dropDuplicates(this.#batches)) ?? this.#batches;
    await this.#parts.context.discard(batches);
    return sumEvents(batches);
  }

  /** Gives the number of events that it added. */
  async #commit(dedup: LoadDedup | undefined): Promise<number> {
    const { writer, context, loadId, readSet, commitSwap } = this.#parts;
    if (!commitSwap && this.#batches.length + this.#records.length === 0) return 0;
    const { dataset, ids, services } = writer;
    const { runs } = datasetVersionOf(services.catalog.current, dataset.name);
    checkEventCount(sumEvents([...this.#batches, ...runs.all]));
    const origin = { arrivedMs: Date.now(), load: loadId };
    const batches = this.#batches.map((batch) => ({ ...batch, origin }));
    const records: Records = (generation) => [
      ...this.#records.flatMap((make) => make(generation)),
      ...(ids ? [ids.fence.entry()] : []),
    ];
    const add = await (dedup
      ? dedup.publish(batches, (some) => this.#build(some), { records, readSet })
      : this.#build(batches));
    if (commitSwap) this.totals.removed = await commitSwap(context, { add, records, readSet });
    else if (!dedup) await context.commit({ add, records, readSet });
    this.totals.segments += add.reduce((sum, { segments }) => sum + segments.length, 0);
    return sumEvents(add);
  }

  async #build(batches: readonly Batch[]): Promise<NewRun[]> {
    const { context, request, settings, meter } = this.#parts;
    const runs = await buildRuns(context, { declared: settings.declared, mayRefuse: true }, batches, {
      onPlanned: ({ reasons }) => {
        if (!this.#hasReportedPlan) for (const reason of reasons) request.onNotice?.(reason);
        this.#hasReportedPlan = true;
      },
      onProgress: (phase, share) => meter.built(phase, share),
    });
    meter.enter('publishing');
    return runs;
  }
}
