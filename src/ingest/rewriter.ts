// Everything that removes runs: compaction and replacement. They take turns, so neither brings back the other's rows.

import pLimit from 'p-limit';
import type { NewRun } from '../catalog/catalog.js';
import { holdingsOf } from '../catalog/manifest.js';
import { removalEntry } from '../catalog/removals.js';
import type { Run } from '../catalog/run.js';
import type { RunList } from '../catalog/run-list.js';
import type { Dataset } from '../model/dataset.js';
import { invariant } from '../model/errors.js';
import type { Scope } from '../model/filter-rows.js';
import { sumEvents } from '../model/lists.js';
import type { Entry } from '../store/store.js';
import { countWrites, lastingOptions, planBackgroundMerges, planFullMerges } from './compaction-plan.js';
import { buildRuns } from './pipeline.js';
import { spillRuns } from './reopen.js';
import type { Sealer } from './sealer.js';
import { type IngestServices, Workshop } from './workshop.js';

/** Writers wait once this many of their writes are due to be merged in one place. */
const WRITES_BEHIND_MAX = 64;

/** Counts a scope's events in one run, or in the whole dataset. The read path provides it. */
export type ScopeCounter = (dataset: Dataset, scope: Scope, run?: Run) => Promise<number>;

export interface Swap {
  readonly add: readonly NewRun[];
  readonly records: (version: number) => readonly Entry[];
}

export type CommitSwap = (workshop: Workshop, swap: Swap) => Promise<{ removed: number; version: number }>;

export class Rewriter {
  readonly #services: IngestServices;
  readonly #dataset: Dataset;
  readonly #sealer: Sealer;
  readonly #count: ScopeCounter;
  readonly #inTurn = pLimit(1);
  #replacementsBegun = 0;
  #planned: { readonly runs: RunList; readonly merges: readonly Run[][] } | undefined;

  constructor(services: IngestServices, dataset: Dataset, sealer: Sealer, count: ScopeCounter) {
    this.#services = services;
    this.#dataset = dataset;
    this.#sealer = sealer;
    this.#count = count;
  }

  get mergesDue(): readonly Run[][] {
    const runs = this.#runs;
    if (this.#planned?.runs !== runs) this.#planned = { runs, merges: planBackgroundMerges(runs.all, this.#dataset) };
    return this.#planned.merges;
  }

  get isFarBehind(): boolean {
    return this.mergesDue.some((runs) => runs.length >= WRITES_BEHIND_MAX && countWrites(runs) >= WRITES_BEHIND_MAX);
  }

  /** Does the merge that removes the most runs. False if none is due. */
  compactStep(): Promise<boolean> {
    return this.#inTurn(async () => {
      const [runs] = this.mergesDue.toSorted((a, b) => b.length - a.length);
      // A merge that began now could mix what a waiting replacement must remove with what it must keep.
      if (runs && this.#replacementsBegun === 0) await this.#merge(runs);
      return runs !== undefined;
    });
  }

  async compactFully(): Promise<void> {
    await this.#sealer.sealAll();
    const didRun = await this.#inTurn(async () => {
      if (this.#replacementsBegun > 0) return false;
      for (const runs of planFullMerges(this.#runs.all, this.#dataset)) await this.#merge(runs);
      return true;
    });
    if (!didRun) await this.compactFully();
  }

  /**
   * Begins a replacement at once, and runs `work` in its turn. `commit` then removes the scope's events that the store
   * held at the beginning, in the commit that adds the new ones.
   */
  async replace<Result>(scope: Scope, work: (commit: CommitSwap) => Promise<Result>): Promise<Result> {
    const asOf = this.#services.catalog.current.version;
    const sealed = this.#sealer.sealAll();
    // It is awaited in turn. Until then, its failure must not count as unhandled.
    sealed.catch(() => undefined);
    this.#replacementsBegun++;
    return this.#inTurn(async () => {
      try {
        await sealed;
        return await work((workshop, swap) => this.#swap(workshop, scope, asOf, swap));
      } finally {
        this.#replacementsBegun--;
      }
    });
  }

  idle(): Promise<void> {
    return this.#inTurn(() => undefined);
  }

  get #runs(): RunList {
    return holdingsOf(this.#services.catalog.current, this.#dataset.name).runs;
  }

  async #rebuild(workshop: Workshop, runs: readonly Run[], except?: Scope): Promise<NewRun[]> {
    const dataset = this.#dataset;
    return buildRuns(
      workshop,
      { dataset, declared: lastingOptions(runs[0]) },
      await spillRuns(workshop, dataset, runs, except),
    );
  }

  #merge(runs: readonly Run[]): Promise<void> {
    return Workshop.use(this.#services, {}, async (workshop) => {
      const asOf = runs.reduce((latest, run) => Math.max(latest, run.asOf), 0);
      const merged = await this.#rebuild(workshop, runs);
      invariant(sumEvents(merged) === sumEvents(runs), 'a merge keeps every event');
      await this.#services.catalog.commit({
        dataset: this.#dataset,
        add: merged.map((run) => ({ ...run, asOf })),
        remove: runs,
      });
      workshop.published();
    });
  }

  async #swap(workshop: Workshop, scope: Scope, asOf: number, swap: Swap): ReturnType<CommitSwap> {
    const dataset = this.#dataset;
    const remove: Run[] = [];
    let survivors: NewRun[] = [];
    let removed = 0;
    for (const run of this.#runs.overlapping(scope.range)) {
      const events = run.asOf <= asOf ? await this.#count(dataset, scope, run) : 0;
      if (events === 0) continue;
      const rest = events < run.events ? await this.#rebuild(workshop, [run], scope) : [];
      invariant(sumEvents(rest) === run.events - events, 'a replacement removes exactly what it counted');
      survivors = survivors.concat(rest);
      remove.push(run);
      removed += events;
    }
    workshop.signal.throwIfAborted();
    const version = await this.#services.catalog.commit({
      dataset,
      // The new events date from the beginning too, so that a replacement waiting behind this one replaces them.
      add: [...survivors, ...swap.add].map((run) => ({ ...run, asOf })),
      remove,
      records: (next) => [
        ...swap.records(next),
        ...(removed > 0 ? [removalEntry(dataset.name, next, scope.range)] : []),
      ],
    });
    workshop.published();
    return { removed, version };
  }
}
