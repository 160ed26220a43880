// How a change to one dataset's runs becomes a commit and a new manifest. Pure functions.
import type { Dataset } from '../model/dataset.js';
import { TallyError } from '../model/errors.js';
import type { Commit, Entry } from '../store/store.js';
import { keepInHead } from './head.js';
import type { JournalEdit } from './journal.js';
import { editKey, ROOT_KEY, runKey, unlistedKey } from './keys.js';
import { holdingsOf } from './manifest.js';
import { furthest, isWithin, type Positions, reaches } from './positions.js';
import { encodeRecord } from './records.js';
import { manifestOf } from './replay.js';
import { encodeRun, type Run } from './run.js';
import type { Sightings } from './sightings.js';
import type { Replacement, Root } from './state.js';
import type { Picture } from './view.js';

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
  readonly seal?: { readonly from: Positions; readonly to: Positions };
  readonly records?: Records;
  readonly sightings?: Sightings;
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
  applyTo(picture: Picture): Picture;
}

/** `underWay` is the replacements that have not ended. */
export function planEdit({ state, manifest }: Picture, edit: Edit, underWay: readonly Replacement[]): PlannedEdit {
  const { name } = edit.dataset;
  const before = state.root.value;
  const generation = before.generation + 1;
  const held = holdingsOf(manifest, name);
  const add = (edit.add ?? []).map((run) => ({ ...run, asOf: run.asOf ?? generation }));
  const removed = (edit.remove ?? []).map(({ id }) => id);
  const runs = held.runs.edited(add, removed);
  const isCurrent = runs.all.length === held.runs.all.length + add.length - removed.length;
  if (!isCurrent || (edit.seal && !reaches(edit.seal.from, held.sealed))) throw new Superseded();

  const sealed = furthest(held.sealed, edit.seal?.to ?? []);
  const droppedBeforeMs = edit.dropsBeforeMs ?? held.droppedBeforeMs;
  const value: Root = {
    ...before,
    generation,
    changes: before.changes + (edit.begins ? 0 : 1),
    erasedAt: edit.erases ? generation : before.erasedAt,
    datasets: [
      ...before.datasets.filter((dataset) => dataset.name !== name),
      { name, runs: runs.all.length, sealed, droppedBeforeMs },
    ],
    replacements: edit.begins ? [...underWay, edit.begins] : underWay,
  };
  const root = { value, record: encodeRecord(value) };
  const added = add.map(({ id }) => id);
  const journalled: JournalEdit = { dataset: name, added, removed, sealedBefore: held.sealed, sealed };
  const change: Commit = {
    expect: [[ROOT_KEY, state.root.record], ...(edit.sightings?.expectations ?? [])],
    put: [
      [ROOT_KEY, root.record],
      [editKey(generation), encodeRecord(journalled)],
      ...add.map((run): Entry => [runKey(name, run.id), encodeRun(run)]),
      ...(edit.records?.(generation) ?? []),
    ],
    remove: added.map((id) => unlistedKey(name, id)),
  };
  const applyTo = (picture: Picture): Picture => {
    if (picture.manifest.generation >= generation) return picture;
    const now = holdingsOf(picture.manifest, name);
    const head = keepInHead(now.head, (place) => !isWithin(place, sealed));
    const holdings = edit.begins ? now : { runs, head, sealed, logged: now.logged, droppedBeforeMs };
    const next = { ...picture.state, root };
    return {
      ...picture,
      state: next,
      manifest: manifestOf(next, new Map(picture.manifest.datasets).set(name, holdings)),
    };
  };
  return { change, applyTo };
}
