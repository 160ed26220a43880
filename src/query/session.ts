// A session gives one request a consistent view of the store, and batches and deduplicates its jobs.
import DataLoader from 'dataloader';
import type { BlockCache } from '../catalog/blocks/block-cache.js';
import type { Catalog } from '../catalog/catalog.js';
import { type Manifest, type VersionId, versionIdOf } from '../catalog/version/manifest.js';
import type { VersionRef } from '../catalog/version/version-refs.js';
import type { Limits } from '../model/limits.js';
import type { Dataset } from '../model/schema/dataset.js';
import { isCorruption, TallyError } from '../util/errors.js';
import { andThen, type PromiseOrValue } from '../util/promise-or-value.js';
import type { TimeSlicer } from '../util/scheduling/time-slicer.js';
import { groupByScan, type Job, type JobResult, jobKey, runJobs } from './aggregates/job.js';
import type { ValueIdCache } from './aggregates/value-ids.js';
import { versionIdText } from './paging/cursor.js';
import { type CursorVersions, cursorGone, type PagingState } from './paging/cursor-versions.js';
import { QueryBudget } from './query-budget.js';
import type { ScanContext } from './scan/scan-context.js';

export interface QueryServices {
  readonly catalog: Catalog;
  readonly cache: BlockCache;
  readonly limits: Limits;
  readonly cursorVersions: CursorVersions;
  readonly valueIds: ValueIdCache;
  readonly adjustCost: ScanContext['adjustCost'];
  readonly sliceReadingsMax: number;
}

/** Retains one version until it is closed, and runs equal jobs on it only once. */
export class Session implements ScanContext {
  readonly services: QueryServices;
  readonly manifest: Manifest;
  readonly cache: BlockCache;
  readonly valueIds: ValueIdCache;
  readonly adjustCost: ScanContext['adjustCost'];
  readonly sliceReadingsMax: number;
  readonly timeSlicer: TimeSlicer;
  readonly budget: QueryBudget;
  readonly #ref: VersionRef;
  readonly #jobs: DataLoader<Job, JobResult, string | Job>;
  readonly #others = new Map<string, Session>();
  /** Set if it reads a snapshot, which only an erasure can change. */
  #snapshotVersionId: VersionId | undefined;
  #isClosed = false;

  /** Reads the current version, or `manifest` if given, which must still be retained. */
  constructor(
    services: QueryServices,
    timeSlicer: TimeSlicer,
    manifest?: Manifest,
    budget = new QueryBudget(services.limits),
  ) {
    this.budget = budget;
    this.services = services;
    this.cache = services.cache;
    this.valueIds = services.valueIds;
    this.adjustCost = services.adjustCost;
    this.sliceReadingsMax = services.sliceReadingsMax;
    this.timeSlicer = timeSlicer;
    this.#ref = services.catalog.retain(manifest);
    this.manifest = this.#ref.manifest;
    // On a shared store, a cursor's version may have been swept before other processes could see our reference to it.
    const mayBeGone = manifest !== undefined && services.catalog.store.isShared;
    const explain = (error: unknown) =>
      mayBeGone && isCorruption(error) ? cursorGone() : (this.explain(error) as Promise<Error>);
    // A batch's scans start together, so the cache fetches their missing blocks in one read. Each fails separately.
    const runBatch = async (jobs: readonly Job[]): Promise<(JobResult | Error)[]> => {
      const outcomes = new Map<Job, JobResult | Error>();
      const runScan = async (sharing: readonly Job[]): Promise<void> => {
        const results = await runJobs(this, sharing).catch(explain);
        for (const [index, job] of sharing.entries())
          outcomes.set(job, Array.isArray(results) ? results[index] : results);
      };
      await Promise.all(groupByScan(jobs).map(runScan));
      return jobs.map((job) => outcomes.get(job) as JobResult | Error);
    };
    this.#jobs = new DataLoader(runBatch, { cacheKeyFn: jobKey });
  }

  run(job: Job): Promise<JobResult> {
    return this.#jobs.load(job);
  }

  /** The session for a cursor's version: this one, or another that is closed along with it. */
  async at(dataset: Dataset, versionId: VersionId): Promise<Session> {
    if (versionIdText(versionId) === versionIdText(this.#versionIdOf(dataset))) return this;
    const manifest = !this.#snapshotVersionId && (await this.services.cursorVersions.manifestAt(dataset, versionId));
    if (!manifest) throw cursorGone();
    return this.#other(JSON.stringify([dataset.name, versionIdText(versionId)]), manifest);
  }

  /** The session for one dataset in a snapshot. It is closed along with this one. */
  ofSnapshot(dataset: Dataset, name: string): PromiseOrValue<Session> {
    const { snapshots } = this.services.catalog;
    return andThen(snapshots.named(name), (snapshot) =>
      andThen(snapshots.versionOf(snapshot, dataset.name), (version) => {
        const { generation } = snapshot;
        const manifest = { ...this.manifest, datasets: new Map([[dataset.name, version]]) };
        const session = this.#other(JSON.stringify([dataset.name, name, generation]), manifest);
        session.#snapshotVersionId = { generation, logged: [] };
        return session;
      }),
    );
  }

  /** Keeps the version and `state` for the later pages of `query`, and gives the version that their cursor must name. */
  keepForCursor(dataset: Dataset, query: string, state: PagingState): VersionId {
    const { cursorVersions } = this.services;
    if (this.#snapshotVersionId) cursorVersions.keepState(this.#snapshotVersionId, query, state);
    else cursorVersions.keep(this.manifest, dataset, query, state);
    return this.#versionIdOf(dataset);
  }

  /** The error to report for a failed read. */
  explain(error: unknown): Promise<unknown> {
    return this.#ref.explain(error);
  }

  close(): void {
    this.#isClosed = true;
    this.#ref.release();
    for (const session of this.#others.values()) session.close();
  }

  #versionIdOf({ name }: Dataset): VersionId {
    return this.#snapshotVersionId ?? versionIdOf(this.manifest, name);
  }

  #other(key: string, manifest: Manifest): Session {
    // The request may have ended during a wait, and then nothing would release a new session's version.
    if (this.#isClosed) throw new TallyError('UNAVAILABLE', 'The request has ended.');
    const session = this.#others.get(key) ?? new Session(this.services, this.timeSlicer, manifest, this.budget);
    this.#others.set(key, session);
    return session;
  }
}
