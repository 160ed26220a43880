// The Series tab: the chart and the table of buckets.
import type { Series } from '../api/series.js';
import type { LiveSeries } from '../hooks/use-series.js';
import { Notice } from '../parts/notice.js';
import { type Column, PagedTable } from '../parts/paged-table.js';
import { countOf, formatAmount } from '../view/format.js';
import { formatBucket, formatTime } from '../view/time.js';
import type { ChangeView } from '../view/view.js';
import { Chart } from './chart.js';
import { download } from './download.js';

const STATUS_TEXT = { loading: 'Loading…', live: 'Live', reconnecting: 'Reconnecting…', failed: 'Stopped' };

function columnsOf({ query: { granularity, zone }, buckets, all, groups }: Series): Column[] {
  const start = (row: number) => (
    <>
      {formatBucket(buckets[row].fromMs, granularity, zone)}
      {buckets[row].isPartial && <span class="muted"> (partial)</span>}
    </>
  );
  return [
    { label: `Start (${zone})`, cell: start },
    ...[all, ...groups].map(({ label, amounts }) => ({
      label,
      isNumeric: true,
      cell: (row: number) => formatAmount(amounts[row]),
    })),
  ];
}

function summaryOf({ query: { figure, granularity, group }, events, groups, otherEvents }: Series): string {
  return [
    figure.field && countOf(events, 'event'),
    `by ${granularity.toLowerCase()}${group && ` and ${group}`}`,
    otherEvents > 0 && `top ${groups.length}, with ${countOf(otherEvents, 'event')} in other groups`,
  ]
    .filter(Boolean)
    .join(' · ');
}

export function SeriesView({
  live: { series, status, isDatasetEmpty },
  change,
}: {
  live: LiveSeries;
  change: ChangeView;
}) {
  if (!series || (series.events === 0 && status !== 'live')) return <Notice title={STATUS_TEXT[status]} />;
  if (series.events === 0 && isDatasetEmpty) {
    return (
      <Notice title="No events yet">
        Add some with <code>tallyql load FILE --url {new URL('.', location.href).href}</code> or the <code>ingest</code>{' '}
        mutation, and they will appear here.
      </Notice>
    );
  }
  // A gauge keeps its level through a range that has no events.
  const hasLevel = ['latest', 'integral'].includes(series.query.figure.kind) && series.buckets.length > 0;
  if (series.events === 0 && !hasLevel)
    return <Notice title="No events match">Remove a filter, or widen the range.</Notice>;
  const { figure, zone } = series.query;
  return (
    <>
      <section class="card" aria-label="Chart" aria-busy={status !== 'live'}>
        <div class="heading">
          <h2>
            {figure.label} <strong>{formatAmount(series.all.overall)}</strong>
          </h2>
          <span class="muted summary">{summaryOf(series)}</span>
          <span class={`status ${status}`} role="status">
            {STATUS_TEXT[status]}
          </span>
        </div>
        <Chart
          series={series}
          onZoom={({ fromMs, toMs }) => change({ from: formatTime(fromMs, zone), to: formatTime(toMs, zone) })}
        />
      </section>
      <PagedTable
        key={series.query.arguments.join()}
        title="Buckets"
        columns={columnsOf(series)}
        rows={series.buckets.length}
        onDownload={() => download(series)}
      />
    </>
  );
}
