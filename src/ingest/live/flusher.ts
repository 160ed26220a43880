// Flushes a dataset's live events into runs.
import pLimit from 'p-limit';
import { tryWithLock } from '../../catalog/coordination/leased-lock.js';
import { type DatasetVersion, datasetVersionOf } from '../../catalog/version/manifest.js';
import { keepInHead } from '../../catalog/wal/head.js';
import { isWithin, type Positions, reaches } from '../../catalog/wal/positions.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { BuildContext } from '../build/build-context.js';
import { buildRuns } from '../build/pipeline.js';
import { spillRows } from '../build/rebuild.js';
import type { IngestServices } from '../services.js';

// With `flushRows`, these bound the memory that live events take, and the time to replay them at startup.
const FLUSH_RECORDS = 4096;
const FLUSH_LOGGED_BYTES = 16 * 2 ** 20;
/** How many flushes' worth of events may be in memory before writers stall. */
const FLUSHES_BEHIND_MAX = 4;

export class Flusher {
  readonly #services: IngestServices;
  readonly #dataset: Dataset;
  readonly #flushRows: number;
  readonly #mutex = pLimit(1);

  constructor(services: IngestServices, dataset: Dataset, flushRows: number) {
    this.#services = services;
    this.#dataset = dataset;
    this.#flushRows = flushRows;
  }

  get isDue(): boolean {
    return this.#fullness >= 1;
  }

  get isFarBehind(): boolean {
    return this.#fullness >= FLUSHES_BEHIND_MAX;
  }

  /** Resolves once any process has flushed the log up to `goal`, which defaults to its current end. */
  flushThrough(goal: Positions = this.#datasetVersion.logged): Promise<void> {
    const { catalog, closing } = this.#services;
    const isDone = (): boolean => reaches(this.#datasetVersion.flushed, goal);
    const work = async (): Promise<void> => {
      while (!isDone()) await this.#flushOldest();
    };
    // The lock's name is stored, so it must match release 1's, which calls a flush "seal".
    return this.#mutex(() =>
      catalog.until(() => isDone() || tryWithLock(catalog, `seal ${this.#dataset.name}`, work), closing),
    );
  }

  idle(): Promise<void> {
    return this.#mutex(() => undefined);
  }

  get #datasetVersion(): DatasetVersion {
    return datasetVersionOf(this.#services.catalog.current, this.#dataset.name);
  }

  get #fullness(): number {
    let [rows, records, bytes] = [0, 0, 0];
    for (const batch of this.#datasetVersion.head) {
      rows += batch.rows.length;
      records += batch.records.length;
      bytes += batch.loggedBytes;
    }
    return Math.max(rows / this.#flushRows, records / FLUSH_RECORDS, bytes / FLUSH_LOGGED_BYTES);
  }

  /** Flushes up to the start of the next replacement, if any: no run may mix events from before and after it. */
  async #flushOldest(): Promise<void> {
    const { catalog } = this.#services;
    const dataset = this.#dataset;
    const { logged } = this.#datasetVersion;
    // Refresh after reading `logged`, so that every replacement that began before those events is visible.
    await catalog.refreshIfStale();
    const { head, flushed } = this.#datasetVersion;
    const { asOf, logged: to } = catalog.replacements.find(
      (replacement) => replacement.dataset === dataset.name && !reaches(flushed, replacement.logged),
    ) ?? { asOf: catalog.current.generation, logged };
    const rows = keepInHead(head, (recordId) => isWithin(recordId, to)).map((batch) => batch.rows);
    return BuildContext.use(this.#services, dataset, {}, async (context) => {
      const runs = await buildRuns(context, { declared: dataset.partition }, await spillRows(context, rows));
      await context.commit({ add: runs.map((run) => ({ ...run, asOf })), flush: { from: flushed, to } });
    });
  }
}
