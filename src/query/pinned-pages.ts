import { LRUCache } from 'lru-cache';
import type { Catalog, Snapshot } from '../catalog/catalog.js';
import type { LiveBatch } from '../catalog/head.js';
import type { Manifest } from '../catalog/manifest.js';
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

function liveBatches({ datasets }: Manifest): LiveBatch[] {
  return [...datasets.values()].flatMap(({ head }) => head);
}

/** Keeps the versions that cursors point into. Past a limit, those used least recently go first. */
export class PinnedPages {
  readonly #catalog: Catalog;
  readonly #holdersOfBatch = new Map<LiveBatch, number>();
  #liveRows = 0;
  readonly #versions = new LRUCache<number, Snapshot>({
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
    this.#catalog = catalog;
  }

  /** The manifest must still be pinned. `query` tells one paged query from another. */
  keep(manifest: Manifest, query: string, notes: PagingNotes): void {
    if (!this.#versions.get(manifest.version)) {
      this.#versions.set(manifest.version, this.#catalog.pin(manifest));
      this.#countHolder(manifest, 1);
      while (this.#liveRows > PINNED_LIVE_ROWS_MAX && this.#versions.size > 1) this.#versions.pop();
    }
    this.#notes.set(`${manifest.version} ${query}`, notes);
  }

  manifestOf(version: number): Manifest | undefined {
    return this.#versions.get(version)?.manifest;
  }

  notesOf(version: number, query: string): PagingNotes | undefined {
    return this.#notes.get(`${version} ${query}`);
  }

  clear(): void {
    this.#versions.clear();
    this.#notes.clear();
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
