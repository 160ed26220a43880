import pLimit from 'p-limit';
import type { LiveBatch } from '../catalog/head.js';
import { holdingsOf } from '../catalog/manifest.js';
import type { Dataset } from '../model/dataset.js';
import { buildRuns } from './pipeline.js';
import { spillRows } from './reopen.js';
import { type IngestServices, Workshop } from './workshop.js';

// With the limit on rows, these bound the memory of live events, and the time that replaying them takes at start.
const SEAL_RECORDS = 4096;
const SEAL_LOGGED_BYTES = 16 * 2 ** 20;
/** How many seals' worth of events may be in memory before writers wait. */
const SEALS_BEHIND_MAX = 4;

/** Turns a dataset's live events into runs. */
export class Sealer {
  readonly #services: IngestServices;
  readonly #dataset: Dataset;
  readonly #sealRows: number;
  readonly #inTurn = pLimit(1);

  constructor(services: IngestServices, dataset: Dataset, sealRows: number) {
    this.#services = services;
    this.#dataset = dataset;
    this.#sealRows = sealRows;
  }

  get isFarBehind(): boolean {
    return this.#fullness(this.#head) >= SEALS_BEHIND_MAX;
  }

  sealIfDue(): void {
    const head = this.#head;
    const unclaimed = head.slice(head.findLastIndex(({ endsSeal }) => endsSeal) + 1);
    if (this.#fullness(unclaimed) >= 1) this.sealAll().catch(this.#services.onFailure);
  }

  /** Seals exactly the events that are live when it is called. No run will mix them with later ones. */
  sealAll(): Promise<void> {
    const last = this.#head.at(-1);
    if (last) last.endsSeal = true;
    return this.#inTurn(async () => {
      while (last && this.#head.includes(last)) await this.#sealOldest();
    });
  }

  idle(): Promise<void> {
    return this.#inTurn(() => undefined);
  }

  get #head(): readonly LiveBatch[] {
    return holdingsOf(this.#services.catalog.current, this.#dataset.name).head;
  }

  #fullness(batches: readonly LiveBatch[]): number {
    const sum = (amountOf: (batch: LiveBatch) => number): number =>
      batches.reduce((total, batch) => total + amountOf(batch), 0);
    return Math.max(
      sum(({ rows }) => rows.length) / this.#sealRows,
      sum(({ versions }) => versions.length) / SEAL_RECORDS,
      sum(({ loggedBytes }) => loggedBytes) / SEAL_LOGGED_BYTES,
    );
  }

  #sealOldest(): Promise<void> {
    const dataset = this.#dataset;
    const sealed = this.#head.slice(0, this.#head.findIndex(({ endsSeal }) => endsSeal) + 1);
    const asOf = sealed.at(-1)?.versions.at(-1);
    return Workshop.use(this.#services, {}, async (workshop) => {
      const batches = await spillRows(
        workshop,
        dataset,
        sealed.map(({ rows }) => rows),
      );
      const runs = await buildRuns(workshop, { dataset, declared: dataset.partition }, batches);
      await this.#services.catalog.commit({ dataset, add: runs.map((run) => ({ ...run, asOf })), sealed });
      workshop.published();
    });
  }
}
