// Every key in the store. Each is a tuple in the key codec, so that one kind of record is one key range.
import { encodeKey, type KeyRange, prefixRange } from '../model/values/key-codec.js';
import type { Tuple } from '../model/values/values.js';
import { lowDiscrepancy } from '../util/random.js';

export const KEYS = {
  /** Then: run, block list, block, and for a patched block the revision. Blocks sort before all other keys. */
  blocks: ['b'],
  /** Then: load id. Asks the process that is running the load to cancel it. */
  cancellations: ['cancel'],
  /** Then: negated generation. The change log, newest first. */
  changes: ['change'],
  /** Present once a server without a secret has taken an identity provider's tokens. */
  cursorKey: ['cursor'],
  definitions: ['definitions'],
  /** Then: lock name. The id of the activity that last took the leased lock. */
  locks: ['duty'],
  /** Then: generation. The journal: what that generation changed, kept while an older one is being read. */
  edits: ['edit'],
  /** Then: time, a random id. Lists the idempotency records that expire at that time. */
  expiries: ['expiry'],
  /** The format version, as plain digits, so that every release can read it. */
  format: ['format'],
  /** Then: dataset, run. The record of a run that only snapshots have. */
  heldRuns: ['held'],
  /** Then: dataset. Changes with every commit that stores new event ids, or events under a quota. */
  fences: ['ids'],
  /** Then: negated start time, load id. The load history, newest first. */
  loads: ['load'],
  /** Then: dataset, writer slot, position. The write-ahead log of live events. */
  log: ['log'],
  /** Present while a store of an older format is being migrated. */
  migration: ['migration'],
  /** Then: dataset, source, partition. How far a Kafka partition has been read. */
  offsets: ['offset'],
  /** Then: dataset, kind, name. Idempotency records. */
  idempotencyRecords: ['receipt'],
  /** Then: dataset, source, partition, a number that wraps around. A Kafka message that was not counted. */
  rejects: ['reject'],
  /** Then: dataset, generation. A time range from which events were removed. */
  removals: ['removal'],
  /** Then: dataset, run. */
  runs: ['run'],
  /** Then: name. */
  snapshots: ['snapshot'],
  /**
   * Then: null for the root, or a writer slot's number. One scan reads the root and then the slots. A shared store that
   * was migrated also has a guard against release 1 here.
   */
  state: ['state'],
  /** Then: dataset, a load's activity. The generation in which that load was undone. */
  undoneLoads: ['undone'],
  /** Then: dataset, run. The pending marker of a run whose blocks are being written. */
  pendingRuns: ['unlisted'],
} as const satisfies Record<string, Tuple>;

export const ALL_KEYS: KeyRange = { start: Buffer.of(0), end: Buffer.of(0xff) };
export const ALL_BUT_BLOCKS: KeyRange = { start: prefixRange(KEYS.blocks).end, end: ALL_KEYS.end };
export const FORMAT_KEY = encodeKey(KEYS.format);
export const ROOT_KEY = encodeKey([...KEYS.state, null]);

export const slotKey = (slot: number): Buffer => encodeKey([...KEYS.state, slot]);
export const editKey = (generation: number): Buffer => encodeKey([...KEYS.edits, generation]);
export const runKey = (dataset: string, runId: string): Buffer => encodeKey([...KEYS.runs, dataset, runId]);
export const heldRunKey = (dataset: string, runId: string): Buffer => encodeKey([...KEYS.heldRuns, dataset, runId]);
export const pendingRunKey = (dataset: string, runId: string): Buffer =>
  encodeKey([...KEYS.pendingRuns, dataset, runId]);
export const blocksOfRun = (runId: string): KeyRange => prefixRange([...KEYS.blocks, firstRevisionOf(runId)]);
export const fenceKey = (dataset: string): Buffer => encodeKey([...KEYS.fences, dataset]);

/** `revision` is that of the patch which wrote the block, if one did. */
export function blockKey(runId: string, listId: number, block: number, revision?: number): Buffer {
  const key = [...KEYS.blocks, firstRevisionOf(runId), listId, block];
  return encodeKey(revision === undefined ? key : [...key, revision]);
}

export function describeBlock(runId: string, listId: number, block: number): string {
  return `block ${block} of table ${listId} of run ${firstRevisionOf(runId)}`;
}

export function logKey(dataset: string, slot: number, position: number): Buffer {
  return encodeKey([...KEYS.log, dataset, slot, position]);
}

// A run id starts with a two-digit hex prefix, its stripe. Successive runs get stripes far apart, so each load spreads
// over all shards however the key range is split between them.
const STRIPES = 256;
const stripeAt = (share: number): string =>
  Math.floor(share * STRIPES)
    .toString(16)
    .padStart(2, '0');

/** `jobId` is random hexadecimal digits. */
export function runIdOf(jobId: string, number: number): string {
  const start = Number.parseInt(jobId.slice(0, 2), 16) / STRIPES;
  return `${stripeAt(lowDiscrepancy(number, start))}.${jobId}.${number}`;
}

const REVISION_MARK = '~';

/** The id under which a run's blocks are stored. Later revisions add a mark and a number to it. */
export function firstRevisionOf(runId: string): string {
  return runId.split(REVISION_MARK, 1)[0];
}

export function revisionOf(runId: string): number {
  return Number(runId.split(REVISION_MARK)[1] ?? 0);
}

export function nextRevisionId(runId: string): string {
  return `${firstRevisionOf(runId)}${REVISION_MARK}${revisionOf(runId) + 1}`;
}

/** The keys of the records of all a run's revisions, under `runKey` or `heldRunKey`. */
export function revisionKeys(keyOf: typeof runKey, dataset: string, runId: string): KeyRange[] {
  const first = firstRevisionOf(runId);
  return [
    { start: keyOf(dataset, first), end: keyOf(dataset, `${first}\0`) },
    { start: keyOf(dataset, `${first}${REVISION_MARK}`), end: keyOf(dataset, `${first}${REVISION_MARK}:`) },
  ];
}

export function jobIdOf(runId: string): string {
  return runId.split('.')[1];
}

/** The key below which the fraction `share` of all blocks is expected to lie. Used to pre-split shards. */
export function blockKeyAt(share: number): Buffer {
  return encodeKey([...KEYS.blocks, stripeAt(share)]);
}
