import { availableParallelism } from 'node:os';
import { UNIT_MS } from '../model/time.js';

/** How an engine is tuned. None of it changes an answer. */
export interface Settings {
  readonly workers: number;
  readonly cacheBytes: number;
  /** Fewer would make a count search less and directories larger. */
  readonly blockRows: number;
  readonly splitBytes: number;
  readonly spanningTableRows?: number;
  /** Live events are sealed into segments at this many. */
  readonly sealRows: number;
  readonly keyWindowMs: number;
  readonly queryTimeoutMs: number;
  readonly compactsInBackground: boolean;
}

/** Each worker needs about 250 MB, so more than this must be asked for. */
const WORKERS_DEFAULT_MAX = 3;

export const DEFAULT_SETTINGS: Settings = {
  workers: Math.min(availableParallelism(), WORKERS_DEFAULT_MAX),
  cacheBytes: 256 * 2 ** 20,
  blockRows: 1024,
  splitBytes: 8 * 2 ** 20,
  sealRows: 100_000,
  keyWindowMs: 32 * UNIT_MS.DAY,
  queryTimeoutMs: 30_000,
  compactsInBackground: true,
};
