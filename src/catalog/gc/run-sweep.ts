// Deletes the runs that edits removed or released, unless a snapshot has them, and the blocks that no revision uses.
import { removeInBatches } from '../../store/batches.js';
import type { Store } from '../../store/store.js';
import { groupBy } from '../../util/lists.js';
import { unusedPatchKeys } from '../blocks/patches.js';
import type { Catalog } from '../catalog.js';
import { blocksOfRun, firstRevisionOf, heldRunKey, revisionKeys, runKey } from '../keys.js';
import { type RunName, runNamesOf, type Snapshot } from '../snapshots/snapshot.js';
import { keptEdits } from '../version/journal.js';
import { blockListsOf, decodeRun } from '../version/run.js';

const runsOfList = new WeakMap<readonly Snapshot[], ReadonlySet<string>>();

const textOf = (name: RunName): string => name.join(' ');

/** The records of all the run's revisions, held or not. */
export async function revisionsOf(store: Store, [dataset, id]: RunName): Promise<Buffer[]> {
  const records: Buffer[] = [];
  for (const range of [...revisionKeys(runKey, dataset, id), ...revisionKeys(heldRunKey, dataset, id)])
    for await (const [, record] of store.scan(range)) records.push(record);
  return records;
}

/** The runs that a snapshot has, or had in a generation that is still being read. */
async function findHeld({ store, snapshots }: Catalog, oldestRead: number): Promise<(name: RunName) => boolean> {
  // Snapshots are read before the journal, since dropping one moves its runs from the one to the other.
  const list = await snapshots.list();
  const inSnapshots = runsOfList.get(list) ?? new Set(list.flatMap(runNamesOf).map(textOf));
  runsOfList.set(list, inSnapshots);
  const held = new Set<string>();
  for await (const { generation, released = [] } of keptEdits(store))
    if (generation > oldestRead) for (const name of released) held.add(textOf(name));
  return (name) => inSnapshots.has(textOf(name)) || held.has(textOf(name));
}

/** Deletes the blocks that only the `doomed` revisions of one run use. */
async function deleteBlocks(store: Store, name: RunName, doomed: ReadonlySet<string>): Promise<void> {
  const revisions = (await revisionsOf(store, name)).map((record) => decodeRun(record));
  const staying = revisions.filter(({ id }) => !doomed.has(id)).flatMap(blockListsOf);
  if (staying.length === 0) return store.deleteRange(blocksOfRun(name[1]));
  const patched = revisions
    .filter(({ id }) => doomed.has(id))
    .flatMap(blockListsOf)
    .filter(({ patches }) => patches);
  const keys = patched.flatMap((list) =>
    unusedPatchKeys(
      name[1],
      list,
      staying.filter(({ id }) => id === list.id),
    ),
  );
  await removeInBatches(store, keys);
}

/**
 * `removed` runs have left the current version, and `released` ones a snapshot, in generations that nobody reads. Gives
 * the keys of the records to delete. Each step can be repeated after an interruption.
 */
export async function sweepRuns(
  catalog: Catalog,
  { removed, released }: { readonly removed: readonly RunName[]; readonly released: readonly RunName[] },
  oldestRead: number,
): Promise<Buffer[]> {
  if (removed.length + released.length === 0) return [];
  const { store } = catalog;
  const isHeld = await findHeld(catalog, oldestRead);
  for (const name of removed.filter(isHeld)) {
    const [record] = await store.getMany([runKey(...name)]);
    if (record) await store.commit({ put: [[heldRunKey(...name), record]] });
  }
  const free = released.filter((name) => !isHeld(name));
  // A released run that has its usual record is still current, or is deleted with the edit that removed it.
  const usual = free.length > 0 ? await store.getMany(free.map((name) => runKey(...name))) : [];
  const doomed = [...removed.filter((name) => !isHeld(name)), ...free.filter((_, index) => !usual[index])];
  const revisionsOfRun = groupBy(doomed, ([dataset, id]) => textOf([dataset, firstRevisionOf(id)]));
  for (const names of revisionsOfRun) await deleteBlocks(store, names[0], new Set(names.map(([, id]) => id)));
  return [...free.map((name) => heldRunKey(...name)), ...removed.map((name) => runKey(...name))];
}
