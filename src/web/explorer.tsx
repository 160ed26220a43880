// The layout of the tabs that are about one dataset: the controls, the selected tab and the query text.
import type { Client } from './api/client.js';
import { countField } from './api/count-query.js';
import type { Dataset } from './api/datasets.js';
import { block } from './api/selection.js';
import { storageQuery } from './api/storage.js';
import { Filters } from './controls/filters.js';
import { Settings } from './controls/settings.js';
import { EventsView } from './events/events-view.js';
import { useRecheck } from './hooks/use-recheck.js';
import { type LiveSeries, useSeries } from './hooks/use-series.js';
import { ErrorNotice, Notice, remedyFor } from './parts/notice.js';
import { QueryCard } from './parts/query-card.js';
import type { ViewProps } from './parts/view-link.js';
import { SegmentsView } from './segments/segments-view.js';
import { SeriesView } from './series/series-view.js';
import { viewUrl } from './view/view.js';

interface Props extends ViewProps {
  readonly client: Client;
  readonly datasets: readonly Dataset[];
  readonly dataset: Dataset;
  /** Reads the datasets' definitions again. */
  readonly recheck: () => void;
}

/** The Series and Segments tabs, which show the answer to one count query, and how it was found. */
function CountTabs({ client, dataset, view, change, live }: Props & { live: LiveSeries }) {
  const { query, queryOfNow, error } = live;
  const isSegments = view.tab === 'segments';
  const now = queryOfNow ? [countField(`now: ${dataset.getCount}`, queryOfNow)] : [];
  const text =
    query &&
    (isSegments ? storageQuery(dataset, query) : block('query', [countField(dataset.getCount, query), ...now]));
  return (
    <>
      {error && <ErrorNotice error={error} remedy={remedyFor(error, { view, change })} />}
      {!error && !query && <Notice title="Loading…" />}
      {!error && query && isSegments && (
        <SegmentsView key={dataset.name} client={client} dataset={dataset} query={query} />
      )}
      {!error && query && !isSegments && (
        <SeriesView hasToken={client.hasToken} dataset={dataset} live={live} view={view} change={change} />
      )}
      {text && <QueryCard text={text} />}
    </>
  );
}

export function Explorer(props: Props) {
  const { client, dataset, view, change, recheck } = props;
  const live = useSeries(client, dataset, view);
  useRecheck(live.status === 'reconnecting' || live.status === 'failed' ? live.status : undefined, recheck);
  return (
    <>
      <section class="card controls" aria-label="Controls">
        <Settings {...props} live={live} />
        {dataset.dimensions.length > 0 && (
          <Filters key={dataset.name} client={client} dataset={dataset} conditions={view.conditions} change={change} />
        )}
      </section>
      {view.tab === 'events' ? <EventsView key={viewUrl(view)} {...props} /> : <CountTabs {...props} live={live} />}
    </>
  );
}
