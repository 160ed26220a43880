// Builds manifests from the store's records: from scratch, forward from an earlier manifest, or back from a later one.
// The caller's lease must retain the older generation, so that no record is swept meanwhile.
import type { Dataset } from '../../model/schema/dataset.js';
import { prefixRange } from '../../model/values/key-codec.js';
import type { Store } from '../../store/store.js';
import { corrupted } from '../../util/errors.js';
import { KEYS, logKey, runKey } from '../keys.js';
import { appendToHead, decodeLogRecord, keepInHead, type LiveBatch } from '../wal/head.js';
import { furthest, isWithin, type Positions, reaches, recordIdsBetween } from '../wal/positions.js';
import { editsBetween, type JournalEdit, keptEdits } from './journal.js';
import {
  type DatasetVersion,
  datasetVersionOf,
  EMPTY_DATASET_VERSION,
  type Manifest,
  type VersionId,
} from './manifest.js';
import { decodeRun, type Run } from './run.js';
import { RunList } from './run-list.js';
import { datasetRootOf, loggedIn, type State } from './state.js';

const LOG_RECORDS_AT_ONCE = 256;

export function manifestOf(state: State, datasets: ReadonlyMap<string, DatasetVersion>): Manifest {
  const { generation, changes } = state.root.value;
  let version = changes;
  for (const { logged } of datasets.values()) for (const records of logged) version += records;
  return { version, generation, datasets };
}

/** Returns `head` plus the log records after `from` and up to `to`. */
async function readLog(
  store: Store,
  dataset: Dataset,
  head: readonly LiveBatch[],
  [from, to]: readonly [Positions, Positions],
): Promise<readonly LiveBatch[]> {
  const recordIds = recordIdsBetween(from, to);
  let extended = head;
  for (let start = 0; start < recordIds.length; start += LOG_RECORDS_AT_ONCE) {
    const batch = recordIds.slice(start, start + LOG_RECORDS_AT_ONCE);
    const records = await store.getMany(batch.map(({ slot, position }) => logKey(dataset.name, slot, position)));
    for (const [index, recordId] of batch.entries())
      extended = appendToHead(extended, decodeLogRecord(records[index], recordId, dataset));
  }
  return extended;
}

async function editRuns(
  store: Store,
  dataset: Dataset,
  runs: RunList,
  [added, removed]: readonly (readonly string[])[],
): Promise<RunList> {
  const gone = new Set(removed);
  const keys = added.filter((id) => !gone.has(id)).map((id) => runKey(dataset.name, id));
  const records = keys.length > 0 ? await store.getMany(keys) : [];
  if (records.includes(undefined)) throw corrupted('a record of the manifest is missing');
  return runs.edited(
    (records as Buffer[]).map((record) => decodeRun(record, dataset)),
    removed,
  );
}

function changesTo(dataset: string, edits: readonly JournalEdit[]): [added: string[], removed: string[]] {
  const own = edits.filter((edit) => edit.dataset === dataset);
  return [own.flatMap(({ added }) => added), own.flatMap(({ removed }) => removed)];
}

/** Builds a dataset's version in `state` from its runs, reading only the log records that `known` lacks. */
async function completeDatasetVersion(
  store: Store,
  dataset: Dataset,
  state: State,
  runs: RunList,
  known: DatasetVersion,
): Promise<DatasetVersion> {
  const {
    flushed,
    droppedBeforeMs,
    closedBeforeMs,
    runs: runCount,
    retired = 0,
  } = datasetRootOf(state.root.value, dataset.name);
  if (runs.withRetired.length !== runCount + retired || runs.retired.length !== retired)
    throw corrupted('records of the manifest are missing');
  const from = furthest(known.logged, flushed);
  const logged = furthest(
    from,
    state.slots.map(({ value }) => loggedIn(value, dataset.name)),
  );
  const isLogKnown = reaches(known.logged, logged) && reaches(known.flushed, flushed);
  const areBoundsKnown = droppedBeforeMs === known.droppedBeforeMs && closedBeforeMs === known.closedBeforeMs;
  if (runs === known.runs && isLogKnown && areBoundsKnown) return known;
  const unflushed = keepInHead(known.head, (recordId) => !isWithin(recordId, flushed));
  return {
    runs,
    head: await readLog(store, dataset, unflushed, [from, logged]),
    flushed,
    logged,
    droppedBeforeMs,
    closedBeforeMs,
  };
}

export async function readManifest(store: Store, state: State, datasets: readonly Dataset[]): Promise<Manifest> {
  const { generation } = state.root.value;
  // A removed run's record stays until it is swept, and other processes may be adding runs during the scan. The journal
  // tells which runs do not belong to this generation.
  const excluded = new Set<string>();
  for await (const { removed } of keptEdits(store, generation)) for (const id of removed) excluded.add(id);
  const found: Run[][] = datasets.map(() => []);
  for (const [index, dataset] of datasets.entries())
    for await (const [, record] of store.scan(prefixRange([...KEYS.runs, dataset.name])))
      found[index].push(decodeRun(record, dataset));
  for await (const edit of keptEdits(store))
    if (edit.generation > generation) for (const id of edit.added) excluded.add(id);

  const versions = new Map<string, DatasetVersion>();
  for (const [index, dataset] of datasets.entries()) {
    const runs = new RunList(found[index].filter(({ id }) => !excluded.has(id)));
    versions.set(dataset.name, await completeDatasetVersion(store, dataset, state, runs, EMPTY_DATASET_VERSION));
  }
  return manifestOf(state, versions);
}

/** Unchanged datasets keep the same `DatasetVersion` object. If nothing changed, `manifest` itself is returned. */
export async function advanceManifest(
  store: Store,
  manifest: Manifest,
  state: State,
  datasets: readonly Dataset[],
  edits: readonly JournalEdit[],
): Promise<Manifest> {
  const versions = new Map<string, DatasetVersion>();
  for (const dataset of datasets) {
    const known = datasetVersionOf(manifest, dataset.name);
    const runs = await editRuns(store, dataset, known.runs, changesTo(dataset.name, edits));
    versions.set(dataset.name, await completeDatasetVersion(store, dataset, state, runs, known));
  }
  const isSame =
    edits.length === 0 && [...versions].every(([name, version]) => version === datasetVersionOf(manifest, name));
  return isSame ? manifest : manifestOf(state, versions);
}

/** A manifest with only `dataset`, at the given version. That version must not be newer than `manifest`. */
export async function rewindManifest(
  store: Store,
  manifest: Manifest,
  dataset: Dataset,
  { generation, logged }: VersionId,
): Promise<Manifest> {
  const current = datasetVersionOf(manifest, dataset.name);
  const edits = await editsBetween(store, generation, manifest.generation);
  const flushed = edits.find((edit) => edit.dataset === dataset.name)?.flushedBefore ?? current.flushed;
  const runs = await editRuns(store, dataset, current.runs, changesTo(dataset.name, edits).toReversed());
  const stillLive = keepInHead(current.head, (recordId) => isWithin(recordId, logged));
  const flushedSince = current.flushed.map((position, slot) => Math.min(position, logged[slot] ?? 0));
  const head = await readLog(store, dataset, stillLive, [flushed, flushedSince]);
  return { ...manifest, generation, datasets: new Map([[dataset.name, { runs, head, flushed, logged }]]) };
}
