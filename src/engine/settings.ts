import { availableParallelism } from 'node:os';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.js';
import { UNIT_MS } from '../model/time/time.js';

/** How an engine is tuned. None of it changes an answer. */
export interface Settings {
  readonly limits: Limits;
  readonly workers: number;
  readonly cacheBytes: number;
  /** Fewer would make a count search less and directories larger. */
  readonly blockRows: number;
  readonly splitBytes: number;
  readonly globalTableRows?: number;
  /** Live events are sealed into segments at this many. */
  readonly flushRows: number;
  readonly keyWindowMs: number;
  readonly queryTimeoutMs: number;
  readonly compactsInBackground: boolean;
  /** On a shared store: how long a silent process keeps its work and its lane. */
  readonly leaseMs: number;
  /** On a shared store: how much older than a query the writes that it misses may be. */
  readonly stalenessMs: number;
}

const MIB = 2 ** 20;
export const MEMORY_MIB_DEFAULT = 1024;
export const MEMORY_MIB_MIN = 640;
// Measured: Node with RocksDB's write buffers and what the allocator keeps back, and one worker at the default size of a partition.
const BASE_MIB = 400;
const WORKER_MIB = 190;

/** Shares a budget of memory between workers, which may take up to half, and the cache, which gets the rest. */
export function withinMemory(memoryMib: number, workers?: number): Pick<Settings, 'workers' | 'cacheBytes'> {
  const threads = workers ?? Math.max(1, Math.min(availableParallelism(), Math.floor(memoryMib / 2 / WORKER_MIB)));
  return { workers: threads, cacheBytes: MIB * Math.max(32, memoryMib - BASE_MIB - threads * WORKER_MIB) };
}

export const DEFAULT_SETTINGS: Settings = {
  ...withinMemory(MEMORY_MIB_DEFAULT),
  limits: DEFAULT_LIMITS,
  blockRows: 1024,
  splitBytes: 8 * 2 ** 20,
  flushRows: 100_000,
  keyWindowMs: 32 * UNIT_MS.DAY,
  queryTimeoutMs: 30_000,
  compactsInBackground: true,
  globalTableRows: undefined,
  leaseMs: 15_000,
  stalenessMs: 0,
};
