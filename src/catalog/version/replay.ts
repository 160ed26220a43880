// Builds manifests from the store's records: afresh, from an earlier manifest, or from a later one. The caller's lease
// must pin the older generation, so that no record goes away meanwhile.
import type { Dataset } from '../../model/schema/dataset.js';
import { layoutOf } from '../../model/schema/layout.js';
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

/** `head` with the log's records after `from` and up to `to`. */
async function readLog(
  store: Store,
  dataset: Dataset,
  head: readonly LiveBatch[],
  [from, to]: readonly [Positions, Positions],
): Promise<readonly LiveBatch[]> {
  const recordIds = recordIdsBetween(from, to);
  let longer = head;
  for (let start = 0; start < recordIds.length; start += LOG_RECORDS_AT_ONCE) {
    const some = recordIds.slice(start, start + LOG_RECORDS_AT_ONCE);
    const records = await store.getMany(some.map(({ slot, position }) => logKey(dataset.name, slot, position)));
    for (const [index, recordId] of some.entries())
      longer = appendToHead(longer, decodeLogRecord(records[index], recordId, layoutOf(dataset)));
  }
  return longer;
}

async function editRuns(
  store: Store,
  dataset: string,
  runs: RunList,
  [added, removed]: readonly (readonly string[])[],
): Promise<RunList> {
  const gone = new Set(removed);
  const keys = added.filter((id) => !gone.has(id)).map((id) => runKey(dataset, id));
  const records = keys.length > 0 ? await store.getMany(keys) : [];
  if (records.includes(undefined)) throw corrupted('a record of the manifest is missing');
  return runs.edited((records as Buffer[]).map(decodeRun), removed);
}

function changesTo(dataset: string, edits: readonly JournalEdit[]): [added: string[], removed: string[]] {
  const own = edits.filter((edit) => edit.dataset === dataset);
  return [own.flatMap(({ added }) => added), own.flatMap(({ removed }) => removed)];
}

/** The holdings in `state`, given their runs and what is already known of the log. */
async function completeDatasetVersion(
  store: Store,
  dataset: Dataset,
  state: State,
  runs: RunList,
  known: DatasetVersion,
): Promise<DatasetVersion> {
  const { flushed, droppedBeforeMs, runs: runCount } = datasetRootOf(state.root.value, dataset.name);
  if (runs.all.length !== runCount) throw corrupted('records of the manifest are missing');
  const from = furthest(known.logged, flushed);
  const logged = furthest(
    from,
    state.slots.map(({ value }) => loggedIn(value, dataset.name)),
  );
  const isLogKnown = reaches(known.logged, logged) && reaches(known.flushed, flushed);
  if (runs === known.runs && isLogKnown && droppedBeforeMs === known.droppedBeforeMs) return known;
  const unflushed = keepInHead(known.head, (recordId) => !isWithin(recordId, flushed));
  return { runs, head: await readLog(store, dataset, unflushed, [from, logged]), flushed, logged, droppedBeforeMs };
}

export async function readManifest(store: Store, state: State, datasets: readonly Dataset[]): Promise<Manifest> {
  const { generation } = state.root.value;
  // Records of runs outlive their removal, and others may be adding more. The journal tells which are not ours.
  const unlisted = new Set<string>();
  for await (const { removed } of keptEdits(store, generation)) for (const id of removed) unlisted.add(id);
  const found: Run[][] = datasets.map(() => []);
  for (const [index, { name }] of datasets.entries())
    for await (const [, record] of store.scan(prefixRange([...KEYS.runs, name]))) found[index].push(decodeRun(record));
  for await (const edit of keptEdits(store))
    if (edit.generation > generation) for (const id of edit.added) unlisted.add(id);

  const datasetVersion = new Map<string, DatasetVersion>();
  for (const [index, dataset] of datasets.entries()) {
    const runs = new RunList(found[index].filter(({ id }) => !unlisted.has(id)));
    datasetVersion.set(dataset.name, await completeDatasetVersion(store, dataset, state, runs, EMPTY_DATASET_VERSION));
  }
  return manifestOf(state, datasetVersion);
}

/** Datasets that did not change keep their holdings, and if none did, the manifest stays the same too. */
export async function advanceManifest(
  store: Store,
  manifest: Manifest,
  state: State,
  datasets: readonly Dataset[],
): Promise<Manifest> {
  const edits = await editsBetween(store, manifest.generation, state.root.value.generation);
  const datasetVersion = new Map<string, DatasetVersion>();
  for (const dataset of datasets) {
    const known = datasetVersionOf(manifest, dataset.name);
    const runs = await editRuns(store, dataset.name, known.runs, changesTo(dataset.name, edits));
    datasetVersion.set(dataset.name, await completeDatasetVersion(store, dataset, state, runs, known));
  }
  const isSame =
    edits.length === 0 && [...datasetVersion].every(([name, held]) => held === datasetVersionOf(manifest, name));
  return isSame ? manifest : manifestOf(state, datasetVersion);
}

/** A manifest that holds only `dataset`, as it was at `versionId`, which `manifest` must have reached. */
export async function rewindManifest(
  store: Store,
  manifest: Manifest,
  dataset: Dataset,
  { generation, logged }: VersionId,
): Promise<Manifest> {
  const now = datasetVersionOf(manifest, dataset.name);
  const edits = await editsBetween(store, generation, manifest.generation);
  const flushed = edits.find((edit) => edit.dataset === dataset.name)?.flushedBefore ?? now.flushed;
  const runs = await editRuns(store, dataset.name, now.runs, changesTo(dataset.name, edits).toReversed());
  const stillLive = keepInHead(now.head, (recordId) => isWithin(recordId, logged));
  const flushedSince = now.flushed.map((position, slot) => Math.min(position, logged[slot] ?? 0));
  const head = await readLog(store, dataset, stillLive, [flushed, flushedSince]);
  return { ...manifest, generation, datasets: new Map([[dataset.name, { runs, head, flushed, logged }]]) };
}
