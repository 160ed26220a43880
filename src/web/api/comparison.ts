// Sets a snapshot's series beside today's.
import type { Figure } from '../view/figure.js';
import type { Amount } from '../view/format.js';
import type { Bucket, Line, Series } from './series.js';

/** Exact for integers and decimals. */
export function subtract(a: Amount, b: Amount): Amount {
  if (a === null || b === null) return null;
  if (![a, b].every((amount) => typeof amount === 'string' || Number.isSafeInteger(amount)))
    return Number(a) - Number(b);
  const parts = [a, b].map((amount) => String(amount).split('.'));
  const scale = Math.max(...parts.map(([, fraction = '']) => fraction.length));
  const [left, right] = parts.map(([whole, fraction = '']) => BigInt(whole + fraction.padEnd(scale, '0')));
  const digits = String(left < right ? right - left : left - right).padStart(scale + 1, '0');
  return `${left < right ? '-' : ''}${scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
}

/** A line's amount in a bucket before its first event, or after its last. */
function amountOutside({ kind, isCumulative }: Figure, { overall }: Line, isAfter: boolean): Amount {
  if (isAfter && (isCumulative || kind === 'latest')) return overall;
  // This gives a zero with a decimal's places.
  return ['total', 'sum', 'distinct'].includes(kind) ? subtract(overall, overall) : null;
}

/** An open range ends at the matching events, so each series may lack some of the other's buckets. */
function spreadOver(buckets: readonly Bucket[], series: Series): <Given extends Line>(line: Given) => Given {
  const rows = new Map(series.buckets.map(({ fromMs }, row) => [fromMs, row]));
  const firstMs = series.buckets[0]?.fromMs ?? -Infinity;
  return (line) => ({
    ...line,
    amounts: buckets.map(({ fromMs }) => {
      const row = rows.get(fromMs);
      return row === undefined ? amountOutside(series.query.figure, line, fromMs > firstMs) : line.amounts[row];
    }),
  });
}

/** Both series must have the same range and granularity. */
export function compare(snapshot: Series, name: string, today: Series): Series {
  const byStart = new Map<number, Bucket>();
  for (const bucket of [...snapshot.buckets, ...today.buckets]) {
    const isComplete = bucket.isComplete && byStart.get(bucket.fromMs)?.isComplete !== false;
    byStart.set(bucket.fromMs, { ...bucket, isComplete });
  }
  const buckets = [...byStart.values()].sort((a, b) => a.fromMs - b.fromMs);
  const spread = spreadOver(buckets, snapshot);
  const isGrouped = snapshot.query.group !== '';
  const all = { ...spread(snapshot.all), label: `${isGrouped ? 'All as' : 'As'} of ${name}` };
  const now = { ...spreadOver(buckets, today)(today.all), label: isGrouped ? 'All now' : 'Now' };
  const difference = {
    label: 'Difference',
    overall: subtract(now.overall, all.overall),
    amounts: now.amounts.map((amount, row) => subtract(amount, all.amounts[row])),
  };
  const groups = snapshot.groups.map((group) => ({ ...spread(group), label: `${group.label} as of ${name}` }));
  const comparison = { events: today.events, now, difference };
  return { ...snapshot, buckets, all, groups, comparison };
}
