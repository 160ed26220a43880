import { LRUCache } from 'lru-cache';
import type { Catalog } from '../../catalog/catalog.js';
import { type Manifest, type VersionId, versionIdOf } from '../../catalog/version/manifest.js';
import { rewindManifest } from '../../catalog/version/replay.js';
import type { VersionRef } from '../../catalog/version/version-refs.js';
import type { LiveBatch } from '../../catalog/wal/head.js';
import { reaches } from '../../catalog/wal/positions.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { isCorruption, TallyError } from '../../util/errors.js';
import { GROUPS_MAX } from '../aggregates/job.js';
import { versionIdText } from './cursor.js';
import type { Ranking } from './ranking.js';

export const CURSOR_LIFE_MS = 10 * 60_000;
const KEPT_VERSIONS_MAX = 10_000;
/** Old versions keep their live events in memory. */
const KEPT_LIVE_ROWS_MAX = 2_000_000;
const STATE_SIZE_MIN = 500;

/** What one page of groups worked out, and the next need not. */
export interface PagingState {
  ranking?: Ranking;
  total?: number;
}

export function cursorGone(): TallyError {
  return new TallyError(
    'CONFLICT',
    `The data has changed, and the cursor's version is gone: it is kept for ${CURSOR_LIFE_MS / 60_000} minutes after its ` +
      'last use, and not across a restart or an erasure. Start again from the first page.',
  );
}

function liveBatches({ datasets }: Manifest): LiveBatch[] {
  return [...datasets.values()].flatMap(({ head }) => head);
}

/** Keeps the versions that cursors point into. Past a limit, those used least recently go first. */
export class CursorVersions {
  readonly #catalog: Catalog;
  readonly #holdersOfBatch = new Map<LiveBatch, number>();
  #liveRows = 0;
  readonly #versions = new LRUCache<string, VersionRef>({
    max: KEPT_VERSIONS_MAX,
    ttl: CURSOR_LIFE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (ref) => {
      this.#countHolder(ref.manifest, -1);
      ref.release();
    },
  });
  readonly #states = new LRUCache<string, PagingState>({
    maxSize: GROUPS_MAX + STATE_SIZE_MIN,
    sizeCalculation: ({ ranking }) => STATE_SIZE_MIN + (ranking?.size ?? 0),
    ttl: CURSOR_LIFE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  constructor(catalog: Catalog) {
    this.#catalog = catalog.on('forget', () => this.clear());
  }

  /** The manifest must still be pinned. `query` tells one paged query from another. */
  keep(manifest: Manifest, dataset: Dataset, query: string, state: PagingState): void {
    const versionId = versionIdOf(manifest, dataset.name);
    if (this.#retain(manifest, dataset, versionId)) this.#states.set(`${versionIdText(versionId)} ${query}`, state);
  }

  /** Undefined if it is gone. On a shared store, the server that gave the cursor may be keeping it for us. */
  async manifestAt(dataset: Dataset, versionId: VersionId): Promise<Manifest | undefined> {
    const catalog = this.#catalog;
    const kept = this.#versions.get(`${dataset.name} ${versionIdText(versionId)}`)?.manifest;
    if (kept || !catalog.store.isShared) return kept;
    await catalog.refreshIfStale();
    const now = versionIdOf(catalog.current, dataset.name);
    const isPast = versionId.generation <= now.generation && reaches(now.logged, versionId.logged);
    if (!isPast || versionId.generation < catalog.oldestRead) return undefined;
    const ref = catalog.retain({ ...catalog.current, generation: versionId.generation });
    try {
      if (versionId.generation < now.generation) await catalog.write({});
      const manifest = await rewindManifest(catalog.store, catalog.current, dataset, versionId);
      return this.#retain(manifest, dataset, versionId) ? manifest : undefined;
    } catch (error) {
      // It was swept before our pin was known.
      if (isCorruption(error)) return undefined;
      throw error;
    } finally {
      ref.release();
    }
  }

  stateOf(versionId: VersionId, query: string): PagingState | undefined {
    return this.#states.get(`${versionIdText(versionId)} ${query}`);
  }

  clear(): void {
    this.#versions.clear();
    this.#states.clear();
  }

  /** False if it holds events that have since been erased. */
  #retain(manifest: Manifest, dataset: Dataset, versionId: VersionId): boolean {
    if (versionId.generation < this.#catalog.state.root.value.erasedAt) return false;
    const name = `${dataset.name} ${versionIdText(versionId)}`;
    if (this.#versions.get(name)) return true;
    this.#versions.set(name, this.#catalog.retain(manifest));
    this.#countHolder(manifest, 1);
    while (this.#liveRows > KEPT_LIVE_ROWS_MAX && this.#versions.size > 1) this.#versions.pop();
    return true;
  }

  #countHolder(manifest: Manifest, change: 1 | -1): void {
    for (const batch of liveBatches(manifest)) {
      const before = this.#holdersOfBatch.get(batch) ?? 0;
      if (before === 0 || before + change === 0) this.#liveRows += change * batch.rows.length;
      if (before + change === 0) this.#holdersOfBatch.delete(batch);
      else this.#holdersOfBatch.set(batch, before + change);
    }
  }
}
