// The engine that a handler serves, with its API. While the store is new, an upload may bring the dataset that its
// sender has inferred, and both are then replaced.
import { setMaxListeners } from 'node:events';
import type { Access } from '../../engine/auth/access.js';
import type { Engine } from '../../engine/engine.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { PromiseOrValue } from '../../util/promise-or-value.js';
import type { Subscriptions } from '../graphql/subscriptions.js';
import type { GraphqlRoute } from './graphql-route.js';

export interface Api {
  readonly engine: Engine;
  readonly subscriptions: Subscriptions;
  readonly graphqlRoute: GraphqlRoute;
}

export interface ServedOptions {
  readonly engine: Engine;
  /** Set by an owner that uses the engine only to close it, so that it may be restarted with an inferred dataset. */
  readonly mayRestart?: boolean;
  readonly stopping?: AbortSignal;
}

/** What the route of uploads may know and do. */
export interface Uploads {
  isNew(): boolean;
  /** Whether an upload may bring a dataset. */
  takesDataset(): boolean;
  /**
   * Runs an upload, on an engine with `dataset` unless `isPassedOver`. If the uploads leave the store new, as failed ones
   * do, it gets its earlier dataset back.
   */
  run(dataset: Dataset | undefined, load: (access: Access, isPassedOver: boolean) => Promise<void>): Promise<void>;
}

/** The API's subscriptions must end when `ended` aborts. */
type CreateApi = (engine: Engine, ended: AbortSignal) => Api;

export class ServedApi {
  readonly #options: ServedOptions;
  readonly #createApi: CreateApi;
  #api: Api;
  #ended = new AbortController();
  /** It stays set if no engine could be started, so that every request gets the failure. */
  #restarting: Promise<Api> | undefined;
  #uploads = 0;

  constructor(options: ServedOptions, createApi: CreateApi) {
    this.#options = options;
    this.#createApi = createApi;
    this.#api = this.#apiOf(options.engine);
    options.stopping?.addEventListener('abort', () => this.#ended.abort());
  }

  /** Requests wait here during a restart. */
  get api(): PromiseOrValue<Api> {
    return this.#restarting ?? this.#api;
  }

  uploadsOf(accessTo: (engine: Engine) => Access): Uploads {
    return {
      isNew: () => this.#api.engine.isNew,
      takesDataset: () => this.#takesDataset,
      run: (dataset, load) =>
        this.#upload(dataset, (engine) =>
          load(accessTo(engine), dataset !== undefined && dataset.sdl !== engine.dataset().sdl),
        ),
    };
  }

  /** Other servers of a shared store, and consumers, would keep the old dataset. */
  get #takesDataset(): boolean {
    const { isNew, catalog, consumers } = this.#api.engine;
    return isNew && this.#options.mayRestart === true && !catalog.store.isShared && consumers.statuses.length === 0;
  }

  async #upload(dataset: Dataset | undefined, load: (engine: Engine) => Promise<void>): Promise<void> {
    while (this.#restarting) await this.#restarting;
    try {
      if (++this.#uploads === 1 && dataset) await this.#restartWith(dataset);
      await load(this.#api.engine);
    } finally {
      if (--this.#uploads === 0) await this.#restartWith(this.#options.engine.dataset());
    }
  }

  async #restartWith(dataset: Dataset): Promise<void> {
    const { engine } = this.#api;
    if (this.#ended.signal.aborted || !this.#takesDataset) return;
    if (!engine.loads.isIdle || engine.dataset().sdl === dataset.sdl) return;
    this.#ended.abort();
    this.#restarting = engine.restartWith(dataset).then((restarted) => {
      this.#api = this.#apiOf(restarted);
      this.#restarting = undefined;
      return this.#api;
    });
    await this.#restarting;
  }

  #apiOf(engine: Engine): Api {
    this.#ended = new AbortController();
    setMaxListeners(0, this.#ended.signal);
    if (this.#options.stopping?.aborted) this.#ended.abort();
    return this.#createApi(engine, this.#ended.signal);
  }
}
