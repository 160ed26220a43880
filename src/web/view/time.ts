// Parses and formats times in the chosen time zone, regardless of the browser's.
import { DateTime, IANAZone } from 'luxon';
import type { Granularity } from './granularity.js';

const BUCKET_FORMATS: Record<Granularity, string> = {
  MILLISECOND: 'yyyy-MM-dd HH:mm:ss.SSS',
  SECOND: 'yyyy-MM-dd HH:mm:ss',
  MINUTE: 'yyyy-MM-dd HH:mm',
  HOUR: 'yyyy-MM-dd HH:mm',
  DAY: 'yyyy-MM-dd',
  WEEK: 'yyyy-MM-dd',
  MONTH: 'yyyy-MM',
  QUARTER: "yyyy 'Q'q",
  YEAR: 'yyyy',
};

export function checkZone(zone: string): string {
  if (IANAZone.isValidZone(zone)) return zone;
  throw new Error(`"${zone}" is not a time zone. Type a city, and choose from the list.`);
}

export function parseTime(text: string, zone: string): number {
  const iso = text
    .trim()
    .replace(/(?:\s+|T)(\d\d?)(?=:|$)/, (_, hour) => `T${hour.padStart(2, '0')}`)
    .replace(/\s*(?:UTC|GMT)$/i, 'Z')
    .replace(/\s+(?=[Z+-])/, '');
  // A time of day alone would be read as today's, and mean something else tomorrow.
  const time = /^\d{4}/.test(iso) ? DateTime.fromISO(iso, { zone }) : undefined;
  if (time?.isValid) return time.toMillis();
  throw new Error(`"${text}" is not a time. Write it like 2024-05, 2024-05-31 or 2024-05-31 14:30.`);
}

/** Appends the UTC offset to a local time that occurs twice because the clocks went back. */
function format(time: DateTime, pattern: string): string {
  const isRepeated = pattern.includes('HH') && time.getPossibleOffsets().length > 1;
  return time.toFormat(isRepeated ? `${pattern}ZZ` : pattern, { locale: 'en' });
}

export function formatBucket(startMs: number, granularity: Granularity, zone: string): string {
  return format(DateTime.fromMillis(startMs, { zone }), BUCKET_FORMATS[granularity]);
}

/** The shortest text that `parseTime` reads back as the same instant. */
export function formatTime(ms: number, zone: string): string {
  const time = DateTime.fromMillis(ms, { zone });
  if (time.millisecond) return format(time, BUCKET_FORMATS.MILLISECOND);
  if (time.second) return format(time, BUCKET_FORMATS.SECOND);
  return format(time, +time.startOf('day') === ms ? BUCKET_FORMATS.DAY : BUCKET_FORMATS.MINUTE);
}

/** The view's `from` and `to` for a span. */
export function rangeOf(
  { fromMs, toMs }: { fromMs: number; toMs: number },
  zone: string,
): { from: string; to: string } {
  return { from: formatTime(fromMs, zone), to: formatTime(toMs, zone) };
}
