// Time units and ticks, and the parsing and formatting of timestamps and durations.
import { badInput, quote } from '../../util/errors.js';
import { formatUtcText, parseUtcText } from './utc-text.js';
import type { Zone } from './zone.js';

/** Units of fixed length, in milliseconds. A stored time is a tick: a whole number of these since 1970, in UTC. */
export const UNIT_MS = { MILLISECOND: 1, SECOND: 1000, MINUTE: 60_000, HOUR: 3_600_000, DAY: 86_400_000 } as const;

export type StorageGranularity = keyof typeof UNIT_MS;
export type TimeUnit = 'SECOND' | 'MILLISECOND';
export type TimeChunk = 'HOUR' | 'DAY' | 'MONTH' | 'YEAR' | 'ALL';

/** The ticks in [from, to). Either end may be infinite. */
export interface TickRange {
  readonly from: number;
  readonly to: number;
}

export const ALL_TIME: TickRange = { from: -Infinity, to: Infinity };

const FOUR_CENTURIES_MS = 146_097 * UNIT_MS.DAY;

/** The start of a day in UTC. Months count from 1, and months and days past their end carry over. */
export function civilMs(year: number, month: number, day: number): number {
  // Date.UTC reads years below 100 as 19xx. The calendar repeats every 400 years.
  return Date.UTC(year + 400, month - 1, day) - FOUR_CENTURIES_MS;
}

/** Whole months from January 1970 to the month that holds `ms`. */
export function monthOf(ms: number): number {
  const date = new Date(ms);
  return (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth();
}

export function monthStartMs(month: number): number {
  return civilMs(1970, month + 1, 1);
}

const FIRST_MS = civilMs(1, 1, 1);
const END_MS = civilMs(10_000, 1, 1);

export function isSupportedTime(ms: number): boolean {
  return ms >= FIRST_MS && ms < END_MS;
}

/** Milliseconds, floored, for a number of `unit` since 1970. */
export function timeFromNumber(amount: number, unit: TimeUnit): number {
  // 1.005 * 1000 falls just short of 1005, so round, and step back only if that overshot.
  const nearest = Math.round(amount * UNIT_MS[unit]);
  const ms = nearest / UNIT_MS[unit] > amount ? nearest - 1 : nearest;
  if (isSupportedTime(ms)) return ms + 0;
  const remedy =
    unit === 'SECOND' && isSupportedTime(amount)
      ? 'If it is in milliseconds, declare @dataset(timeUnit: MILLISECOND).'
      : `Give ${unit.toLowerCase()}s since 1970, or ISO 8601 text.`;
  throw badInput(`${amount} ${unit.toLowerCase()}s is outside the years 1 to 9999. ${remedy}`);
}

const ISO_TIME =
  /^(\d{4})-(\d\d)-(\d\d)(?:[Tt ](\d\d)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,3})\d*)?)?)? ?(?:([Zz])|([+-])(\d\d)(?::?(\d\d))?)?)?$/;

/**
 * Milliseconds, floored, for ISO 8601 text, or undefined for text of another shape. A time without an offset is in
 * `zone`, or else UTC. An impossible date is refused, where `Date` would roll it over.
 */
export function timeFromIso(text: string, zone?: Zone): number | undefined {
  const usualMs = parseUtcText(text);
  if (usualMs !== undefined) return usualMs;
  const match = ISO_TIME.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hour = 0, minute = 0, second = 0, fraction, utc, sign, offsetHour, offsetMinute = 0] =
    match;
  const dayMs = civilMs(+year, +month, +day);
  const isDate = +month >= 1 && +month <= 12 && +day >= 1 && (+day <= 28 || dayMs < civilMs(+year, +month + 1, 1));
  const clockMs = ((+hour * 60 + +minute) * 60 + +second) * 1000 + (fraction ? +fraction.padEnd(3, '0') : 0);
  const isClock = +minute < 60 && +second < 60 && clockMs <= UNIT_MS.DAY;
  if (!isDate || !isClock || +offsetHour > 23 || +offsetMinute > 59) {
    throw badInput(`${quote(text)} is not a real date and time. Correct it.`);
  }
  let ms = dayMs + clockMs;
  if (sign) ms -= (sign === '-' ? -1 : 1) * (+offsetHour * 60 + +offsetMinute) * UNIT_MS.MINUTE;
  else if (zone && !utc) ms = zone.instantOf(ms);
  if (!isSupportedTime(ms)) throw badInput(`${quote(text)} is outside the years 1 to 9999. Correct it.`);
  return ms;
}

/** Reads a `Timestamp` as the API takes it. */
export function parseTimestamp(input: unknown, unit: TimeUnit): number {
  if (typeof input === 'number') return timeFromNumber(input, unit);
  const ms = typeof input === 'string' ? timeFromIso(input) : undefined;
  if (ms !== undefined) return ms;
  throw badInput(
    `${quote(input)} is not a timestamp. Give ISO 8601 text such as "2024-05-01T12:00:00Z", ` +
      `or ${unit.toLowerCase()}s since 1970 as a number.`,
  );
}

/** Converts a command-line time to what `parseTimestamp` takes: numeric text becomes a number. */
export function timeFromArgument(text: string): string | number {
  return /^-?\d+(\.\d+)?$/.test(text.trim()) ? Number(text) : text.trim();
}

export function formatTime(ms: number): string {
  return Number.isInteger(ms) && isSupportedTime(ms) ? formatUtcText(ms) : new Date(ms).toISOString();
}

const DURATION = /^P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?$/;
const DURATION_PARTS_MS = [7 * UNIT_MS.DAY, UNIT_MS.DAY, UNIT_MS.HOUR, UNIT_MS.MINUTE, UNIT_MS.SECOND];
const DURATION_DAYS_MAX = 36_500;

/** Milliseconds for an ISO 8601 duration. Months and years have no fixed length, and are refused. */
export function parseDuration(text: string): number {
  const parts = DURATION.exec(text)?.slice(1) ?? [];
  const ms = parts.reduce((sum, part, index) => sum + Number(part ?? 0) * DURATION_PARTS_MS[index], 0);
  if (ms > 0 && ms <= DURATION_DAYS_MAX * UNIT_MS.DAY) return ms;
  throw badInput(
    `${quote(text)} is not a duration of up to 100 years in weeks, days, hours, minutes or seconds. ` +
      'Write it like "P32D" or "PT12H".',
  );
}
