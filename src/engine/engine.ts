// Opens and closes a store, and wires its catalog to the read path and the write path.
import { rm } from 'node:fs/promises';
import type { BlockCache } from '../catalog/blocks/block-cache.js';
import { Catalog } from '../catalog/catalog.js';
import { freeAbandonedSlots } from '../catalog/coordination/heartbeat.js';
import { readCursorKey } from '../catalog/cursor-key.js';
import { type DefinitionSource, type Definitions, settleDefinitions } from '../catalog/definitions.js';
import { checkFormat, FORMAT_VERSION, isEmpty } from '../catalog/format.js';
import { DatasetWriter } from '../ingest/dataset-writer.js';
import { dropExpired } from '../ingest/delete/expiry.js';
import { LoadQueue } from '../ingest/load/load-queue.js';
import type { IngestServices } from '../ingest/services.js';
import type { Dataset } from '../model/schema/dataset.js';
import { namesOf } from '../model/schema/layout.js';
import { ValueIdCache } from '../query/aggregates/value-ids.js';
import { CursorVersions } from '../query/paging/cursor-versions.js';
import { ScopeReader } from '../query/scope-reader.js';
import { type QueryServices, Session } from '../query/session.js';
import type { Store, StoreHealth } from '../store/store.js';
import { badInput, quote, stopping } from '../util/errors.js';
import { MemoryBudget } from '../util/scheduling/memory-budget.js';
import { type SlicerOptions, TimeSlicer } from '../util/scheduling/time-slicer.js';
import { suggest } from '../util/suggestion.js';
import { Consumers } from './consumers.js';
import { beginMigration } from './format1/begin-migration.js';
import { isMigrating, migrate } from './format1/migrate.js';
import { startMaintenance } from './maintenance.js';
import { type RunningServices, type ServiceOptions, startServices } from './services.js';
import { DEFAULT_SETTINGS, type Settings } from './settings.js';
import { closeAndDiscard, openStore, type StoreLocation, scratchRootFor } from './store-location.js';
import { Watchers } from './watchers/watchers.js';

export interface EngineOptions extends StoreLocation, Partial<Settings> {
  readonly definitions?: Omit<DefinitionSource, 'infer'> & {
    readonly infer?: (scratchRoot: string) => Promise<Dataset | undefined>;
  };
  /** Called when background work fails. */
  readonly onFailure?: (error: unknown) => void;
  /** Takes the warning before a store of an older format is migrated, and then the progress. */
  readonly onMigration?: (message: string) => void;
  readonly onExpiry?: IngestServices['onExpiry'];
  /** Wraps the store before the engine uses it, for example to inject faults in tests. */
  readonly wrapStore?: (store: Store) => Store;
}

/** What outlasts a restart of the engine. */
interface OpenedStore {
  readonly store: Store;
  readonly serviceOptions: ServiceOptions;
  /** Closes the store, and removes it if it is new and unused. */
  readonly discard: () => Promise<void>;
  /** The engine that started last. */
  engine?: Engine;
  restarted?: Promise<unknown>;
  closed?: Promise<void>;
}

/** An open store, with its read path and its write path. */
export class Engine {
  /** The store's first dataset comes first. */
  readonly datasets: readonly Dataset[];
  readonly catalog: Catalog;
  readonly loads: LoadQueue;
  readonly consumers = new Consumers();
  readonly settings: Settings;
  readonly watchers: Watchers;
  readonly memory: MemoryBudget;
  readonly #query: QueryServices;
  readonly #ingest: IngestServices;
  readonly #writers: ReadonlyMap<Dataset, DatasetWriter>;
  readonly #stopServices: RunningServices['stop'];
  readonly #stopMaintenance: () => Promise<void>;
  readonly #opened: OpenedStore;
  readonly #isAssumed: boolean;
  #stopped: Promise<void> | undefined;

  static async open(options: EngineOptions): Promise<Engine> {
    const { definitions = {}, onFailure = console.error, onMigration = console.warn, onExpiry, wrapStore } = options;
    const given = Object.entries(options).filter(([name, value]) => name in DEFAULT_SETTINGS && value !== undefined);
    const settings = { ...DEFAULT_SETTINGS, ...Object.fromEntries(given) };
    const plain = await openStore(options);
    const store = wrapStore?.(plain) ?? plain;
    const scratchRoot = scratchRootFor(store, options);
    let discard = (): Promise<void> => store.close();
    try {
      if (await isEmpty(store)) discard = () => closeAndDiscard(store, options);
      const format = await checkFormat(store, options);
      // No other running process uses this scratch folder, so anything in it was left by a crash.
      await rm(scratchRoot, { recursive: true, force: true });
      const infer = async () => definitions.infer?.(scratchRoot);
      await freeAbandonedSlots(store);
      const serviceOptions = { settings, scratchRoot, onFailure };
      if (format < FORMAT_VERSION) await beginMigration(store, onMigration, definitions);
      if (await isMigrating(store)) await migrate(store, serviceOptions, onMigration);
      return await Engine.#start(
        { store, discard, serviceOptions: { ...serviceOptions, onExpiry, isPreview: definitions.isPreview } },
        { ...definitions, infer },
      );
    } catch (error) {
      await discard();
      throw error;
    }
  }

  static async #start(opened: OpenedStore, source: DefinitionSource): Promise<Engine> {
    const { store, serviceOptions } = opened;
    let catalog: Catalog | undefined;
    try {
      let settled: Definitions;
      // Until this process has a lease, another may change the definitions incompatibly. Retry if they changed.
      do {
        await catalog?.close();
        settled = await settleDefinitions(store, source);
        catalog = await Catalog.open(store, settled, serviceOptions.settings.leaseMs);
      } while (catalog.isOutdated);
      const running = startServices(catalog, serviceOptions);
      opened.engine = new Engine(settled, opened, running, await LoadQueue.open(running.services));
      return opened.engine;
    } catch (error) {
      await catalog?.close();
      throw error;
    }
  }

  private constructor(
    { datasets, isAssumed = false }: Definitions,
    opened: OpenedStore,
    running: RunningServices,
    loads: LoadQueue,
  ) {
    const { settings } = opened.serviceOptions;
    const { services: ingest } = running;
    const { catalog, cache } = ingest;
    const { limits, adjustCost, sliceReadingsMax } = settings;
    const valueIds = new ValueIdCache();
    this.datasets = datasets;
    this.catalog = catalog.on('forget', () => valueIds.clear());
    this.loads = loads;
    this.settings = settings;
    this.watchers = new Watchers(catalog);
    this.memory = new MemoryBudget(settings.requestsBytes, settings.requestBytesMax);
    this.#ingest = ingest;
    this.#opened = opened;
    this.#isAssumed = isAssumed;
    this.#stopServices = running.stop;
    this.#query = {
      catalog,
      cache,
      valueIds,
      limits,
      adjustCost,
      sliceReadingsMax,
      cursorVersions: new CursorVersions(catalog),
    };
    const reader = new ScopeReader(this.#query, settings.queryTimeoutMs);
    this.#writers = new Map(datasets.map((dataset) => [dataset, new DatasetWriter(ingest, dataset, settings, reader)]));
    this.#stopMaintenance = startMaintenance(ingest, settings, [...this.#writers.values()]);
  }

  get cache(): BlockCache {
    return this.#query.cache;
  }

  /** Finds a dataset by name. The default is the store's first dataset. */
  dataset(name?: string): Dataset {
    const dataset = this.datasets.find((candidate) => name === undefined || candidate.name === name);
    if (dataset) return dataset;
    throw badInput(
      `There is no dataset ${quote(name)}. Choose from ${namesOf(this.datasets).join(', ')}, or define it with --schema.${suggest(name, namesOf(this.datasets))}`,
    );
  }

  writer(dataset = this.dataset()): DatasetWriter {
    return this.#writers.get(dataset) as DatasetWriter;
  }

  /** Drops expired events, flushes live events, merges runs fully, and reclaims the freed space. */
  async compact(dataset = this.dataset()): Promise<void> {
    const writer = this.writer(dataset);
    await this.catalog.refreshIfStale();
    this.catalog.checkUpToDate();
    await dropExpired(writer);
    await writer.flusher.flushThrough();
    await writer.compactor.compactFully();
    await writer.compactor.dropExpiredIds();
    await writer.summaries.summarise();
    await this.#ingest.sweeper.sweep();
    await this.catalog.store.reclaim();
  }

  cursorKey(): Promise<Buffer> {
    return readCursorKey(this.catalog.store);
  }

  health(): StoreHealth {
    return this.catalog.store.health();
  }

  /** Picks up other processes' writes. Await it before a read. Returns undefined if no refresh is needed. */
  refreshIfStale(): Promise<void> | undefined {
    return this.catalog.refreshIfStale(this.settings.stalenessMs);
  }

  /** Starts a request's deadline. Close its `memory` when the request is done. */
  beginRequest(client: SlicerOptions['client'], isAbandoned?: () => boolean): TimeSlicer {
    return new TimeSlicer({ timeoutMs: this.settings.queryTimeoutMs, budget: this.memory, client, isAbandoned });
  }

  /** Retains the current version for one request. Close the session when the request is done. */
  openSession(timeSlicer = new TimeSlicer()): Session {
    return new Session(this.#query, timeSlicer);
  }

  /** Whether the dataset is inferred or the default, and the store has never held anything. */
  get isNew(): boolean {
    return this.#isAssumed && this.catalog.current.version === 0;
  }

  /**
   * Stops this engine, and starts another on the same store, which must not be shared. That one has `dataset` if the store
   * is still new once queued mutations have finished. Later writes to this engine are refused. Calls must not overlap.
   */
  restartWith(dataset: Dataset): Promise<Engine> {
    const opened = this.#opened;
    if (opened.closed) return Promise.reject(stopping());
    const startWith = (assumed: Dataset) => Engine.#start(opened, { infer: async () => assumed });
    const restarted = this.#stop()
      .then(() => startWith(dataset))
      .catch((error) => {
        // The stored definition needs no write, so it starts even on a full disk.
        opened.serviceOptions.onFailure(error);
        return startWith(this.dataset());
      });
    opened.restarted = restarted.catch(() => undefined);
    return restarted;
  }

  /** Lets queued mutations finish, and aborts loads, flushes and merges, which can be run again. */
  close({ discardsIfNew = false } = {}): Promise<void> {
    this.#opened.closed ??= this.#close(discardsIfNew);
    return this.#opened.closed;
  }

  async #close(discardsIfNew: boolean): Promise<void> {
    const { store, discard, restarted } = this.#opened;
    store.prepareToClose?.();
    if (restarted) await restarted;
    await (this.#opened.engine ?? this).#stop();
    await (discardsIfNew ? discard() : store.close());
  }

  #stop(): Promise<void> {
    if (this.#stopped) return this.#stopped;
    const consumersStopped = this.consumers.stop();
    this.#stopped = this.#stopServices(async () => {
      await consumersStopped;
      await this.loads.idle();
      for (const writer of this.#writers.values()) await writer.idle();
      await this.#stopMaintenance();
      this.#query.cursorVersions.clear();
    });
    return this.#stopped;
  }
}
