import { setTimeout as sleep } from 'node:timers/promises';
import type { Receipts } from '../catalog/receipts.js';
import type { Dataset } from '../model/dataset.js';
import { TallyError } from '../model/errors.js';
import { EventIds } from './event-ids.js';
import { type EventInput, readEvents } from './event-input.js';
import { type IngestResult, LiveWriter } from './live-writer.js';
import { type KeyReceipt, retryKeys } from './retry-keys.js';
import { Rewriter, type ScopeCounter } from './rewriter.js';
import { Sealer } from './sealer.js';
import type { IngestServices } from './workshop.js';

const WAIT_FOR_ROOM_MS = 30_000;
/** After a failed merge, such as on a full disk, trying again at once would only fail again. */
const COMPACTION_RETRY_MS = 60_000;

export interface WriterSettings {
  readonly sealRows: number;
  readonly keyWindowMs: number;
  readonly compactsInBackground: boolean;
}

/** The write path of one dataset, and the background work that its writes make due. */
export class DatasetWriter {
  readonly services: IngestServices;
  readonly dataset: Dataset;
  readonly keys: Receipts<KeyReceipt>;
  readonly ids: EventIds | undefined;
  readonly sealer: Sealer;
  readonly rewriter: Rewriter;
  readonly count: ScopeCounter;
  readonly #live: LiveWriter;
  readonly #compactsInBackground: boolean;
  #compacting: Promise<void> | undefined;

  constructor(services: IngestServices, dataset: Dataset, settings: WriterSettings, count: ScopeCounter) {
    const { catalog } = services;
    this.services = services;
    this.dataset = dataset;
    this.count = count;
    this.keys = retryKeys(catalog.store, dataset.name, settings.keyWindowMs);
    this.ids = dataset.eventId && new EventIds(catalog.store, dataset.name, dataset.eventId.windowMs);
    this.sealer = new Sealer(services, dataset, settings.sealRows);
    this.rewriter = new Rewriter(services, dataset, this.sealer, count);
    this.#compactsInBackground = settings.compactsInBackground;
    this.#live = new LiveWriter({
      catalog,
      dataset,
      keys: this.keys,
      ids: this.ids,
      waitForRoom: () => this.#waitForRoom(),
    });
    catalog.on('change', (name) => name === dataset.name && this.startWhatIsDue());
  }

  async ingest(events: readonly EventInput[], key?: string, tenant?: string): Promise<IngestResult> {
    this.services.closing.throwIfAborted();
    return this.#live.append(readEvents(this.dataset, events, { key, tenant }, this.services.limits), key);
  }

  startWhatIsDue(): void {
    if (this.services.closing.aborted) return;
    this.sealer.sealIfDue();
    if (this.#compactsInBackground && this.rewriter.mergesDue.length > 0) this.#compacting ??= this.#compactWhileDue();
  }

  /** Seals and merges until writes are no longer far ahead. */
  async catchUp(): Promise<void> {
    if (this.sealer.isFarBehind) await this.sealer.sealAll();
    while (this.rewriter.isFarBehind) await this.rewriter.compactStep();
  }

  async idle(): Promise<void> {
    await this.#live.idle();
    await this.#compacting;
    await this.rewriter.idle();
    await this.sealer.idle();
  }

  async #compactWhileDue(): Promise<void> {
    const { closing, onFailure } = this.services;
    for (let isDue = true; isDue && !closing.aborted; ) {
      isDue = await this.rewriter.compactStep().catch((error) => {
        onFailure(error);
        return sleep(COMPACTION_RETRY_MS, true, { signal: closing, ref: false }).catch(() => false);
      });
    }
    this.#compacting = undefined;
  }

  #waitForRoom(): Promise<void> | undefined {
    if (!this.sealer.isFarBehind && !this.rewriter.isFarBehind) return undefined;
    return new Promise((resolve, reject) => {
      const message =
        'Writes have outrun sealing and compaction. Nothing was stored; try again shortly, at a lower rate.';
      const timer = setTimeout(() => reject(new TallyError('UNAVAILABLE', message)), WAIT_FOR_ROOM_MS);
      this.catchUp()
        .finally(() => clearTimeout(timer))
        .then(resolve, reject);
    });
  }
}
