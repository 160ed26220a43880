// Makes, drops and describes snapshots.

import type { Catalog } from '../../catalog/catalog.js';
import { firstRevisionOf } from '../../catalog/keys.js';
import { runNamesOf, type Snapshot } from '../../catalog/snapshots/snapshot.js';
import { type SnapshotEdit, Superseded } from '../../catalog/version/edit.js';
import { raiseLimitHint } from '../../model/limits.js';
import { completeFromMs } from '../../model/time/retention.js';
import { badInput, formatCount, limitExceeded, quote, TallyError } from '../../util/errors.js';
import type { Engine } from '../engine.js';

const NAME_LENGTH_MAX = 200;

export interface SnapshotSummary extends Pick<Snapshot, 'name' | 'createdMs' | 'erased'> {
  /** What dropping it would free. */
  bytes(): Promise<number>;
}

function checkName(name: string): void {
  if (name.trim() === '') throw badInput("The snapshot's name is empty. Give it one, such as 2026-11.");
  if (name.length > NAME_LENGTH_MAX)
    throw limitExceeded(`The snapshot's name is longer than ${NAME_LENGTH_MAX} characters. Shorten it.`);
  if (!name.isWellFormed()) throw badInput("The snapshot's name holds half of a surrogate pair. Send valid Unicode.");
}

/** The blocks of each run that neither the current version nor another snapshot has a revision of. */
function bytesOnlyIn(catalog: Catalog, snapshot: Snapshot): Promise<number> {
  return catalog.reading(async ({ datasets }) => {
    const all = await catalog.snapshots.list();
    // It may have been dropped or changed since it was read, and its runs swept.
    const latest = all.find(({ name }) => name === snapshot.name);
    const inOthers = all
      .filter((other) => other !== latest)
      .flatMap(runNamesOf)
      .map(([, id]) => id);
    const inCurrent = [...datasets.values()].flatMap(({ runs }) => runs.withLevels.map(({ id }) => id));
    const shared = new Set([...inOthers, ...inCurrent].map(firstRevisionOf));
    let bytes = 0;
    for (const { name } of latest?.datasets ?? []) {
      const { runs } = await catalog.snapshots.versionOf(latest as Snapshot, name);
      for (const { id, segments } of runs.withLevels)
        if (!shared.has(firstRevisionOf(id))) for (const segment of segments) bytes += segment.bytes;
    }
    return bytes;
  });
}

function summaryOf(catalog: Catalog, snapshot: Snapshot): SnapshotSummary {
  const { name, createdMs, erased } = snapshot;
  return { name, createdMs, erased, bytes: () => bytesOnlyIn(catalog, snapshot) };
}

export async function listSnapshots({ catalog }: Engine): Promise<SnapshotSummary[]> {
  return (await catalog.snapshots.list()).map((snapshot) => summaryOf(catalog, snapshot));
}

/** `plan` looks at the snapshots, and gives the function that makes the edit. It runs again if they change meanwhile. */
async function changeSnapshots(
  engine: Engine,
  plan: () => Promise<() => Omit<SnapshotEdit, 'basedOn'>>,
): Promise<void> {
  const { catalog } = engine;
  for (;;) {
    await catalog.refreshIfStale();
    const basedOn = catalog.snapshots.changedAt;
    const make = await plan();
    try {
      await catalog.commit(() => ({ dataset: engine.dataset(), snapshots: { ...make(), basedOn } }));
      return;
    } catch (error) {
      if (!(error instanceof Superseded)) throw error;
    }
  }
}

export async function createSnapshot(engine: Engine, name: string): Promise<SnapshotSummary> {
  const { catalog, settings } = engine;
  checkName(name);
  let snapshot!: Omit<Snapshot, 'generation'>;
  await changeSnapshots(engine, async () => {
    catalog.checkUpToDate();
    const others = await catalog.snapshots.list();
    if (others.some((other) => other.name === name))
      throw new TallyError(
        'CONFLICT',
        `There is a snapshot ${quote(name)} already. Choose another name, or drop it first.`,
      );
    if (others.length >= settings.limits.snapshots)
      throw limitExceeded(
        `There are ${formatCount(others.length)} snapshots. Drop one, ${raiseLimitHint('snapshots')}`,
      );
    // Every write that was acknowledged is now in a run, or in the part of the log that is flushed here.
    const goals = engine.datasets.map(
      (dataset) => [dataset, catalog.current.datasets.get(dataset.name)?.logged] as const,
    );
    for (const [dataset, goal] of goals) await engine.writer(dataset).flusher.flushThrough(goal);
    return () => {
      const datasets = Array.from(catalog.current.datasets, ([dataset, { runs, droppedBeforeMs }]) => ({
        name: dataset,
        runs: runs.withLevels.map(({ id }) => id),
        droppedBeforeMs: completeFromMs(engine.dataset(dataset), droppedBeforeMs),
      }));
      snapshot = { name, createdMs: Date.now(), erased: 0, datasets };
      return { countChange: 1, put: [snapshot] };
    };
  });
  return summaryOf(catalog, { ...snapshot, generation: 0 });
}

export async function dropSnapshot(engine: Engine, name: string): Promise<SnapshotSummary> {
  const { catalog } = engine;
  let dropped!: SnapshotSummary;
  await changeSnapshots(engine, async () => {
    const snapshot = await catalog.snapshots.named(name);
    const bytes = await bytesOnlyIn(catalog, snapshot);
    dropped = { ...summaryOf(catalog, snapshot), bytes: async () => bytes };
    return () => ({ countChange: -1, drop: name, release: runNamesOf(snapshot) });
  });
  return dropped;
}
