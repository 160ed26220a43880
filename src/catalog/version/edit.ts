// How a change to one dataset's runs becomes a commit and a new manifest. Pure functions.
import type { Dataset } from '../../model/schema/dataset.js';
import type { Commit, Entry } from '../../store/store.js';
import { TallyError } from '../../util/errors.js';
import type { ReadSet } from '../coordination/read-set.js';
import { editKey, pendingRunKey, ROOT_KEY, runKey } from '../keys.js';
import { encodeStateRecord } from '../records.js';
import { keepInHead } from '../wal/head.js';
import { furthest, isWithin, type Positions, reaches } from '../wal/positions.js';
import type { KnownState } from './catalog-view.js';
import type { JournalEdit } from './journal.js';
import { datasetVersionOf } from './manifest.js';
import { manifestOf } from './replay.js';
import { encodeRun, type Run } from './run.js';
import type { Replacement, Root } from './state.js';

/** A run whose blocks are written. Without `asOf`, it takes the generation that publishes it. */
export type NewRun = Omit<Run, 'asOf'> & { readonly asOf?: number };

/** Further records for a commit, given the generation that it makes. */
export type Records = (generation: number) => readonly Entry[];

/** One atomic change to one dataset. */
export interface Edit {
  readonly dataset: Dataset;
  readonly add?: readonly NewRun[];
  readonly remove?: readonly Run[];
  /** The stretch of the log whose events `add` holds. */
  readonly flush?: { readonly from: Positions; readonly to: Positions };
  readonly records?: Records;
  readonly readSet?: ReadSet;
  readonly begins?: Replacement;
  readonly erases?: boolean;
  readonly dropsBeforeMs?: number;
}

/** Another process has removed a run, or sealed events, that an edit was made from. Nothing was stored. */
export class Superseded extends TallyError {
  constructor() {
    super('CONFLICT', 'Another process rewrote the same segments meanwhile. Nothing was changed; try again.');
  }
}

export interface PlannedEdit {
  readonly change: Commit;
  applyTo(known: KnownState): KnownState;
}

/** `underWay` is the replacements that have not ended. */
export function planEdit({ state, manifest }: KnownState, edit: Edit, underWay: readonly Replacement[]): PlannedEdit {
  const { name } = edit.dataset;
  const before = state.root.value;
  const generation = before.generation + 1;
  const held = datasetVersionOf(manifest, name);
  const add = (edit.add ?? []).map((run) => ({ ...run, asOf: run.asOf ?? generation }));
  const removed = (edit.remove ?? []).map(({ id }) => id);
  const runs = held.runs.edited(add, removed);
  const isCurrent = runs.all.length === held.runs.all.length + add.length - removed.length;
  if (!isCurrent || (edit.flush && !reaches(edit.flush.from, held.flushed))) throw new Superseded();

  const flushed = furthest(held.flushed, edit.flush?.to ?? []);
  const droppedBeforeMs = edit.dropsBeforeMs ?? held.droppedBeforeMs;
  const value: Root = {
    ...before,
    generation,
    changes: before.changes + (edit.begins ? 0 : 1),
    erasedAt: edit.erases ? generation : before.erasedAt,
    datasets: [
      ...before.datasets.filter((dataset) => dataset.name !== name),
      { name, runs: runs.all.length, flushed, droppedBeforeMs },
    ],
    replacements: edit.begins ? [...underWay, edit.begins] : underWay,
  };
  const root = { value, record: encodeStateRecord(value) };
  const added = add.map(({ id }) => id);
  const journalled: JournalEdit = { dataset: name, added, removed, flushedBefore: held.flushed, flushed };
  const change: Commit = {
    expect: [[ROOT_KEY, state.root.record], ...(edit.readSet?.expectations ?? [])],
    put: [
      [ROOT_KEY, root.record],
      [editKey(generation), encodeStateRecord(journalled)],
      ...add.map((run): Entry => [runKey(name, run.id), encodeRun(run)]),
      ...(edit.records?.(generation) ?? []),
    ],
    remove: added.map((id) => pendingRunKey(name, id)),
  };
  const applyTo = (known: KnownState): KnownState => {
    if (known.manifest.generation >= generation) return known;
    const now = datasetVersionOf(known.manifest, name);
    const head = keepInHead(now.head, (recordId) => !isWithin(recordId, flushed));
    const datasetVersion = edit.begins ? now : { runs, head, flushed, logged: now.logged, droppedBeforeMs };
    const next = { ...known.state, root };
    return {
      ...known,
      state: next,
      manifest: manifestOf(next, new Map(known.manifest.datasets).set(name, datasetVersion)),
    };
  };
  return { change, applyTo };
}
