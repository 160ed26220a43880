// Removes events, and may add others in the same commit: for replacements, corrections, erasure and retention.
import type { Activity } from '../../catalog/catalog.js';
import { changeEntry } from '../../catalog/change-log.js';
import { checkOpen } from '../../catalog/closed-period.js';
import { removalEntry, storableRange } from '../../catalog/dedup/removals.js';
import { type Edit, type NewRun, Superseded } from '../../catalog/version/edit.js';
import { datasetVersionOf, type Manifest } from '../../catalog/version/manifest.js';
import { firstTickOf, hasRemovedEvents, type Run, scopeOfRun } from '../../catalog/version/run.js';
import type { Replacement } from '../../catalog/version/state.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Author, ChangeKind } from '../../model/change.js';
import { withoutEventConditions } from '../../model/filter/event-conditions.js';
import { gaugesOf } from '../../model/schema/dataset.js';
import type { Expectation } from '../../store/store.js';
import { badInput, formatCount, pluralize, TallyError } from '../../util/errors.js';
import { sumEvents } from '../../util/lists.js';
import type { BuildContext } from '../build/build-context.js';
import type { Compactor } from '../compaction/compactor.js';
import { buildLastLevels } from '../gauges/level-runs.js';
import type { Flusher } from '../live/flusher.js';
import { joinRemovals } from './removed-rows.js';
import { type Remainder, Remover, type RemoverParts, type RowFinder, type Taking } from './remover.js';
import { blockersOf } from './replacement-order.js';
import { eraseFromSnapshots } from './snapshot-erasure.js';

export interface Swap extends Pick<Edit, 'add' | 'addedRows' | 'records' | 'readSet' | 'dropsBeforeMs'> {
  /** Wraps the commit, to which it may add expectations. Events that arrived after `asOf` were spared. */
  readonly guard?: (commit: (expect: readonly Expectation[]) => Promise<void>, asOf: number) => Promise<void>;
}

/** Commits a swap, whose new events must lie in the replacement's scope. Returns the number of events removed. */
export type CommitSwap = (context: BuildContext, swap: Swap) => Promise<number>;

export interface ReplacerParts extends RemoverParts {
  readonly flusher: Flusher;
  readonly compactor: Compactor;
}

export interface RemovalOptions {
  readonly signal?: AbortSignal;
  /** Picks some of the scope's events, in place of all. */
  readonly finder?: RowFinder;
  /** What the change log is to say. */
  readonly change?: Author & { readonly kind: ChangeKind };
  readonly expectRemoved?: number | null;
}

interface OpenRemoval extends RemovalOptions {
  readonly replacement: Replacement;
  readonly scope: Scope;
  readonly activity: Activity;
  newRemover(): Remover;
}

export function checkExpectation(expectRemoved: number | null | undefined): void {
  if (typeof expectRemoved === 'number' && !(Number.isInteger(expectRemoved) && expectRemoved >= 0))
    throw badInput(`The events expected to be removed are ${expectRemoved}. Give a whole number from 0 up.`);
}

export function checkRemoved(removed: number, expected: number | null | undefined): void {
  if (typeof expected !== 'number' || removed === expected) return;
  throw new TallyError(
    'CONFLICT',
    `It would remove ${pluralize(removed, 'event')}, and ${formatCount(expected)} were expected. Nothing was changed. ` +
      'Look at the events that match now, and try again with their number.',
  );
}

export class Replacer {
  readonly #parts: ReplacerParts;
  readonly #inFlight = new Set<Promise<unknown>>();

  constructor(parts: ReplacerParts) {
    this.#parts = parts;
  }

  /**
   * Registers the replacement at once, and runs `work` when those that it must follow have ended. `commit` removes the
   * scope's events that were stored at registration, in the same commit that adds the new ones.
   */
  replace<Result>(
    kind: Replacement['kind'],
    scope: Scope,
    work: (commit: CommitSwap) => Promise<Result>,
    options: RemovalOptions = {},
  ): Promise<Result> {
    const replacing = this.#replace(kind, scope, work, options).finally(() => this.#inFlight.delete(replacing));
    this.#inFlight.add(replacing);
    return replacing;
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.#inFlight);
  }

  async #replace<Result>(
    kind: Replacement['kind'],
    scope: Scope,
    work: (commit: CommitSwap) => Promise<Result>,
    options: RemovalOptions,
  ): Promise<Result> {
    const { services, dataset, flusher } = this.#parts;
    const { catalog, closing } = services;
    closing.throwIfAborted();
    const activity = catalog.begin();
    try {
      // A mutation that is sent after this must not overtake it, or its events would be removed.
      const { begins } = await catalog.commit(
        () => ({ dataset, begins: this.#describe(kind, scope, activity, options) }),
        'urgently',
      );
      const newRemover = (): Remover => new Remover(this.#parts, begins, scope, options.finder);
      const { head } = datasetVersionOf(catalog.current, dataset.name);
      if (await newRemover().mayTakeFrom(head)) await flusher.flushThrough(begins.logged);
      await catalog.until(() => {
        options.signal?.throwIfAborted();
        return blockersOf(begins, catalog.replacements).length === 0;
      }, closing);
      // Refresh again: the scan that saw an earlier replacement end may have read the root before it committed.
      await catalog.refreshIfStale();
      const removal = { ...options, replacement: begins, scope, activity, newRemover };
      return await work((context, swap) => this.#commit(context, removal, swap));
    } finally {
      activity.end();
    }
  }

  #describe(
    kind: Replacement['kind'],
    { range, filter }: Scope,
    activity: Activity,
    { finder }: RemovalOptions,
  ): Replacement {
    const { dataset, services } = this.#parts;
    const { catalog } = services;
    activity.signal.throwIfAborted();
    const replacement = {
      activity: activity.id,
      dataset: dataset.name,
      kind,
      range: storableRange(range),
      hasFilter: filter !== true || finder !== undefined,
      asOf: catalog.current.generation,
      logged: datasetVersionOf(catalog.current, dataset.name).logged,
    };
    // Overlapping replacements queue if they are in one process, or if both have filters, which probably select
    // different customers. Having to wait for any other is a conflict.
    const conflicts = (other: Replacement): boolean =>
      !catalog.isActiveHere(other.activity) && !(other.hasFilter && replacement.hasFilter);
    if (!blockersOf(replacement, catalog.replacements).some(conflicts)) return replacement;
    throw new TallyError(
      'CONFLICT',
      'Another process is replacing or erasing events in the same time range. Nothing was changed; try again when it has ended.',
    );
  }

  /** Runs are reserved only now, because the work before may wait for an upload for any length of time. */
  async #commit(context: BuildContext, removal: OpenRemoval, swap: Swap): Promise<number> {
    const { services, compactor } = this.#parts;
    for (let attempt = 0; ; attempt++) {
      removal.activity.signal.throwIfAborted();
      const remover = removal.newRemover();
      const work = () => services.catalog.reading((manifest) => this.#swap(context, manifest, removal, remover, swap));
      // One that picks events would wait for the merge of any run in its range, so it first tries without.
      const removed = await (remover.picks && attempt === 0
        ? work()
        : compactor.reserving((run) => remover.concerns(run), work));
      if (removed !== undefined) return removed;
    }
  }

  /** Returns the number of events removed, or undefined if something else rewrote one of the runs meanwhile. */
  async #swap(
    context: BuildContext,
    manifest: Manifest,
    removal: OpenRemoval,
    remover: Remover,
    swap: Swap,
  ): Promise<number | undefined> {
    const { dataset } = this.#parts;
    const { kind, asOf } = removal.replacement;
    const version = datasetVersionOf(manifest, dataset.name);
    const takings = await remover.find(version.runs.withLevels);
    const removed = sumEvents(takings);
    checkRemoved(removed, removal.expectRemoved);
    const mustBeOpen = kind !== 'erase' && kind !== 'expire';
    const firstChangedTick = mustBeOpen ? firstTickOf([...takings, ...(swap.add ?? [])]) : Infinity;
    checkOpen(dataset, version, firstChangedTick);
    const remainders: Remainder[] = [];
    let held: readonly NewRun[] = [];
    try {
      for (const taking of takings) remainders.push(await remover.remainderOf(context, taking));
      for (const gauge of kind === 'expire' ? gaugesOf(dataset) : []) {
        const expiring = takings.map(({ run }) => run);
        const runs = await buildLastLevels(context, this.#parts.reader, gauge, expiring, removal.scope.range.to);
        remainders.push({ runs, removals: [], scopes: [] });
      }
      const erased = new Map(
        takings.map(({ run, events }, index) => [run.id, { events, runs: remainders[index].runs }]),
      );
      const snapshots =
        kind === 'erase' ? await eraseFromSnapshots(context, remover, version.runs.withLevels, erased) : undefined;
      held = snapshots?.hold ?? [];
      const edit = { ...this.#editOf(removal, swap, takings, remainders), firstChangedTick, snapshots };
      if (snapshots?.put?.length)
        edit.changes.push({ ...removal.scope, filter: withoutEventConditions(removal.scope.filter) });
      const commit = (expect: readonly Expectation[]): Promise<void> => context.commit({ ...edit, expect });
      await (swap.guard ? swap.guard(commit, asOf) : commit([]));
      return removed;
    } catch (error) {
      if (!(error instanceof Superseded)) throw error;
      // Delete the rebuilt runs now. They may hold events that were just erased, and that erasure waits only for our
      // version reference.
      await context.deleteBlocks(
        [...remainders.flatMap(({ runs }) => runs), ...held].filter((run) => !hasRemovedEvents(run)),
      );
      return undefined;
    }
  }

  #editOf(
    { replacement: { kind, asOf }, scope, change }: OpenRemoval,
    { add = [], addedRows, records, readSet, dropsBeforeMs }: Swap,
    takings: readonly Taking[],
    remainders: readonly Remainder[],
  ): Omit<Edit, 'dataset'> & { readonly changes: Scope[] } {
    const { name } = this.#parts.dataset;
    const [removed, added] = [sumEvents(takings), sumEvents(add)];
    // Loading a file again must not be skipped if it has lost events. Those that have expired cannot be loaded again,
    // those that were corrected are meant to stay out, and an undone load's files are freed.
    const takesEvents = takings.some(({ run, events }) => events > 0 && run.levelsOf === undefined);
    const isRecorded = takesEvents && (kind === 'erase' || change?.kind === 'REPLACE');
    const filter = withoutEventConditions(scope.filter);
    const addedScopes = addedRows ? [] : add.map((run): Scope => ({ ...scopeOfRun(run), filter }));
    return {
      // Date the new runs at this replacement's start, so that one queued behind it replaces them too.
      add: [...add.map((run) => ({ ...run, asOf })), ...remainders.flatMap(({ runs }) => runs)],
      remove: takings.map(({ run }): Run => run),
      addedRows,
      readSet,
      dropsBeforeMs,
      erases: kind === 'erase',
      voids: kind === 'void' && removed > 0,
      changes: [...new Set(remainders.flatMap(({ scopes }) => scopes)), ...addedScopes],
      records: (generation) => [
        ...(records?.(generation) ?? []),
        ...remainders.flatMap(({ blocks = [] }) => blocks),
        ...(isRecorded
          ? [
              removalEntry(
                this.#parts.dataset,
                generation,
                joinRemovals(
                  scope,
                  remainders.flatMap(({ removals }) => removals),
                ),
              ),
            ]
          : []),
        ...(change ? [changeEntry(generation, { ...change, dataset: name, removed, added })] : []),
      ],
    };
  }
}
