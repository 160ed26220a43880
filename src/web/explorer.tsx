// The explorer's main layout: the controls, the selected tab and the query text.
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

interface Props {
  readonly client: Client;
  readonly datasets: readonly Dataset[];
  readonly dataset: Dataset;
  readonly view: View;
  readonly change: ChangeView;
}

export function Explorer({ client, datasets, dataset, view, change }: Props) {
  const live = useSeries(client, dataset, view);
  const { query, error } = live;
  const reset = (): void => change({ ...DEFAULT_VIEW, dataset: view.dataset, tab: view.tab });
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
      {error && <ErrorNotice error={error} onReset={reset} />}
      {!error && !query && <Notice title="Loading…" />}
      {!error && query && isSegments && (
        <SegmentsView key={dataset.name} client={client} dataset={dataset} query={query} />
      )}
      {!error && query && !isSegments && <SeriesView live={live} change={change} />}
      {text && <QueryCard text={text} />}
    </>
  );
}
