// The package's only entry point.
import type { Store, StoreOptions } from './api.js';
import { EmbeddedStore } from './embedded-store.js';

export type { Bucket, CountArguments, Handler, HandlerOptions, Store, StoreOptions } from './api.js';
export { TallyqlError } from './api.js';

/** Opens a store in this process, creating it if needed. Close it when done. */
export function openStore(options: StoreOptions): Promise<Store> {
  return EmbeddedStore.open(options);
}
