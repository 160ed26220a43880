// The table of segments on the Segments tab.
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Bound, Segment } from '../api/storage.js';
import { type Column, PagedTable } from '../parts/table.js';
import { formatAmount, formatBytes } from '../view/format.js';
import { formatTime } from '../view/time.js';
import { formatBound } from './lanes.js';

function bound(values: Bound | null) {
  if (values === null) return <span class="muted">none</span>;
  const text = formatBound(values);
  return (
    <span class="key" title={text}>
      {text}
    </span>
  );
}

/** Segments that the query read are listed first. */
export function SegmentTable({ segments, zone }: { segments: readonly Segment[]; zone: string }) {
  const sorted = useMemo(() => segments.toSorted((a, b) => Number(b.isRead) - Number(a.isRead)), [segments]);
  const column = (label: string, text: (segment: Segment) => ComponentChildren, isNumeric = false): Column => ({
    label,
    isNumeric,
    cell: (row) => text(sorted[row]),
  });
  const columns = [
    column('Query', ({ isRead }) => (isRead ? 'Read' : 'Skipped')),
    column('From', ({ fromMs }) => formatTime(fromMs, zone)),
    column('Before', ({ toMs }) => formatTime(toMs, zone)),
    column('Lower bound', ({ lower }) => bound(lower)),
    column('Upper bound', ({ upper }) => bound(upper)),
    column('Rows', ({ rows }) => formatAmount(rows), true),
    column('Events', ({ events }) => formatAmount(events), true),
    column('Size', ({ bytes }) => formatBytes(bytes), true),
  ];
  return <PagedTable title="Segments" columns={columns} rows={sorted.length} />;
}
