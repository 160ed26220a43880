// A snapshot's record: the runs that each dataset had when it was made. It has no live events, as those are flushed first.
import type { Dataset } from '../../model/schema/dataset.js';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Entry, Store } from '../../store/store.js';
import { corrupted } from '../../util/errors.js';
import { heldRunKey, KEYS, runKey } from '../keys.js';
import { decodeRecord, encodeRecord } from '../records.js';
import { decodeRun, type Run } from '../version/run.js';

export interface SnapshotDataset {
  readonly name: string;
  readonly runs: readonly string[];
  /** Earlier events had expired when it was made. */
  readonly droppedBeforeMs?: number;
}

export interface Snapshot {
  readonly name: string;
  readonly createdMs: number;
  /** The generation that made it, or in which an erasure last changed it. */
  readonly generation: number;
  /** The events that erasures have taken from it. */
  readonly erased: number;
  readonly datasets: readonly SnapshotDataset[];
}

export type RunName = readonly [dataset: string, id: string];

export const snapshotKey = (name: string): Buffer => encodeKey([...KEYS.snapshots, name]);
export const snapshotEntry = (snapshot: Snapshot): Entry => [snapshotKey(snapshot.name), encodeRecord(snapshot)];
export const decodeSnapshot = (record: Buffer): Snapshot => decodeRecord(record, 'the record of a snapshot');

export function runIdsOf({ datasets }: Snapshot, dataset: string): readonly string[] {
  return datasets.find(({ name }) => name === dataset)?.runs ?? [];
}

export function runNamesOf({ datasets }: Snapshot): RunName[] {
  return datasets.flatMap(({ name, runs }) => runs.map((id): RunName => [name, id]));
}

export async function readSnapshots(store: Store): Promise<Snapshot[]> {
  const snapshots: Snapshot[] = [];
  for await (const [, record] of store.scan(prefixRange(KEYS.snapshots))) snapshots.push(decodeSnapshot(record));
  return snapshots;
}

/** The sweeper writes a run's held record before it deletes the usual one, so they are read in the opposite order. */
export async function readSnapshotRuns(store: Store, dataset: Dataset, ids: readonly string[]): Promise<Run[]> {
  const usual = ids.length > 0 ? await store.getMany(ids.map((id) => runKey(dataset.name, id))) : [];
  const moved = ids.filter((_, index) => !usual[index]);
  const held = moved.length > 0 ? await store.getMany(moved.map((id) => heldRunKey(dataset.name, id))) : [];
  if (held.includes(undefined)) throw corrupted('the record of a run of a snapshot is missing');
  return [...usual, ...held].flatMap((record) => (record ? [decodeRun(record, dataset)] : []));
}
