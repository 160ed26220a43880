// What all parts of the write path share.
import type { Catalog } from '../catalog/catalog.js';
import type { Sweeper } from '../catalog/gc/sweeper.js';
import type { Limits } from '../model/limits.js';
import type { WorkerPool } from './build/worker-pool.js';

export interface IngestServices {
  readonly catalog: Catalog;
  readonly sweeper: Sweeper;
  readonly pool: WorkerPool;
  readonly limits: Limits;
  readonly scratchRoot: string;
  readonly blockRows: number;
  readonly splitBytes: number;
  /** By default, half of what a worker sorts comfortably. */
  readonly globalTableRows?: number;
  /** Aborts when the store is being closed. */
  readonly closing: AbortSignal;
  /** Takes the failures of work that no caller waits for. */
  readonly onFailure: (error: unknown) => void;
  /** Hears of events that retention has dropped. */
  readonly onExpiry?: (dropped: { dataset: string; events: number; before: string }) => void;
  /** The store does not keep these definitions, so no run may be built with them. */
  readonly isPreview?: boolean;
}
