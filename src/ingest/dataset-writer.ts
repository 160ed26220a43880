import type { Receipts } from '../catalog/receipts.js';
import type { Dataset } from '../model/dataset.js';
import { TallyError } from '../model/errors.js';
import { Chore } from './chore.js';
import { Compactor } from './compactor.js';
import { EventIds } from './event-ids.js';
import { type EventInput, readEvents } from './event-input.js';
import { dropDueBeforeMs, dropExpired, refuseExpired } from './expiry.js';
import { type IngestResult, LiveWriter } from './live-writer.js';
import { Replacer, type ScopeCounter } from './replacer.js';
import { type KeyReceipt, retryKeys } from './retry-keys.js';
import { Sealer } from './sealer.js';
import type { IngestServices } from './workshop.js';

const WAIT_FOR_ROOM_MS = 30_000;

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
  readonly compactor: Compactor;
  readonly replacer: Replacer;
  readonly count: ScopeCounter;
  readonly #live: LiveWriter;
  readonly #chores: readonly Chore[];

  constructor(services: IngestServices, dataset: Dataset, settings: WriterSettings, count: ScopeCounter) {
    const { catalog } = services;
    this.services = services;
    this.dataset = dataset;
    this.count = count;
    this.keys = retryKeys(catalog.store, dataset.name, settings.keyWindowMs);
    this.ids = dataset.eventId && new EventIds(catalog, dataset.name, dataset.eventId.windowMs);
    const sealer = new Sealer(services, dataset, settings.sealRows);
    const compactor = new Compactor(services, dataset);
    this.sealer = sealer;
    this.compactor = compactor;
    this.replacer = new Replacer({ services, dataset, sealer, compactor, count });
    this.#chores = [
      new Chore(
        services,
        () => sealer.isDue,
        () => sealer.sealThrough(),
      ),
      ...(settings.compactsInBackground
        ? [
            new Chore(
              services,
              () => compactor.mergesDue.length > 0,
              () => compactor.compactStep(),
            ),
            new Chore(
              services,
              () => dropDueBeforeMs(this) !== undefined,
              () => dropExpired(this),
            ),
          ]
        : []),
    ];
    this.#live = new LiveWriter({
      catalog,
      dataset,
      keys: this.keys,
      ids: this.ids,
      checkNew: (rows) => refuseExpired(this, rows),
      waitForRoom: () => this.#waitForRoom(),
    });
    if (!services.isPreview) catalog.on('change', (name) => name === dataset.name && this.startWhatIsDue());
  }

  async ingest(events: readonly EventInput[], key?: string, tenant?: string): Promise<IngestResult> {
    this.services.closing.throwIfAborted();
    return this.#live.append(readEvents(this.dataset, events, { key, tenant }, this.services.limits), key);
  }

  startWhatIsDue(): void {
    for (const chore of this.#chores) chore.startIfDue();
  }

  /** Seals and merges until writes are no longer far ahead. */
  async catchUp(): Promise<void> {
    if (this.sealer.isFarBehind) await this.sealer.sealThrough();
    while (this.compactor.isFarBehind) await this.compactor.compactStep();
  }

  async idle(): Promise<void> {
    for (const part of [this.#live, ...this.#chores, this.replacer, this.compactor, this.sealer]) await part.idle();
  }

  #waitForRoom(): Promise<void> | undefined {
    if (!this.sealer.isFarBehind && !this.compactor.isFarBehind) return undefined;
    return new Promise((resolve, reject) => {
      const message = this.services.catalog.isOutdated
        ? 'The definitions in the store have changed, and no newer server is sealing. Nothing was stored; restart this tallyql.'
        : 'Writes have outrun sealing and compaction. Nothing was stored; try again shortly, at a lower rate.';
      const timer = setTimeout(() => reject(new TallyError('UNAVAILABLE', message)), WAIT_FOR_ROOM_MS);
      this.catchUp()
        .finally(() => clearTimeout(timer))
        .then(resolve, reject);
    });
  }
}
