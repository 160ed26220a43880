// Removes the events of a range and filter, for replacement, erasure and retention.
import type { Activity } from '../../catalog/catalog.js';
import { type Removal, removalEntry, storableRange } from '../../catalog/dedup/removals.js';
import { type Edit, type NewRun, Superseded } from '../../catalog/version/edit.js';
import { datasetVersionOf, type Manifest } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import type { Replacement } from '../../catalog/version/state.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { invariant, TallyError } from '../../util/errors.js';
import { sumEvents } from '../../util/lists.js';
import type { BuildContext } from '../build/build-context.js';
import { rebuildRuns } from '../build/rebuild.js';
import type { Compactor } from '../compaction/compactor.js';
import type { Flusher } from '../live/flusher.js';
import type { IngestServices } from '../services.js';
import { joinRemovals } from './removed-rows.js';

/** Counts a scope's events in one run, or in the whole dataset. The read path provides it. */
export type ScopeCounter = (dataset: Dataset, scope: Scope, run?: Run) => Promise<number>;

export type Swap = Pick<Edit, 'add' | 'records' | 'readSet' | 'erases' | 'dropsBeforeMs'>;

/** Gives the number of events that it removed. */
export type CommitSwap = (context: BuildContext, swap: Swap) => Promise<number>;

export interface ReplacerParts {
  readonly services: IngestServices;
  readonly dataset: Dataset;
  readonly flusher: Flusher;
  readonly compactor: Compactor;
  readonly count: ScopeCounter;
}

const NOTHING_READ = { rebuilt: [], removals: [] };

function overlap(a: Replacement, b: Replacement): boolean {
  return a.dataset === b.dataset && a.range.from < b.range.to && b.range.from < a.range.to;
}

export class Replacer {
  readonly #parts: ReplacerParts;
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(parts: ReplacerParts) {
    this.#parts = parts;
  }

  /**
   * Begins at once, and runs `work` when earlier replacements of the same range have ended. `commit` then removes the
   * scope's events that the store held at the beginning, in the commit that adds the new ones.
   */
  replace<Result>(scope: Scope, work: (commit: CommitSwap) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const replacing = this.#replace(scope, work, signal).finally(() => this.#underWay.delete(replacing));
    this.#underWay.add(replacing);
    return replacing;
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.#underWay);
  }

  async #replace<Result>(
    scope: Scope,
    work: (commit: CommitSwap) => Promise<Result>,
    signal?: AbortSignal,
  ): Promise<Result> {
    const { services, dataset, flusher, compactor } = this.#parts;
    const { catalog, closing } = services;
    closing.throwIfAborted();
    const activity = catalog.begin();
    try {
      const { begins } = await catalog.commit(() => ({ dataset, begins: this.#describe(scope, activity) }));
      await flusher.flushThrough(begins.logged);
      await catalog.until(() => {
        signal?.throwIfAborted();
        return !catalog.replacements.some((other) => other.asOf < begins.asOf && overlap(other, begins));
      }, closing);
      await compactor.idle();
      // The scan that showed an earlier one's end may have read the root before its commit.
      await catalog.refreshIfStale();
      return await work(async (context, swap) => {
        for (;;) {
          activity.signal.throwIfAborted();
          const removed = await catalog.reading((manifest) => this.#swap(context, manifest, scope, begins.asOf, swap));
          if (removed !== undefined) return removed;
        }
      });
    } finally {
      activity.end();
    }
  }

  #describe({ range, filter }: Scope, activity: Activity): Replacement {
    const { dataset, services } = this.#parts;
    const { catalog } = services;
    activity.signal.throwIfAborted();
    const replacement = {
      activity: activity.id,
      dataset: dataset.name,
      range: storableRange(range),
      hasFilter: filter !== true,
      asOf: catalog.current.generation,
      logged: datasetVersionOf(catalog.current, dataset.name).logged,
    };
    // Two with filters are likely about different customers, so they take turns, as do those of one process.
    const isRival = (other: Replacement): boolean =>
      overlap(other, replacement) &&
      !catalog.isActiveHere(other.activity) &&
      !(other.hasFilter && replacement.hasFilter);
    if (!catalog.replacements.some(isRival)) return replacement;
    throw new TallyError(
      'CONFLICT',
      'Another process is replacing or erasing events in the same time range. Nothing was changed; try again when it has ended.',
    );
  }

  /** Undefined if another process rewrote one of the runs meanwhile. */
  async #swap(
    context: BuildContext,
    manifest: Manifest,
    scope: Scope,
    asOf: number,
    swap: Swap,
  ): Promise<number | undefined> {
    const { dataset, count } = this.#parts;
    const remove: Run[] = [];
    // The new events date from the beginning, so that a replacement waiting behind this one replaces them.
    let add: NewRun[] = (swap.add ?? []).map((run) => ({ ...run, asOf }));
    let removed = 0;
    let removals: Removal[] = [];
    try {
      for (const run of datasetVersionOf(manifest, dataset.name).runs.overlapping(scope.range)) {
        const events = run.asOf <= asOf ? await count(dataset, scope, run) : 0;
        if (events === 0) continue;
        // A filter's rows are read even where none survive, to record which values went.
        const isRead = events < run.events || scope.filter !== true;
        const { rebuilt: rest, removals: parts } = isRead ? await rebuildRuns(context, [run], scope) : NOTHING_READ;
        removals = removals.concat(parts);
        invariant(sumEvents(rest) === run.events - events, 'a replacement removes exactly what it counted');
        add = add.concat(rest.map((survivor) => ({ ...survivor, asOf: run.asOf })));
        remove.push(run);
        removed += events;
      }
      // Expired events cannot be loaded again, so a file that held them is simply skipped.
      const isRecorded = removed > 0 && swap.dropsBeforeMs === undefined;
      const records: Edit['records'] = (generation) => [
        ...(swap.records?.(generation) ?? []),
        ...(isRecorded ? [removalEntry(dataset.name, generation, joinRemovals(scope, removals))] : []),
      ];
      await context.commit({ ...swap, add, remove, records });
      return removed;
    } catch (error) {
      if (!(error instanceof Superseded)) throw error;
      // They may hold events that have just been erased, and that erasure waits only for our pin.
      await context.deleteBlocks(add.slice(swap.add?.length));
      return undefined;
    }
  }
}
