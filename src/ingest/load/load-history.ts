// The records of loads, which every process on a store can read.
import type { Catalog } from '../../catalog/catalog.js';
import { KEYS } from '../../catalog/keys.js';
import { decodeRecord, encodeRecord } from '../../catalog/records.js';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Store } from '../../store/store.js';
import type { LoadPhase, LoadResult } from './request.js';

export const LOAD_HISTORY_MAX = 1000;

type LoadState = 'QUEUED' | 'RUNNING' | 'SUCCEEDED' | 'FAILED' | 'CANCELLED';

export interface LoadRecord {
  readonly id: string;
  /** If this has ended and the load has not, its process is gone. */
  readonly activity: string;
  readonly dataset: string;
  readonly files: readonly string[];
  readonly createdMs: number;
  state: LoadState;
  phase?: LoadPhase;
  share?: number;
  /** Read so far while it runs, and added once it has ended. */
  events: number;
  error?: string;
  result?: LoadResult;
}

const recordKey = ({ createdMs, id }: LoadRecord): Buffer => encodeKey([...KEYS.loads, -createdMs, id]);
const decode = (bytes: Buffer): LoadRecord => decodeRecord(bytes, 'the record of a load');

export const cancellationKey = ({ id }: LoadRecord): Buffer => encodeKey([...KEYS.cancellations, id]);

export function isOpen({ state }: LoadRecord): boolean {
  return state === 'QUEUED' || state === 'RUNNING';
}

async function forgetOldLoads(store: Store): Promise<void> {
  const old: LoadRecord[] = [];
  let seen = 0;
  for await (const [, bytes] of store.scan(prefixRange(KEYS.loads)))
    if (++seen > LOAD_HISTORY_MAX) old.push(decode(bytes));
  if (old.length > 0) await store.commit({ remove: old.flatMap((load) => [recordKey(load), cancellationKey(load)]) });
}

export async function saveLoad(catalog: Catalog, record: LoadRecord): Promise<void> {
  await catalog.write({
    put: [[recordKey(record), encodeRecord(record)]],
    remove: isOpen(record) ? [] : [cancellationKey(record)],
  });
  if (!isOpen(record)) await forgetOldLoads(catalog.store);
}

/** Newest first, as they were last saved. */
export async function savedLoads(store: Store, count: number): Promise<LoadRecord[]> {
  const records: LoadRecord[] = [];
  for await (const [, bytes] of store.scan(prefixRange(KEYS.loads))) {
    if (records.length >= count) break;
    records.push(decode(bytes));
  }
  return records;
}

/** What has become of a load that was saved earlier. The catalog must be newer than the record. */
export async function outcomeOf(catalog: Catalog, record: LoadRecord): Promise<LoadRecord> {
  if (!isOpen(record) || catalog.isActive(record.activity)) return record;
  const [bytes] = await catalog.store.getMany([recordKey(record)]);
  const last = bytes ? decode(bytes) : record;
  const error = 'tallyql stopped before this load was known to have ended. Run it again: nothing will count twice.';
  return isOpen(last) ? { ...last, state: 'FAILED', phase: undefined, error } : last;
}
