// Builds manifests from the store's records: afresh, from an earlier manifest, or from a later one. The caller's lease
// must pin the older generation, so that no record goes away meanwhile.
import type { Dataset } from '../model/dataset.js';
import { corrupted } from '../model/errors.js';
import { prefixRange } from '../model/key-codec.js';
import { layoutOf } from '../model/rows.js';
import type { Store } from '../store/store.js';
import { appendToHead, decodeLogRecord, keepInHead, type LiveBatch } from './head.js';
import { editsBetween, type JournalEdit, keptEdits } from './journal.js';
import { KEYS, logKey, runKey } from './keys.js';
import { type Holdings, holdingsOf, type Manifest, NO_HOLDINGS, type Stamp } from './manifest.js';
import { furthest, isWithin, type Positions, placesBetween, reaches } from './positions.js';
import { decodeRun, type Run } from './run.js';
import { RunList } from './run-list.js';
import { datasetRootOf, loggedIn, type State } from './state.js';

const LOG_RECORDS_AT_ONCE = 256;

export function manifestOf(state: State, datasets: ReadonlyMap<string, Holdings>): Manifest {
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
  const places = placesBetween(from, to);
  let longer = head;
  for (let start = 0; start < places.length; start += LOG_RECORDS_AT_ONCE) {
    const some = places.slice(start, start + LOG_RECORDS_AT_ONCE);
    const records = await store.getMany(some.map(({ lane, position }) => logKey(dataset.name, lane, position)));
    for (const [index, place] of some.entries())
      longer = appendToHead(longer, decodeLogRecord(records[index], place, layoutOf(dataset)));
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
async function completeHoldings(
  store: Store,
  dataset: Dataset,
  state: State,
  runs: RunList,
  known: Holdings,
): Promise<Holdings> {
  const { sealed, droppedBeforeMs, runs: runCount } = datasetRootOf(state.root.value, dataset.name);
  if (runs.all.length !== runCount) throw corrupted('records of the manifest are missing');
  const from = furthest(known.logged, sealed);
  const logged = furthest(
    from,
    state.lanes.map(({ value }) => loggedIn(value, dataset.name)),
  );
  const isLogKnown = reaches(known.logged, logged) && reaches(known.sealed, sealed);
  if (runs === known.runs && isLogKnown && droppedBeforeMs === known.droppedBeforeMs) return known;
  const unsealed = keepInHead(known.head, (place) => !isWithin(place, sealed));
  return { runs, head: await readLog(store, dataset, unsealed, [from, logged]), sealed, logged, droppedBeforeMs };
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

  const holdings = new Map<string, Holdings>();
  for (const [index, dataset] of datasets.entries()) {
    const runs = new RunList(found[index].filter(({ id }) => !unlisted.has(id)));
    holdings.set(dataset.name, await completeHoldings(store, dataset, state, runs, NO_HOLDINGS));
  }
  return manifestOf(state, holdings);
}

/** Datasets that did not change keep their holdings, and if none did, the manifest stays the same too. */
export async function advanceManifest(
  store: Store,
  manifest: Manifest,
  state: State,
  datasets: readonly Dataset[],
): Promise<Manifest> {
  const edits = await editsBetween(store, manifest.generation, state.root.value.generation);
  const holdings = new Map<string, Holdings>();
  for (const dataset of datasets) {
    const known = holdingsOf(manifest, dataset.name);
    const runs = await editRuns(store, dataset.name, known.runs, changesTo(dataset.name, edits));
    holdings.set(dataset.name, await completeHoldings(store, dataset, state, runs, known));
  }
  const isSame = edits.length === 0 && [...holdings].every(([name, held]) => held === holdingsOf(manifest, name));
  return isSame ? manifest : manifestOf(state, holdings);
}

/** A manifest that holds only `dataset`, as it was at `stamp`, which `manifest` must have reached. */
export async function rewindManifest(
  store: Store,
  manifest: Manifest,
  dataset: Dataset,
  { generation, logged }: Stamp,
): Promise<Manifest> {
  const now = holdingsOf(manifest, dataset.name);
  const edits = await editsBetween(store, generation, manifest.generation);
  const sealed = edits.find((edit) => edit.dataset === dataset.name)?.sealedBefore ?? now.sealed;
  const runs = await editRuns(store, dataset.name, now.runs, changesTo(dataset.name, edits).toReversed());
  const stillLive = keepInHead(now.head, (place) => isWithin(place, logged));
  const sealedSince = now.sealed.map((position, lane) => Math.min(position, logged[lane] ?? 0));
  const head = await readLog(store, dataset, stillLive, [sealed, sealedSince]);
  return { ...manifest, generation, datasets: new Map([[dataset.name, { runs, head, sealed, logged }]]) };
}
