// Assembles one dataset's write path and its background tasks: compaction, retention and the summaries of gauges.

import pLimit from 'p-limit';
import type { IdempotencyRecords } from '../catalog/dedup/idempotency-records.js';
import { datasetVersionOf } from '../catalog/version/manifest.js';
import { type Dataset, isUnseen, withoutFields } from '../model/schema/dataset.js';
import { withWriteOutcome } from '../store/outage.js';
import { TallyError } from '../util/errors.js';
import { BackgroundTask } from './background-task.js';
import { Compactor } from './compaction/compactor.js';
import { conflictingIds } from './dedup/conflicts.js';
import { EventIds } from './dedup/event-ids.js';
import { type RetryKeyRecord, retryKeys } from './dedup/retry-keys.js';
import { dropDueBeforeMs, dropExpired } from './delete/expiry.js';
import { Replacer } from './delete/replacer.js';
import { LevelSummaries } from './gauges/level-summaries.js';
import { Admission } from './live/admission.js';
import { countEventsIn, type EventInput, type Events, readEvents, type Sender } from './live/event-input.js';
import { Flusher } from './live/flusher.js';
import { storeAsRuns } from './live/large-mutation.js';
import { type Checkpoint, type IngestResult, LiveWriter } from './live/live-writer.js';
import type { HeldQuota } from './live/quota-ledger.js';
import type { ScopeReader } from './scope-reader.js';
import type { IngestServices } from './services.js';
import { WriteFence } from './write-fence.js';

const WRITE_STALL_MAX_MS = 30_000;

export interface Ingested extends IngestResult {
  /** Some of the ids that were duplicates of an event with other content. They are looked for only when this is called. */
  conflicts(): Promise<string[]>;
}

export interface WriterSettings {
  readonly keyWindowMs: number;
  readonly compactsInBackground: boolean;
  readonly summaryLagMs: number;
}

export class DatasetWriter {
  readonly services: IngestServices;
  readonly dataset: Dataset;
  readonly keys: IdempotencyRecords<RetryKeyRecord>;
  readonly ids: EventIds | undefined;
  readonly flusher: Flusher;
  readonly compactor: Compactor;
  readonly replacer: Replacer;
  readonly reader: ScopeReader;
  readonly summaries: LevelSummaries;
  /** Corrections by id all overlap in time, and would otherwise wait for each other by polling. */
  readonly inCorrectionsTurn = pLimit(1);
  readonly #live: LiveWriter;
  readonly #largeMutations = new Set<Promise<unknown>>();
  readonly #backgroundTasks: readonly BackgroundTask[];

  constructor(services: IngestServices, dataset: Dataset, settings: WriterSettings, reader: ScopeReader) {
    const { catalog } = services;
    this.services = services;
    this.dataset = dataset;
    this.reader = reader;
    this.keys = retryKeys(catalog.store, dataset.name, settings.keyWindowMs);
    const fence = new WriteFence(catalog, dataset.name);
    this.ids = dataset.eventId && new EventIds(services, dataset.name, dataset.eventId.windowMs, fence);
    const flusher = new Flusher(services, dataset);
    const compactor = new Compactor(services, dataset);
    this.flusher = flusher;
    this.compactor = compactor;
    this.replacer = new Replacer({ services, dataset, flusher, compactor, reader });
    this.summaries = new LevelSummaries(services, dataset, reader, settings.summaryLagMs);
    services.flushes.add(dataset.name, flusher);
    this.#backgroundTasks = settings.compactsInBackground
      ? [
          new BackgroundTask(
            services,
            () => compactor.mergesDue.length > 0,
            () => compactor.compactStep(),
          ),
          new BackgroundTask(
            services,
            () => compactor.hasExpiredIds,
            () => compactor.dropExpiredIds(),
          ),
          new BackgroundTask(
            services,
            () => dropDueBeforeMs(this) !== undefined,
            () => dropExpired(this),
          ),
          new BackgroundTask(
            services,
            () => this.summaries.isDue,
            () => this.summaries.summarise(),
          ),
        ]
      : [];
    this.#live = new LiveWriter({
      catalog,
      dataset,
      keys: this.keys,
      ids: this.ids,
      fence,
      reader,
      admission: () => this.admission(),
      waitForCapacity: () => this.waitForCapacity(),
    });
    if (!services.isPreview) catalog.on('change', (name) => name === dataset.name && this.startWhatIsDue());
  }

  async ingest(
    events: readonly EventInput[],
    key?: string,
    sender?: Omit<Sender, 'key'>,
    quotas: readonly HeldQuota[] = [],
  ): Promise<Ingested> {
    const reading = readEvents(this.dataset, events, { ...sender, key }, this.services);
    const read = reading instanceof Promise ? await reading : reading;
    this.services.closing.throwIfAborted();
    const result = await (read.pieces.length === 1 || quotas.length > 0
      ? this.#live.append(read, key, quotas)
      : this.#trackLarge(this.#ingestLarge(read, key)));
    const conflicts = async (): Promise<string[]> => {
      const { services, ids } = this;
      // A sender is not told of differences in fields that it cannot see.
      const dataset = withoutFields(this.dataset, (field) => isUnseen(field, sender?.tenant !== undefined));
      return result.duplicates > 0 && ids ? conflictingIds({ services, dataset, ids }, read.pieces) : [];
    };
    return { ...result, conflicts };
  }

  appendWith(checkpoint: Checkpoint, events: Events): Promise<IngestResult> {
    return this.#live.append(events, undefined, [], checkpoint);
  }

  /** Which times new events may have now. */
  admission(): Admission {
    return new Admission(this.dataset, datasetVersionOf(this.services.catalog.current, this.dataset.name));
  }

  startWhatIsDue(): void {
    for (const task of this.#backgroundTasks) task.startIfDue();
  }

  /** Flushes and compacts until neither backlog is large enough to stall writers. */
  async catchUp(): Promise<void> {
    await this.services.flushes.catchUp(this.dataset.name);
    while (this.compactor.isFarBehind) await this.compactor.compactStep();
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.#largeMutations);
    await this.#live.idle();
    await this.services.flushes.idle(this.dataset.name);
    for (const part of [...this.#backgroundTasks, this.replacer, this.compactor, this.flusher]) await part.idle();
  }

  #trackLarge(storing: Promise<IngestResult>): Promise<IngestResult> {
    this.#largeMutations.add(storing);
    return storing.finally(() => this.#largeMutations.delete(storing));
  }

  async #ingestLarge(events: Events, key: string | undefined): Promise<IngestResult> {
    let accepted: number | undefined;
    try {
      await this.waitForCapacity();
      accepted = await storeAsRuns(this, events, key);
    } catch (error) {
      throw withWriteOutcome(error);
    }
    if (accepted === undefined) return this.#live.append(events, key);
    return {
      accepted,
      duplicates: countEventsIn(events.pieces) - accepted,
      rejected: events.positions && events.rejected,
      version: this.services.catalog.current.version,
    };
  }

  /** Waits while flushing or compaction is far behind, and rejects if that takes too long. */
  waitForCapacity(): Promise<void> | undefined {
    if (!this.services.flushes.isFarBehind(this.dataset.name) && !this.compactor.isFarBehind) return undefined;
    return new Promise((resolve, reject) => {
      const message = this.services.catalog.isOutdated
        ? 'The definitions in the store have changed, and no newer server is flushing. Nothing was stored; restart this tallyql.'
        : 'Writes have outrun flushing and compaction. Nothing was stored; try again shortly, at a lower rate.';
      const timer = setTimeout(() => reject(new TallyError('UNAVAILABLE', message)), WRITE_STALL_MAX_MS);
      this.catchUp()
        .finally(() => clearTimeout(timer))
        .then(resolve, reject);
    });
  }
}
