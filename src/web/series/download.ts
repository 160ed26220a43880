// Saves the table of buckets as CSV.
import { DateTime } from 'luxon';
import { linesOf, type Series } from '../api/series.js';

/** A spreadsheet would run a label that begins like a formula. */
const quoted = (label: string): string => `"${label.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

export function download(series: Series): void {
  const { zone, figure } = series.query;
  const lines = linesOf(series);
  const rows = series.buckets.map(({ fromMs, isPartial, isComplete }, row) => [
    DateTime.fromMillis(fromMs, { zone }).toISO({ suppressMilliseconds: true }),
    isPartial,
    isComplete,
    ...lines.map(({ amounts }) => amounts[row]),
  ]);
  const text = [['start', 'partial', 'complete', ...lines.map(({ label }) => quoted(label))], ...rows].join('\r\n');
  // Without the byte order mark, Excel reads UTF-8 as another encoding.
  const href = URL.createObjectURL(new Blob([`\ufeff${text}\r\n`], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: `${figure.label}.csv` }).click();
  URL.revokeObjectURL(href);
}
