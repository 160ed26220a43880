// A hook that follows the series of the current view, and today's beside it if the view is of a snapshot.
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Client } from '../api/client.js';
import { compare } from '../api/comparison.js';
import { type CountQuery, countQuery } from '../api/count-query.js';
import type { Dataset } from '../api/datasets.js';
import { findExtent, unionOf } from '../api/extent.js';
import { filterArguments } from '../api/selection.js';
import { type Series, spanOf } from '../api/series.js';
import { type View, viewUrl } from '../view/view.js';
import { useRequest } from './use-request.js';
import { useWatch } from './use-watch.js';

export interface LiveSeries {
  readonly query?: CountQuery;
  /** The query that a snapshot's is compared with. */
  readonly queryOfNow?: CountQuery;
  /** Always of this view. While the status is not `live`, it may be out of date. */
  readonly series?: Series;
  readonly error?: Error;
  readonly status: 'loading' | 'live' | 'reconnecting' | 'failed';
  readonly isDatasetEmpty: boolean;
}

/** Does nothing on the Events tab, which has no series. */
export function useSeries(client: Client, dataset: Dataset, view: View): LiveSeries {
  const isWanted = view.tab !== 'events';
  const views = view.snapshot ? [view, { ...view, snapshot: '', group: '' }] : [view];
  const viewKey = viewUrl({ ...view, dataset: dataset.name, tab: '' });
  const filterKey = JSON.stringify([dataset.name, view.conditions, view.snapshot]);
  const [outcomeKey, setOutcomeKey] = useState('');
  const extent = useRequest(isWanted ? filterKey + outcomeKey : undefined, async (signal) => {
    const spans = views.map((each) => findExtent(client, dataset, filterArguments(dataset, each), signal));
    return { filterKey, span: unionOf(await Promise.all(spans)) };
  });
  const span = isWanted && extent.value?.filterKey === filterKey ? extent.value.span : undefined;
  const built = useMemo(() => {
    try {
      return { queries: span === undefined ? [] : views.map((each) => countQuery(dataset, each, span)) };
    } catch (error) {
      return { queries: [], error: error as Error };
    }
  }, [dataset, view, span]);
  const [query, queryOfNow] = [built.queries.at(0), built.queries.at(1)];
  const chosen = useWatch(client, dataset, query, viewKey);
  const today = useWatch(client, dataset, queryOfNow, viewKey);
  const watched = view.snapshot ? [chosen, today] : [chosen];

  // New events can widen an open range until its granularity is too fine, so refetch the extent when results change.
  const outcomes = JSON.stringify(watched.map(({ series, error }) => [series && spanOf(series), error?.code]));
  useEffect(() => setOutcomeKey(outcomes), [outcomes]);

  const series = useMemo(() => {
    if (!view.snapshot) return chosen.series;
    if (!chosen.series || chosen.series.query.granularity !== today.series?.query.granularity) return undefined;
    return compare(chosen.series, view.snapshot, today.series);
  }, [view.snapshot, chosen.series, today.series]);

  // Hide the error while the extent reloads, since a new extent may resolve it.
  const isSettled = outcomeKey === outcomes && !extent.isLoading;
  const answerError = isSettled ? watched.find(({ error }) => error)?.error : undefined;
  const error = isWanted ? (built.error ?? (query ? answerError : extent.error)) : undefined;
  const connected = watched.every(({ isCurrent }) => isCurrent) ? 'live' : 'loading';
  const status = error ? 'failed' : watched.some(({ isLost }) => isLost) ? 'reconnecting' : connected;
  return { query, queryOfNow, series, error, status, isDatasetEmpty: span === null && view.conditions.length === 0 };
}
