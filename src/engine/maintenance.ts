// The work that time makes due, rather than any write.
import { runHeartbeat } from '../catalog/coordination/heartbeat.js';
import { forgetExpired } from '../catalog/dedup/idempotency-records.js';
import type { DatasetWriter } from '../ingest/dataset-writer.js';
import type { IngestServices } from '../ingest/services.js';
import { UNIT_MS } from '../model/time/time.js';
import type { Settings } from './settings.js';

const TIDY_GAP_MS = 10 * UNIT_MS.MINUTE;
/** The longest that a subscription lags behind another server's write. */
const POLL_MS_MAX = 250;

/** Gives the function that stops it. */
export function startMaintenance(
  { catalog, sweeper, closing, onFailure }: IngestServices,
  { leaseMs, stalenessMs, compactsInBackground }: Settings,
  writers: readonly DatasetWriter[],
): () => Promise<void> {
  const { store } = catalog;
  let tidying = Promise.resolve();
  const tidy = (): void => {
    sweeper.start();
    if (compactsInBackground) for (const writer of writers) writer.startWhatIsDue();
    tidying = tidying.then(() => forgetExpired(store, closing)).catch(onFailure);
  };
  const timer = setInterval(tidy, TIDY_GAP_MS).unref();
  tidy();

  // The lease must outlive `closing`, for the writes that are still being finished.
  const stopped = new AbortController();
  const pollMs = Math.min(POLL_MS_MAX, stalenessMs / 2 || POLL_MS_MAX);
  const stepping = store.isShared && runHeartbeat(catalog, { leaseMs, pollMs }, stopped.signal, () => sweeper.start());
  return async () => {
    clearInterval(timer);
    stopped.abort();
    await Promise.all([tidying, stepping]);
  };
}
