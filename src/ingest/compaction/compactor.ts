// Merges a dataset's runs, so that a query has few to read.
import pLimit from 'p-limit';
import { tryWithLock } from '../../catalog/coordination/leased-lock.js';
import { holdsIdsAfter } from '../../catalog/dedup/id-lookup.js';
import { Superseded } from '../../catalog/version/edit.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Run } from '../../catalog/version/run.js';
import type { RunList } from '../../catalog/version/run-list.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { invariant } from '../../util/errors.js';
import { sumEvents } from '../../util/lists.js';
import { BuildContext } from '../build/build-context.js';
import { mergeRetiredRuns, rebuildRuns } from '../build/rebuild.js';
import type { IngestServices } from '../services.js';
import { countWrites, planBackgroundMerges, planFullMerges, planRetiredMerges } from './compaction-plan.js';

/** Writers stall once a single pending merge covers this many writes. */
const WRITES_BEHIND_MAX = 64;

export class Compactor {
  readonly #services: IngestServices;
  readonly #dataset: Dataset;
  readonly #mutex = pLimit(1);
  #planned: { readonly runs: RunList; readonly merges: readonly Run[][] } | undefined;

  constructor(services: IngestServices, dataset: Dataset) {
    this.#services = services;
    this.#dataset = dataset;
  }

  get mergesDue(): readonly Run[][] {
    const runs = this.#runs;
    if (this.#planned?.runs !== runs)
      this.#planned = {
        runs,
        merges: [...planBackgroundMerges(runs.all, this.#dataset), ...planRetiredMerges(runs.retired)],
      };
    return this.#planned.merges;
  }

  get isFarBehind(): boolean {
    return this.mergesDue.some((runs) => runs.length >= WRITES_BEHIND_MAX && countWrites(runs) >= WRITES_BEHIND_MAX);
  }

  /** Runs the pending merge with the most input runs, if there is one. */
  compactStep(): Promise<void> {
    return this.#mergeAll(() => this.mergesDue.toSorted((a, b) => b.length - a.length).slice(0, 1));
  }

  compactFully(): Promise<void> {
    return this.#mergeAll(() => planFullMerges(this.#runs.all, this.#dataset));
  }

  get hasExpiredIds(): boolean {
    return this.#expiredIdRuns.length > 0;
  }

  /** Drops the retired runs whose ids have all left their window. */
  dropExpiredIds(): Promise<void> {
    return this.#mergeAll(() => this.#expiredIdRuns.map((run) => [run]));
  }

  get #expiredIdRuns(): Run[] {
    const forgottenThroughMs = Date.now() - (this.#dataset.eventId?.windowMs ?? 0);
    return this.#runs.retired.filter((run) => !holdsIdsAfter(run, forgottenThroughMs));
  }

  /** Resolves when no merge is running in this process. */
  idle(): Promise<void> {
    return this.#mutex(() => undefined);
  }

  get #runs(): RunList {
    return datasetVersionOf(this.#services.catalog.current, this.#dataset.name).runs;
  }

  #mergeAll(plan: () => readonly Run[][]): Promise<void> {
    const { catalog, closing } = this.#services;
    const { name } = this.#dataset;
    // No merge starts during a replacement: it could mix events that must be removed with later ones that must stay.
    const mustWait = (): boolean => catalog.replacements.some(({ dataset }) => dataset === name);
    const attempt = async (): Promise<boolean> => {
      let isDone = plan().length === 0;
      if (isDone || mustWait()) return isDone;
      await tryWithLock(catalog, `merge ${name}`, async () => {
        isDone = !mustWait() && (await this.#merge(plan()));
      });
      return isDone;
    };
    return catalog.until(() => this.#mutex(attempt), closing);
  }

  /** Returns false if a replacement rewrote one of the runs first. */
  async #merge(groups: readonly Run[][]): Promise<boolean> {
    const merge = (runs: readonly Run[]): Promise<void> =>
      BuildContext.use(this.#services, this.#dataset, {}, async (context) => {
        if (runs[0].isRetired) return context.commit({ add: await mergeRetiredRuns(context, runs), remove: runs });
        const { rebuilt, retired } = await rebuildRuns(context, runs);
        invariant(sumEvents(rebuilt) === sumEvents(runs), 'a merge keeps every event');
        return context.commit({ add: [...rebuilt, ...retired], remove: runs });
      });
    try {
      await this.#services.catalog.reading(async () => {
        for (const runs of groups) await merge(runs);
      });
      return true;
    } catch (error) {
      if (error instanceof Superseded) return false;
      throw error;
    }
  }
}
