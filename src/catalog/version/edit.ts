// Pure functions that turn a change to one dataset's runs into a store commit and a new manifest.
import type { Scope } from '../../columnar/row-filter.js';
import type { Rows } from '../../columnar/rows.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { Commit, Entry, Expectation } from '../../store/store.js';
import { TallyError } from '../../util/errors.js';
import { checkOpen } from '../closed-period.js';
import type { ReadSet } from '../coordination/read-set.js';
import { storableRange } from '../dedup/removals.js';
import { editKey, heldRunKey, pendingRunKey, ROOT_KEY, runKey } from '../keys.js';
import { encodeStateRecord } from '../records.js';
import { type RunName, type Snapshot, snapshotEntry, snapshotKey } from '../snapshots/snapshot.js';
import { keepInHead } from '../wal/head.js';
import { furthest, isWithin, type Positions, reaches } from '../wal/positions.js';
import type { KnownState } from './catalog-view.js';
import type { JournalEdit } from './journal.js';
import { datasetVersionOf } from './manifest.js';
import { manifestOf } from './replay.js';
import { encodeRun, firstTickOf, hasRemovedEvents, type Run, scopeOfRun } from './run.js';
import { datasetRootOf, type Replacement, type Root } from './state.js';

/** A run whose blocks are written. By default, `asOf` and `idsAsOf` are the generation that publishes it. */
export type NewRun = Omit<Run, 'asOf' | 'idsAsOf'> & Partial<Pick<Run, 'asOf' | 'idsAsOf'>>;

/** Builds extra records for a commit, given the generation that the commit creates. */
export type Records = (generation: number) => readonly Entry[];

/** One atomic change to one dataset. */
export interface Edit {
  readonly dataset: Dataset;
  readonly add?: readonly NewRun[];
  readonly remove?: readonly Run[];
  /** The range of the log whose events are in the added runs. */
  readonly flush?: { readonly from: Positions; readonly to: Positions };
  readonly records?: Records;
  readonly readSet?: ReadSet;
  /** Expected along with the read set, for this commit only. */
  readonly expect?: readonly Expectation[];
  readonly begins?: Replacement;
  readonly erases?: boolean;
  readonly voids?: boolean;
  readonly dropsBeforeMs?: number;
  readonly closesBeforeMs?: number;
  /** With `addedRows`, it covers every event that it adds or removes. By default, the times of its runs, unless it is a flush. */
  readonly changes?: readonly Scope[];
  /** Tells this process's subscriptions exactly what it adds. Those of other processes go by the times of its new runs. */
  readonly addedRows?: readonly Rows[];
  /** The earliest time whose count it changes, which must not be closed. By default, it is read off an edit that only adds. */
  readonly firstChangedTick?: number;
  readonly snapshots?: SnapshotEdit;
}

export interface SnapshotEdit {
  /** The generation of the last change to snapshots that it was built on. */
  readonly basedOn: number;
  readonly countChange?: number;
  readonly put?: readonly Omit<Snapshot, 'generation'>[];
  readonly drop?: string;
  /** New runs of the edit's dataset that only snapshots have. */
  readonly hold?: readonly Run[];
  readonly release?: readonly RunName[];
}

/** Another process has removed a run, or flushed events, that this edit was built from. Nothing was stored. */
export class Superseded extends TallyError {
  constructor() {
    super('CONFLICT', 'Another process rewrote the same segments meanwhile. Nothing was changed; try again.');
  }
}

export interface PlannedEdit {
  readonly change: Commit;
  applyTo(known: KnownState): KnownState;
}

export function planEdit(
  { state, manifest }: KnownState,
  edit: Edit,
  activeReplacements: readonly Replacement[],
): PlannedEdit {
  const { name } = edit.dataset;
  const before = state.root.value;
  const generation = before.generation + 1;
  const current = datasetVersionOf(manifest, name);
  const add = (edit.add ?? []).map((run) => ({
    ...run,
    asOf: run.asOf ?? generation,
    idsAsOf: run.idsAsOf ?? generation,
  }));
  const named = (edit.remove ?? []).map(({ id }) => id);
  const edited = current.runs.edited(add, named);
  const stale = edited.staleSummaries.map(({ id }) => id);
  if (add.some(({ id }) => stale.includes(id))) throw new Superseded();
  const removed = [...named, ...stale];
  const runs = edited.edited([], stale);
  const isCurrent = runs.withRetired.length === current.runs.withRetired.length + add.length - removed.length;
  if (!isCurrent || (edit.flush && !reaches(edit.flush.from, current.flushed))) throw new Superseded();
  const {
    basedOn = before.snapshotsAt ?? 0,
    countChange = 0,
    put = [],
    drop,
    hold = [],
    release,
  } = edit.snapshots ?? {};
  if (basedOn !== (before.snapshotsAt ?? 0)) throw new Superseded();
  const onlyAdded = edit.flush || edit.remove ? [] : add.filter(({ isRetired }) => !isRetired);
  checkOpen(edit.dataset, current, edit.firstChangedTick ?? firstTickOf(onlyAdded));

  const flushed = furthest(current.flushed, edit.flush?.to ?? []);
  const droppedBeforeMs = edit.dropsBeforeMs ?? current.droppedBeforeMs;
  const closedBeforeMs = edit.closesBeforeMs ?? current.closedBeforeMs;
  const voidedMs = edit.voids ? Date.now() : datasetRootOf(before, name).voidedMs;
  const value: Root = {
    ...before,
    generation,
    changes: before.changes + (edit.begins ? 0 : 1),
    erasedAt: edit.erases ? generation : before.erasedAt,
    ...(edit.snapshots && { snapshots: (before.snapshots ?? 0) + countChange, snapshotsAt: generation }),
    datasets: [
      ...before.datasets.filter((dataset) => dataset.name !== name),
      {
        name,
        runs: runs.withRetired.length - runs.retired.length,
        retired: runs.retired.length,
        flushed,
        droppedBeforeMs,
        closedBeforeMs,
        voidedMs,
      },
    ],
    replacements: edit.begins ? [...activeReplacements, edit.begins] : activeReplacements,
  };
  const root = { value, record: encodeStateRecord(value) };
  const added = add.map(({ id }) => id);
  const touched = edit.flush ? [] : [...add, ...(edit.remove ?? [])];
  const scopesOf = (some: readonly Run[]): Scope[] => some.filter(({ isRetired }) => !isRetired).map(scopeOfRun);
  const scopes = edit.changes ?? (edit.addedRows ? [] : scopesOf(touched));
  const addedScopes = edit.addedRows ? scopesOf(add.filter((run) => !hasRemovedEvents(run))) : [];
  // The journal gets no filters, since they may hold what was erased.
  const changed = [...scopes, ...addedScopes].map(({ range }) => storableRange(range));
  const journalled: JournalEdit = {
    dataset: name,
    added,
    removed,
    flushedBefore: current.flushed,
    flushed,
    changed,
    released: release,
  };
  const change: Commit = {
    expect: [[ROOT_KEY, state.root.record], ...(edit.readSet?.expectations ?? []), ...(edit.expect ?? [])],
    put: [
      [ROOT_KEY, root.record],
      [editKey(generation), encodeStateRecord(journalled)],
      ...add.map((run): Entry => [runKey(name, run.id), encodeRun(run, edit.dataset)]),
      ...hold.map((run): Entry => [heldRunKey(name, run.id), encodeRun(run, edit.dataset)]),
      ...put.map((snapshot) => snapshotEntry({ ...snapshot, generation })),
      ...(edit.records?.(generation) ?? []),
    ],
    remove: [
      ...[...add, ...hold].map(({ id }) => pendingRunKey(name, id)),
      ...(drop === undefined ? [] : [snapshotKey(drop)]),
    ],
  };
  const applyTo = (known: KnownState): KnownState => {
    if (known.manifest.generation >= generation) return known;
    const latest = datasetVersionOf(known.manifest, name);
    const head = keepInHead(latest.head, (recordId) => !isWithin(recordId, flushed));
    const datasetVersion = edit.begins
      ? latest
      : { runs, head, flushed, logged: latest.logged, droppedBeforeMs, closedBeforeMs };
    const next = { ...known.state, root };
    return {
      ...known,
      state: next,
      edits: [{ dataset: name, scopes, addedRows: edit.addedRows }],
      manifest: manifestOf(next, new Map(known.manifest.datasets).set(name, datasetVersion)),
    };
  };
  return { change, applyTo };
}
