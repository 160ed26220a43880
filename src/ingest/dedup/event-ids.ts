// Decides which event ids are new.
import pLimit from 'p-limit';
import { ReadSet, ReadSetConflict } from '../../catalog/coordination/read-set.js';
import { findIds, holdsIdsAfter, type IdHolders } from '../../catalog/dedup/id-lookup.js';
import { type DatasetVersion, datasetVersionOf } from '../../catalog/version/manifest.js';
import { idColumnOf } from '../../columnar/id-column.js';
import { type HashedIds, hashIds } from '../../columnar/id-table.js';
import { NOT_KEPT } from '../../columnar/kept-events.js';
import type { IngestServices } from '../services.js';
import type { WriteFence } from '../write-fence.js';

/** What one version holds of the dataset. */
export interface IdVersion extends DatasetVersion {
  readonly generation: number;
}

export class EventIds {
  /** Writers in one process take turns, so that only other processes can make them try again. */
  readonly mutex = pLimit(1);
  readonly fence: WriteFence;
  readonly #services: IngestServices;
  readonly #dataset: string;
  readonly #windowMs: number;

  constructor(services: IngestServices, dataset: string, windowMs: number, fence: WriteFence) {
    this.fence = fence;
    this.#services = services;
    this.#dataset = dataset;
    this.#windowMs = windowMs;
  }

  /** Ids that arrived by then are forgotten. */
  get forgottenThroughMs(): number {
    return Date.now() - this.#windowMs;
  }

  /** Runs `work` on a version that has every id stored so far. A commit on `readSet` fails if more have come since. */
  async reading<Result>(readSet: ReadSet | undefined, work: (version: IdVersion) => Promise<Result>): Promise<Result> {
    const { catalog } = this.#services;
    if (readSet) await this.fence.watch(readSet);
    await catalog.refreshIfStale();
    return catalog.reading((manifest) =>
      work({ ...datasetVersionOf(manifest, this.#dataset), generation: manifest.generation }),
    );
  }

  /**
   * Runs `attempt`, which must read on `fence` and then commit expecting it, until no other writer's ids come between.
   * `readSet` is whatever else the commit expects.
   */
  commitFenced<Result>(readSet: ReadSet | undefined, attempt: (fence: ReadSet) => Promise<Result>): Promise<Result> {
    return this.mutex(async () => {
      for (let losses = 0; ; losses++) {
        try {
          return await this.fence.attempt(losses, () => attempt(new ReadSet(this.#services.catalog.store)));
        } catch (error) {
          // Only the fence is worth another attempt. Any other conflict is over a key or a file.
          if (!(error instanceof ReadSetConflict) || (await readSet?.isCurrent()) === false) throw error;
        }
      }
    });
  }

  /** Marks with 1 each id that is within its window. */
  find(version: DatasetVersion, ids: HashedIds): Promise<Uint8Array> {
    return this.findIn({ runs: version.runs.withRetired, head: version.head }, ids);
  }

  /** Marks with 1 each id that the store has, however old. */
  findEver({ runs, head }: DatasetVersion, ids: HashedIds): Promise<Uint8Array> {
    return findIds(this.#services.cache, { runs: runs.withRetired, head }, ids, NOT_KEPT);
  }

  findIn(holders: IdHolders, ids: HashedIds): Promise<Uint8Array> {
    return findIds(this.#services.cache, holders, ids, this.forgottenThroughMs);
  }

  remembersAny({ runs, head }: DatasetVersion): boolean {
    return head.length > 0 || runs.withRetired.some((run) => holdsIdsAfter(run, this.forgottenThroughMs));
  }

  async remembers(id: string): Promise<boolean> {
    const [isFound] = await this.reading(undefined, (version) => this.find(version, hashIds(idColumnOf([id]))));
    return isFound === 1;
  }
}
