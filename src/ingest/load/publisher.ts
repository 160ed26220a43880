// Buffers a load's batches, then builds them into runs and commits those together with the load's staged records.
import type { Activity } from '../../catalog/catalog.js';
import type { ReadSet } from '../../catalog/coordination/read-set.js';
import type { Records } from '../../catalog/version/edit.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import { checkEventCount } from '../../columnar/rows.js';
import { sumEvents } from '../../util/lists.js';
import type { BuildContext } from '../build/build-context.js';
import { buildRuns } from '../build/pipeline.js';
import type { Batch } from '../build/tasks/gather.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { CommitSwap } from '../delete/replacer.js';
import type { ProgressMeter } from './progress.js';
import type { LoadRequest, LoadSettings } from './request.js';

/** An early load also publishes once its pending scratch files reach this size, whatever their row count. */
const PENDING_BYTES_MAX = 128 * 2 ** 20;

export interface PublisherParts {
  readonly writer: DatasetWriter;
  readonly context: BuildContext;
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
  /** Includes rows dropped as duplicates, so that `publishEvery` counts rows of the input. */
  #rowsTaken = 0;
  #bytes = 0;
  #records: Records[] = [];
  #claim: Activity | undefined;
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

  /** Buffers a batch and returns what was kept. Except in a replacement, rows with a known event id are dropped. */
  async take(offered: Batch, eventIds: readonly (string | null)[] | undefined): Promise<Batch> {
    const { writer, context, settings } = this.#parts;
    let batch = offered;
    if (writer.ids && eventIds) {
      this.#claim ??= writer.services.catalog.begin();
      const keeps = await writer.ids.claim(eventIds, this.#claim);
      if (!settings.replace && keeps.includes(0)) {
        batch = await context.run('select', { batch: offered, keeps });
        await context.discard([offered]);
      }
    }
    this.totals.duplicates += offered.events - batch.events;
    this.#rowsTaken += offered.rows;
    this.#bytes += batch.bytes;
    this.#batches.push(batch);
    return batch;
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

  async publish(): Promise<void> {
    const { writer, context, request, meter, commitSwap } = this.#parts;
    const events = sumEvents(this.#batches);
    if (request.options.dryRun) await context.discard(this.#batches);
    else if (commitSwap || events > 0 || this.#records.length > 0) await this.#commit();
    this.totals.events += events;
    if (!request.options.dryRun) meter.eventsPublished = this.totals.events;
    meter.enter('publishing');
    this.#batches = [];
    this.#records = [];
    this.#rowsTaken = 0;
    this.#bytes = 0;
    // A dry run never confirms its claim on event ids, so it keeps the claim open to detect later duplicates.
    if (request.options.dryRun) return;
    this.close();
    if (Number.isFinite(this.rowsUntilDue)) await writer.catchUp();
  }

  close(): void {
    this.#claim?.end();
    this.#claim = undefined;
  }

  async #commit(): Promise<void> {
    const { writer, context, request, settings, meter, readSet, commitSwap } = this.#parts;
    const { dataset, ids, services } = writer;
    const { runs } = datasetVersionOf(services.catalog.current, dataset.name);
    checkEventCount(sumEvents([...this.#batches, ...runs.all]));
    const add = await buildRuns(context, { declared: settings.declared, mayRefuse: true }, this.#batches, {
      onPlanned: ({ reasons }) => {
        if (!this.#hasReportedPlan) for (const reason of reasons) request.onNotice?.(reason);
        this.#hasReportedPlan = true;
      },
      onProgress: (phase, share) => meter.built(phase, share),
    });
    meter.enter('publishing');
    const records: Records = (generation) => [
      ...this.#records.flatMap((make) => make(generation)),
      ...(ids && this.#claim ? ids.confirm(this.#claim) : []),
    ];
    if (commitSwap) this.totals.removed = await commitSwap(context, { add, records, readSet });
    else await context.commit({ add, records, readSet });
    this.totals.segments += add.reduce((sum, { segments }) => sum + segments.length, 0);
  }
}
