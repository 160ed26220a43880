import pLimit from 'p-limit';
import { tryDuty } from '../catalog/duties.js';
import { keepInHead } from '../catalog/head.js';
import { type Holdings, holdingsOf } from '../catalog/manifest.js';
import { isWithin, type Positions, reaches } from '../catalog/positions.js';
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

  get isDue(): boolean {
    return this.#fullness >= 1;
  }

  get isFarBehind(): boolean {
    return this.#fullness >= SEALS_BEHIND_MAX;
  }

  /** Resolves once the log is sealed up to `goal`, by this process or another. By default, all that is live now. */
  sealThrough(goal: Positions = this.#holdings.logged): Promise<void> {
    const { catalog, closing } = this.#services;
    const isDone = (): boolean => reaches(this.#holdings.sealed, goal);
    const work = async (): Promise<void> => {
      while (!isDone()) await this.#sealOldest();
    };
    return this.#inTurn(() =>
      catalog.until(() => isDone() || tryDuty(catalog, `seal ${this.#dataset.name}`, work), closing),
    );
  }

  idle(): Promise<void> {
    return this.#inTurn(() => undefined);
  }

  get #holdings(): Holdings {
    return holdingsOf(this.#services.catalog.current, this.#dataset.name);
  }

  get #fullness(): number {
    let [rows, records, bytes] = [0, 0, 0];
    for (const batch of this.#holdings.head) {
      rows += batch.rows.length;
      records += batch.records.length;
      bytes += batch.loggedBytes;
    }
    return Math.max(rows / this.#sealRows, records / SEAL_RECORDS, bytes / SEAL_LOGGED_BYTES);
  }

  /** No run may mix events from before a replacement's beginning with later ones, so a seal stops there. */
  async #sealOldest(): Promise<void> {
    const { catalog } = this.#services;
    const dataset = this.#dataset;
    const { logged } = this.#holdings;
    // Any replacement that began before those events is known after this.
    await catalog.freshen();
    const { head, sealed } = this.#holdings;
    const { asOf, logged: to } = catalog.replacements.find(
      (replacement) => replacement.dataset === dataset.name && !reaches(sealed, replacement.logged),
    ) ?? { asOf: catalog.current.generation, logged };
    const rows = keepInHead(head, (place) => isWithin(place, to)).map((batch) => batch.rows);
    return Workshop.use(this.#services, dataset, {}, async (workshop) => {
      const runs = await buildRuns(workshop, { declared: dataset.partition }, await spillRows(workshop, rows));
      await workshop.commit({ add: runs.map((run) => ({ ...run, asOf })), seal: { from: sealed, to } });
    });
  }
}
