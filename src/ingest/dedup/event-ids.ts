// Decides which event ids are new. The store keeps no key for each id, so a commit cannot expect its ids to be absent.
// Instead each dataset has a fence: a record that every commit with new ids rewrites. A writer reads the fence, then
// looks its ids up, and commits only if the fence is unchanged.
import pLimit from 'p-limit';
import type { ReadSet } from '../../catalog/coordination/read-set.js';
import { findIds, holdsIdsAfter, type IdHolders } from '../../catalog/dedup/id-lookup.js';
import { idFenceKey } from '../../catalog/keys.js';
import { encodeRecord } from '../../catalog/records.js';
import { type DatasetVersion, datasetVersionOf } from '../../catalog/version/manifest.js';
import { idColumnOf } from '../../columnar/id-column.js';
import { type HashedIds, hashIds } from '../../columnar/id-table.js';
import type { Entry } from '../../store/store.js';
import { randomId } from '../../util/random.js';
import type { IngestServices } from '../services.js';

/** What one version holds of the dataset. */
export interface IdVersion extends DatasetVersion {
  readonly generation: number;
}

export class EventIds {
  /** Writers in one process take turns, so that only other processes can make them try again. */
  readonly mutex = pLimit(1);
  readonly #services: IngestServices;
  readonly #dataset: string;
  readonly #windowMs: number;

  constructor(services: IngestServices, dataset: string, windowMs: number) {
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
    await readSet?.getMany([idFenceKey(this.#dataset)]);
    await catalog.refreshIfStale();
    return catalog.reading((manifest) =>
      work({ ...datasetVersionOf(manifest, this.#dataset), generation: manifest.generation }),
    );
  }

  /** Marks with 1 each id that is within its window. */
  find(version: DatasetVersion, ids: HashedIds): Promise<Uint8Array> {
    return this.findIn({ runs: version.runs.withRetired, head: version.head }, ids);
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

  /** It belongs in every commit that stores new ids. */
  fenceEntry(): Entry {
    return [idFenceKey(this.#dataset), encodeRecord(randomId())];
  }
}
