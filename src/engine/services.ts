// Starts and stops what every part of the write path shares.
import { setMaxListeners } from 'node:events';
import { rm } from 'node:fs/promises';
import { BlockCache } from '../catalog/blocks/block-cache.js';
import type { Catalog } from '../catalog/catalog.js';
import { Sweeper } from '../catalog/gc/sweeper.js';
import { WorkerPool } from '../ingest/build/worker-pool.js';
import { FlushScheduler } from '../ingest/live/flush-scheduler.js';
import type { IngestServices } from '../ingest/services.js';
import { stopping } from '../util/errors.js';
import type { Settings } from './settings.js';

export interface ServiceOptions extends Pick<IngestServices, 'scratchRoot' | 'onFailure' | 'onExpiry' | 'isPreview'> {
  readonly settings: Settings;
}

export interface RunningServices {
  readonly services: IngestServices;
  /** Aborts `services.closing`, awaits `drain`, and then closes the catalog and the workers, but not the store. */
  stop(drain: () => Promise<void>): Promise<void>;
}

export function startServices(catalog: Catalog, { settings, ...options }: ServiceOptions): RunningServices {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const onFailure = (error: unknown): void => {
    if (error !== closing.signal.reason) options.onFailure(error);
  };
  const base = { ...settings, ...options, catalog, closing: closing.signal, onFailure };
  const services: IngestServices = {
    ...base,
    cache: new BlockCache(catalog.store, settings.cacheBytes),
    sweeper: new Sweeper(catalog),
    pool: new WorkerPool(settings.workers),
    flushes: new FlushScheduler(base, settings.flushRows),
  };
  catalog.on('failure', onFailure);
  const stop = async (drain: () => Promise<void>): Promise<void> => {
    closing.abort(stopping());
    await drain();
    await services.sweeper.idle();
    await catalog.close();
    await services.pool.close();
    await rm(services.scratchRoot, { recursive: true, force: true });
  };
  return { services, stop };
}
