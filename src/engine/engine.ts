import { setMaxListeners } from 'node:events';
import { rm } from 'node:fs/promises';
import { BlockCache } from '../catalog/block-cache.js';
import { Catalog } from '../catalog/catalog.js';
import { type DefinitionSource, settleDefinitions } from '../catalog/definitions.js';
import { forgetExpired } from '../catalog/receipts.js';
import { checkFormat } from '../catalog/recovery.js';
import { DatasetWriter } from '../ingest/dataset-writer.js';
import { LoadQueue } from '../ingest/load/load-queue.js';
import { WorkerPool } from '../ingest/worker-pool.js';
import type { IngestServices } from '../ingest/workshop.js';
import type { Dataset } from '../model/dataset.js';
import { badInput, quote, TallyError } from '../model/errors.js';
import { namesOf } from '../model/rows.js';
import { UNIT_MS } from '../model/time.js';
import { PinnedPages } from '../query/pinned-pages.js';
import { Pacer } from '../query/reading.js';
import { countScope } from '../query/scope-count.js';
import { type QueryServices, Session } from '../query/session.js';
import { RocksDbStore } from '../store/rocksdb-store.js';
import { checkDataFolder, databaseDirOf, scratchRootOf } from './data-folder.js';
import { DEFAULT_SETTINGS, type Settings } from './settings.js';

export interface EngineOptions extends Partial<Settings> {
  readonly dataDir: string;
  readonly definitions?: DefinitionSource;
  /** Takes the failures of background work. */
  readonly onFailure?: (error: unknown) => void;
}

/** An open store, with its read path and its write path. */
export class Engine {
  /** The store's first dataset comes first. */
  readonly datasets: readonly Dataset[];
  readonly catalog: Catalog;
  readonly loads: LoadQueue;
  readonly settings: Settings;
  readonly #query: QueryServices;
  readonly #ingest: IngestServices;
  readonly #writers: ReadonlyMap<Dataset, DatasetWriter>;
  readonly #closing: AbortController;
  readonly #expiryTimer: NodeJS.Timeout;
  #expiring = Promise.resolve();
  #closed: Promise<void> | undefined;

  static async open({
    dataDir,
    definitions = {},
    onFailure = console.error,
    ...given
  }: EngineOptions): Promise<Engine> {
    const settings = {
      ...DEFAULT_SETTINGS,
      ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    };
    checkDataFolder(dataDir);
    const store = await RocksDbStore.open(databaseDirOf(dataDir));
    try {
      await checkFormat(store);
      // The store's lock is ours now, so any scratch is that of a process that died.
      await rm(scratchRootOf(dataDir), { recursive: true, force: true });
      const datasets = await settleDefinitions(store, definitions);
      const catalog = await Catalog.open(store, datasets);
      const closing = new AbortController();
      setMaxListeners(0, closing.signal);
      const services: IngestServices = {
        ...settings,
        catalog,
        pool: new WorkerPool(settings.workers),
        scratchRoot: scratchRootOf(dataDir),
        closing: closing.signal,
        onFailure: (error) => error !== closing.signal.reason && onFailure(error),
      };
      return new Engine(datasets, settings, services, await LoadQueue.open(services), closing);
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  private constructor(
    datasets: readonly Dataset[],
    settings: Settings,
    ingest: IngestServices,
    loads: LoadQueue,
    closing: AbortController,
  ) {
    const { catalog } = ingest;
    this.datasets = datasets;
    this.catalog = catalog.on('failure', ingest.onFailure);
    this.loads = loads;
    this.settings = settings;
    this.#ingest = ingest;
    this.#closing = closing;
    this.#query = {
      catalog,
      cache: new BlockCache(catalog.store, settings.cacheBytes),
      limits: settings.limits,
      pinnedPages: new PinnedPages(catalog),
    };
    const count = countScope.bind(undefined, this.#query);
    this.#writers = new Map(datasets.map((dataset) => [dataset, new DatasetWriter(ingest, dataset, settings, count)]));
    this.#expiryTimer = setInterval(() => this.#forgetExpired(), UNIT_MS.HOUR).unref();
    this.#forgetExpired();
    if (settings.compactsInBackground) for (const writer of this.#writers.values()) writer.startWhatIsDue();
  }

  get cache(): BlockCache {
    return this.#query.cache;
  }

  /** Without a name, the store's first. */
  dataset(name?: string): Dataset {
    const dataset = this.datasets.find((candidate) => name === undefined || candidate.name === name);
    if (dataset) return dataset;
    throw badInput(
      `There is no dataset ${quote(name)}. Choose from ${namesOf(this.datasets).join(', ')}, or define it with --schema.`,
    );
  }

  writer(dataset = this.dataset()): DatasetWriter {
    return this.#writers.get(dataset) as DatasetWriter;
  }

  /** Seals live events, merges all that may be merged, and gives the freed space back. */
  async compact(dataset = this.dataset()): Promise<void> {
    await this.writer(dataset).rewriter.compactFully();
    await this.catalog.idle();
    await this.catalog.store.reclaim();
  }

  /** Pins the current version for one request. Close the session when the request is done. */
  openSession(isAbandoned?: () => boolean): Session {
    return new Session(this.#query, new Pacer(this.settings.queryTimeoutMs, isAbandoned));
  }

  /** Lets acknowledged and queued mutations finish, and gives up loads, seals and merges, which can be done again. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    clearInterval(this.#expiryTimer);
    this.#closing.abort(new TallyError('UNAVAILABLE', 'tallyql is stopping. Try again once it is back.'));
    await this.loads.idle();
    for (const writer of this.#writers.values()) await writer.idle();
    await this.#expiring;
    this.#query.pinnedPages.clear();
    await this.catalog.idle();
    await this.#ingest.pool.close();
    await this.catalog.store.close();
  }

  #forgetExpired(): void {
    const { closing, onFailure } = this.#ingest;
    this.#expiring = this.#expiring.then(() => forgetExpired(this.catalog.store, closing)).catch(onFailure);
  }
}
