// The explorer's main layout: the controls, the selected tab and the query text.
import { useEffect } from 'preact/hooks';
import type { Client } from './api/client.js';
import { block, countField } from './api/count-query.js';
import type { Dataset } from './api/datasets.js';
import { storageQuery } from './api/storage.js';
import { Filters } from './controls/filters.js';
import { Settings } from './controls/settings.js';
import { useSeries } from './hooks/use-series.js';
import { ErrorNotice, Notice } from './parts/notice.js';
import { QueryCard } from './parts/query-card.js';
import { SegmentsView } from './segments/segments-view.js';
import { SeriesView } from './series/series-view.js';
import { type ChangeView, DEFAULT_VIEW, type View } from './view/view.js';
import { ViewError } from './view/view-error.js';

interface Props {
  readonly client: Client;
  readonly datasets: readonly Dataset[];
  readonly dataset: Dataset;
  readonly view: View;
  readonly change: ChangeView;
  /** Called when the server may have restarted with other definitions. */
  readonly onDoubt: () => void;
}

export function Explorer({ client, datasets, dataset, view, change, onDoubt }: Props) {
  const live = useSeries(client, dataset, view);
  const { query, error } = live;
  const trouble = live.status === 'reconnecting' || live.status === 'failed' ? live.status : undefined;
  useEffect(() => {
    if (!trouble) return;
    onDoubt();
    return onDoubt;
  }, [trouble]);
  const remedy =
    error instanceof ViewError
      ? { label: `Clear ${error.label}`, apply: () => change(error.cleared) }
      : { label: 'Reset the view', apply: () => change({ ...DEFAULT_VIEW, dataset: dataset.name, tab: view.tab }) };
  const isSegments = view.tab === 'segments';
  const text =
    query && (isSegments ? storageQuery(dataset, query) : block('query', [countField(dataset.getCount, query)]));
  return (
    <>
      <section class="card controls" aria-label="Controls">
        <Settings datasets={datasets} dataset={dataset} view={view} live={live} change={change} />
        {dataset.dimensions.length > 0 && (
          <Filters key={dataset.name} client={client} dataset={dataset} conditions={view.conditions} change={change} />
        )}
      </section>
      {error && <ErrorNotice error={error} remedy={remedy} />}
      {!error && !query && <Notice title="Loading…" />}
      {!error && query && isSegments && (
        <SegmentsView key={dataset.name} client={client} dataset={dataset} query={query} />
      )}
      {!error && query && !isSegments && <SeriesView live={live} change={change} />}
      {text && <QueryCard text={text} />}
    </>
  );
}
