// The engine's tuning settings, their defaults, and how the memory budget is divided.
import { availableParallelism } from 'node:os';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.js';
import { UNIT_MS } from '../model/time/time.js';

/** How an engine is tuned. None of it changes an answer. */
export interface Settings {
  readonly limits: Limits;
  readonly workers: number;
  readonly cacheBytes: number;
  /** The memory that heavy requests share, and the most that one of them may take. */
  readonly requestsBytes: number;
  readonly requestBytesMax: number;
  /** Rows per block. Smaller blocks mean less to search for each count, but larger directories. */
  readonly blockRows: number;
  /** A run gets a rollup only if that has at most this share of its rows. */
  readonly rollupShare: number;
  /** Builds of at most this many rows run on the main thread. */
  readonly inlineRows: number;
  /** A mutation of more events is built into runs at once, and is not logged. */
  readonly loggedRowsMax: number;
  /** Lets a test sway the planner, which then makes choices that it otherwise would not. */
  readonly adjustCost?: (cost: number) => number;
  /** A gauge's range with more readings than this is read in slices of time, which bounds the memory. */
  readonly sliceReadingsMax: number;
  /** A summary of a gauge serves only ranges that begin after it, so it stops this far before the latest event. */
  readonly summaryLagMs: number;
  readonly splitBytes: number;
  readonly globalTableRows?: number;
  /** Live events are flushed to segments once all datasets together have this many rows. */
  readonly flushRows: number;
  /** A dataset that has had no write for this long is flushed, if `compactsInBackground` is set. */
  readonly flushIdleMs: number;
  readonly keyWindowMs: number;
  readonly queryTimeoutMs: number;
  readonly compactsInBackground: boolean;
  /** On a shared store: how long an unresponsive process keeps its writer slot and its work in progress. */
  readonly leaseMs: number;
  /** On a shared store: a query may miss other processes' writes that are up to this old. */
  readonly stalenessMs: number;
}

const MIB = 2 ** 20;
export const MEMORY_MIB_DEFAULT = 1024;
export const MEMORY_MIB_MIN = 640;
// Measured memory use. The base covers Node, RocksDB's write buffers and allocator overhead. The worker figure is for
// one worker at the default partition size.
const BASE_MIB = 400;
const WORKER_MIB = 190;
const REQUESTS_SHARE = 1 / 16;
/** It is large because a ranking of millions of groups, or a distinct count of millions of values, is within the limits. */
const REQUEST_SHARE_MAX = 3 / 4;

/** Divides a memory budget between the workers, which get up to half, and the cache, which gets what is left. */
export function withinMemory(
  memoryMib: number,
  workers?: number,
): Pick<Settings, 'workers' | 'cacheBytes' | 'requestsBytes' | 'requestBytesMax'> {
  const threads = workers ?? Math.max(1, Math.min(availableParallelism(), Math.floor(memoryMib / 2 / WORKER_MIB)));
  return {
    workers: threads,
    cacheBytes: MIB * Math.max(32, memoryMib - BASE_MIB - threads * WORKER_MIB),
    requestsBytes: MIB * memoryMib * REQUESTS_SHARE,
    requestBytesMax: MIB * memoryMib * REQUEST_SHARE_MAX,
  };
}

export const DEFAULT_SETTINGS: Settings = {
  ...withinMemory(MEMORY_MIB_DEFAULT),
  limits: DEFAULT_LIMITS,
  blockRows: 1024,
  rollupShare: 1 / 12,
  inlineRows: 2048,
  loggedRowsMax: 16_384,
  adjustCost: undefined,
  sliceReadingsMax: 4_000_000,
  summaryLagMs: 62 * UNIT_MS.DAY,
  splitBytes: 8 * 2 ** 20,
  flushRows: 100_000,
  flushIdleMs: UNIT_MS.MINUTE,
  keyWindowMs: 32 * UNIT_MS.DAY,
  queryTimeoutMs: 30_000,
  compactsInBackground: true,
  globalTableRows: undefined,
  leaseMs: 15_000,
  stalenessMs: 0,
};
