// A hook that subscribes to one count query.
import { useEffect, useState } from 'preact/hooks';
import { ApiError, type Client } from '../api/client.js';
import { type CountQuery, countField } from '../api/count-query.js';
import type { Dataset } from '../api/datasets.js';
import { block } from '../api/selection.js';
import { type CountAnswer, readSeries, type Series } from '../api/series.js';
import { watch } from '../api/watch.js';
import { useIsVisible } from './use-browser.js';

interface Answer {
  readonly viewKey: string;
  readonly subscription: string;
  readonly series?: Series;
  readonly error?: ApiError;
}

export interface Watched {
  /** Always of this view, but perhaps of an earlier query, since an automatic granularity changes with the data. */
  readonly series?: Series;
  readonly error?: ApiError;
  /** Whether the series is the answer to this very query. */
  readonly isCurrent: boolean;
  readonly isLost: boolean;
}

/** `viewKey` identifies the view that the query is for. */
export function useWatch(client: Client, dataset: Dataset, query: CountQuery | undefined, viewKey: string): Watched {
  const [{ answer, isLost }, setState] = useState<{ answer?: Answer; isLost: boolean }>({ isLost: false });
  const subscription = query && block('subscription', [countField(`answer: ${dataset.watchCount}`, query)]);
  // Browsers allow only six connections per server, so hidden tabs close their subscriptions.
  const isVisible = useIsVisible();
  useEffect(() => {
    if (!query || !subscription || !isVisible) return;
    const control = new AbortController();
    const onAnswer = (data: { answer: CountAnswer } | ApiError): void => {
      const outcome = data instanceof ApiError ? { error: data } : { series: readSeries(query, data.answer) };
      setState({ answer: { viewKey, subscription, ...outcome }, isLost: false });
    };
    const onLost = (): void => setState((before) => ({ ...before, isLost: true }));
    void watch(client, subscription, { onAnswer, onLost }, control.signal);
    return () => {
      control.abort();
      // The answer is no longer kept up to date, so it must not count as current if the same query returns.
      setState((before) => ({ ...before, answer: before.answer && { ...before.answer, subscription: '' } }));
    };
  }, [viewKey, subscription, isVisible]);

  const own = answer?.viewKey === viewKey ? answer : undefined;
  const current = subscription !== undefined && own?.subscription === subscription ? own : undefined;
  return { series: own?.series, error: current?.error, isCurrent: current?.series !== undefined, isLost };
}
