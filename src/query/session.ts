import DataLoader from 'dataloader';
import type { BlockCache } from '../catalog/block-cache.js';
import type { Catalog } from '../catalog/catalog.js';
import { type Manifest, type Stamp, stampOf } from '../catalog/manifest.js';
import type { Snapshot } from '../catalog/pins.js';
import type { Dataset } from '../model/dataset.js';
import { isCorruption, TallyError } from '../model/errors.js';
import type { Limits } from '../model/limits.js';
import { Allowance } from './allowance.js';
import { stampText } from './cursor.js';
import { type Job, type JobResult, jobKey, runJob } from './job.js';
import { cursorGone, type PinnedPages } from './pinned-pages.js';
import type { Pacer, Reading } from './reading.js';

export interface QueryServices {
  readonly catalog: Catalog;
  readonly cache: BlockCache;
  readonly limits: Limits;
  readonly pinnedPages: PinnedPages;
}

/** One request's view of the store: a pinned version, and a loader that runs equal jobs once. */
export class Session implements Reading {
  readonly services: QueryServices;
  readonly manifest: Manifest;
  readonly cache: BlockCache;
  readonly pacer: Pacer;
  readonly allowance: Allowance;
  readonly #snapshot: Snapshot;
  readonly #jobs: DataLoader<Job, JobResult, string | Job>;
  readonly #older = new Map<string, Session>();
  #isClosed = false;

  /** Reads the current version, or an older one that is still pinned. */
  constructor(services: QueryServices, pacer: Pacer, manifest?: Manifest, allowance = new Allowance(services.limits)) {
    this.allowance = allowance;
    this.services = services;
    this.cache = services.cache;
    this.pacer = pacer;
    this.#snapshot = services.catalog.pin(manifest);
    this.manifest = this.#snapshot.manifest;
    // On a shared store, a cursor's version may have been swept before this process's pin was known.
    const mayBeGone = manifest !== undefined && services.catalog.store.isShared;
    const explain = (error: unknown) =>
      mayBeGone && isCorruption(error) ? cursorGone() : (this.explain(error) as Promise<Error>);
    // Jobs of one batch start together, so the cache reads the blocks that they lack in one go. Each fails alone.
    this.#jobs = new DataLoader((jobs) => Promise.all(jobs.map((job) => runJob(this, job).catch(explain))), {
      cacheKeyFn: jobKey,
    });
  }

  run(job: Job): Promise<JobResult> {
    return this.#jobs.load(job);
  }

  /** The session on the version that a cursor pins: this one, or another that closes with it. */
  async at(dataset: Dataset, stamp: Stamp): Promise<Session> {
    if (stampText(stamp) === stampText(stampOf(this.manifest, dataset.name))) return this;
    const manifest = await this.services.pinnedPages.manifestAt(dataset, stamp);
    if (!manifest) throw cursorGone();
    // The request may have ended during the wait, and then nothing would release a new session's version.
    if (this.#isClosed) throw new TallyError('UNAVAILABLE', 'The request has ended.');
    const key = JSON.stringify([dataset.name, stampText(stamp)]);
    const session = this.#older.get(key) ?? new Session(this.services, this.pacer, manifest, this.allowance);
    this.#older.set(key, session);
    return session;
  }

  /** The error to report for a failed read. */
  explain(error: unknown): Promise<unknown> {
    return this.#snapshot.explain(error);
  }

  close(): void {
    this.#isClosed = true;
    this.#snapshot.release();
    for (const session of this.#older.values()) session.close();
  }
}
