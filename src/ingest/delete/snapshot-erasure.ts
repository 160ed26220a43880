// Takes erased events out of the snapshots too, in the erasure's own commit.
import { type RunName, runIdsOf } from '../../catalog/snapshots/snapshot.js';
import type { NewRun, SnapshotEdit } from '../../catalog/version/edit.js';
import type { Run } from '../../catalog/version/run.js';
import type { BuildContext } from '../build/build-context.js';
import type { Remover } from './remover.js';

/** A run without the erased events. */
export interface ErasedRun {
  readonly events: number;
  readonly runs: readonly NewRun[];
}

/**
 * `ofCurrent` has what the erasure made of the current runs, by their ids, which the snapshots that have them share.
 * The edit commits only if no snapshot has been made or dropped meanwhile.
 */
export async function eraseFromSnapshots(
  context: BuildContext,
  remover: Remover,
  current: readonly Run[],
  ofCurrent: ReadonlyMap<string, ErasedRun>,
): Promise<SnapshotEdit> {
  const { snapshots: reader } = context.services.catalog;
  const { name } = context.dataset;
  const basedOn = reader.changedAt;
  const snapshots = await reader.list();
  const erasedOf = new Map(ofCurrent);
  const seen = new Set(current.map(({ id }) => id));
  const hold: Run[] = [];
  for (const snapshot of snapshots) {
    const unseen = (await reader.versionOf(snapshot, name)).runs.withLevels.filter(({ id }) => !seen.has(id));
    for (const { id } of unseen) seen.add(id);
    for (const taking of await remover.find(unseen)) {
      const { runs } = await remover.remainderOf(context, taking, true);
      erasedOf.set(taking.run.id, { events: taking.events, runs });
      // A rewritten run has the ages of the one that it was made from.
      hold.push(...(runs as Run[]));
    }
  }
  const release = new Map<string, RunName>();
  const put = snapshots.flatMap((snapshot) => {
    const changed = runIdsOf(snapshot, name).filter((id) => erasedOf.has(id));
    for (const id of changed) release.set(id, [name, id]);
    const idsFor = (id: string): string[] =>
      erasedOf.get(id)?.runs.flatMap((run) => (run.isRetired ? [] : run.id)) ?? [id];
    const datasets = snapshot.datasets.map((each) =>
      each.name === name ? { ...each, runs: each.runs.flatMap(idsFor) } : each,
    );
    const erased = changed.reduce((sum, id) => sum + (erasedOf.get(id) as ErasedRun).events, snapshot.erased);
    return changed.length > 0 ? [{ ...snapshot, datasets, erased }] : [];
  });
  return { basedOn, put, hold, release: [...release.values()] };
}
