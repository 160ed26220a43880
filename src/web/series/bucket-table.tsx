// The table of buckets, whose cells link to their events.
import type { ComponentChildren } from 'preact';
import type { Span } from '../api/extent.js';
import { type Line, linesOf, type Series } from '../api/series.js';
import { type Column, PagedTable } from '../parts/table.js';
import { ViewLink, type ViewProps } from '../parts/view-link.js';
import { isOfGauge } from '../view/figure.js';
import { type Amount, formatAmount, formatDifference } from '../view/format.js';
import { formatBucket, rangeOf } from '../view/time.js';
import { type View, withinGroup } from '../view/view.js';
import { download } from './download.js';

interface Props extends ViewProps {
  readonly series: Series;
  readonly hasEvents: boolean;
}

function difference(amount: Amount) {
  return Number(amount) === 0 ? <span class="muted">{formatAmount(amount)}</span> : <b>{formatDifference(amount)}</b>;
}

export function BucketTable({ series, hasEvents, view, change }: Props) {
  const { buckets, groups, comparison } = series;
  const { figure, granularity, zone } = series.query;
  const linked = (text: ComponentChildren, span: Span, narrowed?: Partial<View>) =>
    hasEvents ? (
      <ViewLink
        view={view}
        change={change}
        to={{ tab: 'events', ...rangeOf(span, zone), ...narrowed }}
        title="Open its events"
      >
        {text}
      </ViewLink>
    ) : (
      text
    );
  const start = (row: number) => (
    <>
      {linked(formatBucket(buckets[row].fromMs, granularity, zone), buckets[row])}
      {buckets[row].isPartial && <span class="muted"> (partial)</span>}
      {!buckets[row].isComplete && <span class="muted"> (past retention)</span>}
    </>
  );
  const columnOf = (line: Line): Column => {
    const group = groups.find((each) => each === line);
    const narrowed = group
      ? { conditions: withinGroup(view, group.key) }
      : line === comparison?.now
        ? { snapshot: '' }
        : {};
    const cell = (row: number) => {
      const amount = line.amounts[row];
      if (line === comparison?.difference) return difference(amount);
      if (isOfGauge(figure)) return formatAmount(amount);
      // A running total is of every event since the range began.
      return linked(formatAmount(amount), buckets[row], {
        ...narrowed,
        ...(figure.isCumulative && { from: view.from }),
      });
    };
    return { label: line.label, isNumeric: true, cell };
  };
  const columns = [{ label: `Start (${zone})`, cell: start }, ...linesOf(series).map(columnOf)];
  return (
    <PagedTable title="Buckets" columns={columns} rows={buckets.length}>
      <button type="button" onClick={() => download(series)}>
        Download CSV
      </button>
    </PagedTable>
  );
}
