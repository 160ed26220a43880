// A hook that keeps the Segments tab's data up to date.
import { useEffect, useState } from 'preact/hooks';
import { type Load, POLL_MS } from '../api/activity.js';
import type { Client } from '../api/client.js';
import type { CountQuery } from '../api/count-query.js';
import type { Dataset } from '../api/datasets.js';
import { fetchProgress, fetchStorage, type Storage, storageQuery } from '../api/storage.js';
import { useIsVisible } from './use-browser.js';
import { type Outcome, useRequest } from './use-request.js';

/** Polls the loads and the version, which are cheap. The segment list may be long, so it is not polled. */
export function useStorage(
  client: Client,
  dataset: Dataset,
  query: CountQuery,
): Outcome<Storage> & { loads: readonly Load[] } {
  const progress = useRequest(
    useIsVisible() ? '' : undefined,
    (signal) => fetchProgress(client, dataset, signal),
    POLL_MS,
  );
  const [version, setVersion] = useState<string>();
  const text = storageQuery(dataset, query);
  const storage = useRequest(version && `${version} ${text}`, async (signal) => ({
    text,
    ...(await fetchStorage(client, dataset, query, signal)),
  }));
  // Wait for a running fetch before moving to a new version, or steady writes would abort every slow fetch.
  useEffect(() => {
    if (!storage.isLoading) setVersion(progress.value?.version);
  }, [progress.value]);
  const value = storage.value?.text === text ? storage.value : undefined;
  return { ...storage, value, error: storage.error ?? progress.error, loads: progress.value?.loads ?? [] };
}
