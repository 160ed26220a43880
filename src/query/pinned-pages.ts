import { LRUCache } from 'lru-cache';
import type { Catalog } from '../catalog/catalog.js';
import type { LiveBatch } from '../catalog/head.js';
import { type Manifest, type Stamp, stampOf } from '../catalog/manifest.js';
import type { Snapshot } from '../catalog/pins.js';
import { reaches } from '../catalog/positions.js';
import { rewindManifest } from '../catalog/replay.js';
import type { Dataset } from '../model/dataset.js';
import { isCorruption, TallyError } from '../model/errors.js';
import { stampText } from './cursor.js';
import { GROUPS_MAX } from './job.js';
import type { Ranking } from './ranking.js';

export const CURSOR_LIFE_MS = 10 * 60_000;
const PINNED_VERSIONS_MAX = 10_000;
/** Old versions keep their live events in memory. */
const PINNED_LIVE_ROWS_MAX = 2_000_000;
const SMALLEST_NOTE = 500;

/** What one page of groups worked out, and the next need not. */
export interface PagingNotes {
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
export class PinnedPages {
  readonly #catalog: Catalog;
  readonly #holdersOfBatch = new Map<LiveBatch, number>();
  #liveRows = 0;
  readonly #versions = new LRUCache<string, Snapshot>({
    max: PINNED_VERSIONS_MAX,
    ttl: CURSOR_LIFE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (snapshot) => {
      this.#countHolder(snapshot.manifest, -1);
      snapshot.release();
    },
  });
  readonly #notes = new LRUCache<string, PagingNotes>({
    maxSize: GROUPS_MAX + SMALLEST_NOTE,
    sizeCalculation: ({ ranking }) => SMALLEST_NOTE + (ranking?.size ?? 0),
    ttl: CURSOR_LIFE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  constructor(catalog: Catalog) {
    this.#catalog = catalog.on('forget', () => this.clear());
  }

  /** The manifest must still be pinned. `query` tells one paged query from another. */
  keep(manifest: Manifest, dataset: Dataset, query: string, notes: PagingNotes): void {
    const stamp = stampOf(manifest, dataset.name);
    if (this.#pin(manifest, dataset, stamp)) this.#notes.set(`${stampText(stamp)} ${query}`, notes);
  }

  /** Undefined if it is gone. On a shared store, the server that gave the cursor may be keeping it for us. */
  async manifestAt(dataset: Dataset, stamp: Stamp): Promise<Manifest | undefined> {
    const catalog = this.#catalog;
    const kept = this.#versions.get(`${dataset.name} ${stampText(stamp)}`)?.manifest;
    if (kept || !catalog.store.isShared) return kept;
    await catalog.freshen();
    const now = stampOf(catalog.current, dataset.name);
    const isPast = stamp.generation <= now.generation && reaches(now.logged, stamp.logged);
    if (!isPast || stamp.generation < catalog.oldestRead) return undefined;
    const snapshot = catalog.pin({ ...catalog.current, generation: stamp.generation });
    try {
      if (stamp.generation < now.generation) await catalog.write({});
      const manifest = await rewindManifest(catalog.store, catalog.current, dataset, stamp);
      return this.#pin(manifest, dataset, stamp) ? manifest : undefined;
    } catch (error) {
      // It was swept before our pin was known.
      if (isCorruption(error)) return undefined;
      throw error;
    } finally {
      snapshot.release();
    }
  }

  notesOf(stamp: Stamp, query: string): PagingNotes | undefined {
    return this.#notes.get(`${stampText(stamp)} ${query}`);
  }

  clear(): void {
    this.#versions.clear();
    this.#notes.clear();
  }

  /** False if it holds events that have since been erased. */
  #pin(manifest: Manifest, dataset: Dataset, stamp: Stamp): boolean {
    if (stamp.generation < this.#catalog.state.root.value.erasedAt) return false;
    const name = `${dataset.name} ${stampText(stamp)}`;
    if (this.#versions.get(name)) return true;
    this.#versions.set(name, this.#catalog.pin(manifest));
    this.#countHolder(manifest, 1);
    while (this.#liveRows > PINNED_LIVE_ROWS_MAX && this.#versions.size > 1) this.#versions.pop();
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
