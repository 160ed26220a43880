// The Series tab: the chart and the table of buckets.
import type { Dataset } from '../api/datasets.js';
import type { Series } from '../api/series.js';
import type { LiveSeries } from '../hooks/use-series.js';
import { Notice } from '../parts/notice.js';
import type { ViewProps } from '../parts/view-link.js';
import { isOfGauge } from '../view/figure.js';
import { countOf, formatAmount, formatDifference, joinFacts } from '../view/format.js';
import { rangeOf } from '../view/time.js';
import { BucketTable } from './bucket-table.js';
import { Chart } from './chart.js';

const STATUS_TEXT = { loading: 'Loading…', live: 'Live', reconnecting: 'Reconnecting…', failed: 'Stopped' };

interface Props extends ViewProps {
  readonly hasToken: boolean;
  readonly dataset: Dataset;
  readonly live: LiveSeries;
}

function summaryOf({ query: { figure, granularity, group }, events, groups, otherEvents, comparison }: Series): string {
  return joinFacts([
    figure.field && `${countOf(events, 'event')}${comparison ? ` then, ${formatAmount(comparison.events)} now` : ''}`,
    `by ${granularity.toLowerCase()}${group && ` and ${group}`}`,
    otherEvents > 0 && `top ${groups.length}, with ${countOf(otherEvents, 'event')} in other groups`,
  ]);
}

function EmptyDataset({ hasToken, dataset: { name, isFirst, pin } }: Props) {
  if (pin) return <Notice title="No events yet">Those of {pin} will appear here.</Notice>;
  const url = new URL('.', location.href).href;
  const flags = `--url ${url}${isFirst ? '' : ` --dataset ${name}`}${hasToken ? ' --token ADMIN_TOKEN' : ''}`;
  return (
    <Notice title="No events yet">
      Add some with <code>npx tallyql load FILE {flags}</code> or by mutation, and they will appear here.
    </Notice>
  );
}

export function SeriesView(props: Props) {
  const { dataset, view, change } = props;
  const { series, status, isDatasetEmpty } = props.live;
  if (!series) return <Notice title={STATUS_TEXT[status]} />;
  const { query, comparison } = series;
  const hasLevel = isOfGauge(query.figure) && (series.all.overall ?? comparison?.now.overall ?? null) !== null;
  if (series.events === 0 && !comparison?.events) {
    if (status !== 'live') return <Notice title={STATUS_TEXT[status]} />;
    if (isDatasetEmpty) return <EmptyDataset {...props} />;
    if (!hasLevel) return <Notice title="No events match">Remove a filter, or widen the range.</Notice>;
  }
  const hasEvents = dataset.eventFields.length > 0;
  const hasBuckets = series.buckets.length > 0;
  return (
    <>
      <section class="card" aria-label="Chart" aria-busy={status !== 'live'}>
        <div class="heading">
          <h2>
            {query.figure.label} <strong>{formatAmount(series.all.overall)}</strong>
            {comparison && (
              <>
                {' '}
                as of {view.snapshot}, now <strong>{formatAmount(comparison.now.overall)}</strong> (
                {formatDifference(comparison.difference.overall)})
              </>
            )}
          </h2>
          <span class="muted summary">{summaryOf(series)}</span>
          <span class={`status ${status}`} role="status">
            {STATUS_TEXT[status]}
          </span>
        </div>
        {!hasBuckets && <p class="muted">The level was set before this range. Give Before to chart it.</p>}
        {hasBuckets && (
          <Chart
            series={series}
            onZoom={(span) => change(rangeOf(span, query.zone))}
            onOpen={hasEvents ? (span) => change({ tab: 'events', ...rangeOf(span, query.zone) }) : undefined}
          />
        )}
      </section>
      {hasBuckets && (
        <BucketTable key={query.arguments.join()} series={series} hasEvents={hasEvents} view={view} change={change} />
      )}
    </>
  );
}
