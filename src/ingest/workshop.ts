import { randomBytes } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import { blockKey } from '../catalog/block-cache.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Limits } from '../model/limits.js';
import { blocksOf, type EncodedTable } from '../segment/table.js';
import type { Entry } from '../store/store.js';
import type { Spill } from './spill.js';
import type { TaskInput, TaskName, TaskOutput } from './worker.js';
import type { WorkerPool } from './worker-pool.js';

/** Handing RocksDB more at once would hold up queries. */
const BLOCKS_PER_WRITE = 128;

export interface IngestServices {
  readonly catalog: Catalog;
  readonly pool: WorkerPool;
  readonly limits: Limits;
  readonly scratchRoot: string;
  readonly blockRows: number;
  readonly splitBytes: number;
  /** By default, half of what a worker sorts comfortably. */
  readonly spanningTableRows?: number;
  /** Aborts when the store is being closed. */
  readonly closing: AbortSignal;
  /** Takes the failures of work that no caller waits for. */
  readonly onFailure: (error: unknown) => void;
}

export function randomId(): string {
  return randomBytes(8).toString('hex');
}

/** The scratch folder, tasks and unpublished blocks of one load, seal or rewrite. None of them outlives it. */
export class Workshop {
  readonly services: IngestServices;
  readonly scratchDir: string;
  readonly signal: AbortSignal;
  /** One task more than there are workers, so that none idles while a result is stored. */
  readonly concurrency: number;
  readonly #ended = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();
  #unpublishedRunIds: string[] = [];

  static async use<Result>(
    services: IngestServices,
    options: { readonly signal?: AbortSignal; readonly workers?: number },
    work: (workshop: Workshop) => Promise<Result>,
  ): Promise<Result> {
    const workshop = new Workshop(services, options.workers);
    // AbortSignal.any would leak, since the store's signal lives on.
    const signals = options.signal ? [services.closing, options.signal] : [services.closing];
    const abort = (): void => workshop.#ended.abort(signals.find(({ aborted }) => aborted)?.reason);
    for (const signal of signals) signal.throwIfAborted();
    for (const signal of signals) signal.addEventListener('abort', abort);
    try {
      for (let thread = 0; thread < Math.min(workshop.concurrency, services.pool.size); thread++) {
        workshop.run('wake', undefined).catch(() => undefined);
      }
      await mkdir(workshop.scratchDir, { recursive: true });
      return await work(workshop);
    } finally {
      for (const signal of signals) signal.removeEventListener('abort', abort);
      await workshop.#clearUp();
    }
  }

  private constructor(services: IngestServices, workers = Infinity) {
    this.services = services;
    this.scratchDir = join(services.scratchRoot, randomId());
    this.signal = this.#ended.signal;
    this.concurrency = workers < services.pool.size ? workers : services.pool.size + 1;
  }

  run<Name extends TaskName>(name: Name, input: TaskInput<Name>): Promise<TaskOutput<Name>> {
    return this.#track(() => this.services.pool.run({ name, input, scratchDir: this.scratchDir })) as Promise<
      TaskOutput<Name>
    >;
  }

  map<Item, Result>(
    items: Iterable<Item> | AsyncIterable<Item>,
    work: (item: Item, index: number) => Promise<Result>,
  ): Promise<Result[]> {
    return pMap(items, work, { concurrency: this.concurrency });
  }

  announce(runIds: readonly string[]): Promise<void> {
    this.#unpublishedRunIds = this.#unpublishedRunIds.concat(runIds);
    return this.#track(() => this.services.catalog.announce(runIds));
  }

  /** Says that every run announced so far has been committed. */
  published(): void {
    this.#unpublishedRunIds = [];
  }

  async writeTable(runId: string, tableId: number, table: EncodedTable): Promise<void> {
    const entries = blocksOf(table).map((block, number): Entry => [blockKey(runId, tableId, number), block]);
    for (let start = 0; start < entries.length; start += BLOCKS_PER_WRITE) {
      await this.#track(() => this.services.catalog.store.putMany(entries.slice(start, start + BLOCKS_PER_WRITE)));
    }
  }

  /** Deletes whole files, with any other spills in them. */
  async discard(files: readonly Pick<Spill, 'path'>[]): Promise<void> {
    for (const path of new Set(files.map((file) => file.path))) await rm(path, { force: true });
  }

  async #track<Result>(start: () => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    const work = start();
    this.#underWay.add(work);
    try {
      return await work;
    } finally {
      this.#underWay.delete(work);
    }
  }

  async #clearUp(): Promise<void> {
    // After a failure, other tasks may still be writing.
    this.#ended.abort();
    await Promise.allSettled(this.#underWay);
    await rm(this.scratchDir, { recursive: true, force: true }).catch(this.services.onFailure);
    await this.services.catalog.sweeper.sweep(this.#unpublishedRunIds).catch(this.services.onFailure);
  }
}
