import type { LiveBatch } from './head.js';
import type { Positions } from './positions.js';
import { RunList } from './run-list.js';

/** All of one dataset's events. */
export interface Holdings {
  readonly runs: RunList;
  /** The log's events after `sealed` and up to `logged`. */
  readonly head: readonly LiveBatch[];
  readonly sealed: Positions;
  readonly logged: Positions;
  readonly droppedBeforeMs?: number;
}

/** One version of the store. It never changes. */
export interface Manifest {
  /** Rises with every mutation and every change to runs. */
  readonly version: number;
  readonly generation: number;
  readonly datasets: ReadonlyMap<string, Holdings>;
}

export const NO_HOLDINGS: Holdings = { runs: new RunList([]), head: [], sealed: [], logged: [] };

export function holdingsOf(manifest: Manifest, dataset: string): Holdings {
  return manifest.datasets.get(dataset) ?? NO_HOLDINGS;
}

/** Names what a version holds of one dataset, in a way that every process understands. */
export interface Stamp {
  readonly generation: number;
  readonly logged: Positions;
}

export function stampOf(manifest: Manifest, dataset: string): Stamp {
  return { generation: manifest.generation, logged: holdingsOf(manifest, dataset).logged };
}
