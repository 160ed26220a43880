// A hook that subscribes to the series for the current view.
import { useEffect, useMemo, useState } from 'preact/hooks';
import { ApiError, type Client } from '../api/client.js';
import { block, type CountQuery, countField, countQuery } from '../api/count-query.js';
import type { Dataset } from '../api/datasets.js';
import { findExtent } from '../api/extent.js';
import { whereArgument } from '../api/filter-text.js';
import { type CountAnswer, readSeries, type Series, spanOf } from '../api/series.js';
import { watch } from '../api/watch.js';
import { type View, viewUrl } from '../view/view.js';
import { useIsVisible } from './use-browser.js';
import { useRequest } from './use-request.js';

export interface LiveSeries {
  readonly query?: CountQuery;
  /** Always of this view. While the status is not `live`, it may be out of date. */
  readonly series?: Series;
  readonly error?: Error;
  readonly status: 'loading' | 'live' | 'reconnecting' | 'failed';
  readonly isDatasetEmpty: boolean;
}

interface Latest {
  /** Identifies the view that was answered. */
  readonly viewKey?: string;
  readonly subscription?: string;
  readonly series?: Series;
  readonly error?: ApiError;
  readonly isLost?: boolean;
}

export function useSeries(client: Client, dataset: Dataset, view: View): LiveSeries {
  const [received, setLatest] = useState<Latest>({});
  const viewKey = viewUrl({ ...view, dataset: dataset.name, tab: '' });
  const latest: Latest = received.viewKey === viewKey ? received : { isLost: received.isLost };
  const filterKey = JSON.stringify([dataset.name, view.conditions]);
  // New events can widen an open range until its granularity is too fine, so refetch the extent when results change.
  const extentKey = JSON.stringify([filterKey, latest.series && spanOf(latest.series), latest.error?.code]);
  const extent = useRequest(extentKey, async (signal) => ({
    filterKey,
    span: await findExtent(client, dataset, whereArgument(dataset, view.conditions), signal),
  }));
  const span = extent.value?.filterKey === filterKey ? extent.value.span : undefined;
  const built = useMemo(() => {
    try {
      return { query: span === undefined ? undefined : countQuery(dataset, view, span) };
    } catch (error) {
      return { error: error as Error };
    }
  }, [dataset, view, span]);
  const { query } = built;
  const subscription = query && block('subscription', [countField(`answer: ${dataset.watchCount}`, query)]);

  // Browsers allow only six connections per server, so hidden tabs close their subscription.
  const isVisible = useIsVisible();
  useEffect(() => {
    if (!query || !subscription || !isVisible) return;
    const control = new AbortController();
    const onAnswer = (data: { answer: CountAnswer } | ApiError): void =>
      setLatest(
        data instanceof ApiError
          ? { viewKey, subscription, error: data }
          : { viewKey, subscription, series: readSeries(query, data.answer) },
      );
    const onLost = (): void => setLatest((before) => ({ ...before, isLost: true }));
    void watch(client, subscription, { onAnswer, onLost }, control.signal);
    return () => control.abort();
  }, [viewKey, subscription, isVisible]);

  const isCurrent = subscription !== undefined && latest.subscription === subscription;
  // Hide the error while the extent reloads, since a new extent may resolve it.
  const answerError = isCurrent && !extent.isLoading ? latest.error : undefined;
  const error = built.error ?? (query ? answerError : extent.error);
  const connected = isCurrent && !latest.error ? 'live' : 'loading';
  const status = error ? 'failed' : latest.isLost ? 'reconnecting' : connected;
  return { query, series: latest.series, error, status, isDatasetEmpty: span === null && view.conditions.length === 0 };
}
