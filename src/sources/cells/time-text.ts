// Parses common time formats that need no `@source(format:)`, by converting them to ISO 8601.
import { LRUCache } from 'lru-cache';
import { formatTime, timeFromIso } from '../../model/time/time.js';
import type { Zone } from '../../model/time/zone.js';
import { badInput, quote } from '../../util/errors.js';
import { parsePattern } from './date-pattern.js';

export type DateOrder = 'day first' | 'month first';

const TEXT_LENGTH_MAX = 80;
const CLOCK =
  /(?:,? (?:at )?|[T:_])(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?(?: ?([AP])\.?M\.?)?(?: ?(Z|UTC?|GMT)?([+-]\d\d(?::?\d\d)?)?(?: UTC)?)( \d{4})?$/i;
const YEAR_FIRST = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})$/;
const DAY_AND_MONTH_FIRST = /^\s*(\d\d?)([-/.]) ?(\d\d?)\2 ?\d{4}/;
const BASIC_ISO = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* /i;
const NAMED_MONTH_PATTERNS = ['d MMMM yyyy', 'MMMM d yyyy', 'yyyy MMMM d'];

const namedDates = new LRUCache<string, string>({ max: 20_000 });

/** Splits `2 May 2024 9:30 PM` into the date `2 May 2024` and the ISO 8601 clock `T21:30:00`. */
function splitClock(spaced: string): { date: string; clock: string } {
  const text = spaced.replace(/\s+/g, ' ');
  const match = CLOCK.exec(text);
  if (!match) return { date: text, clock: '' };
  const [, hours, minutes, seconds = '00', fraction = '', meridiem, utc, offset, year = ''] = match;
  if (meridiem && +hours > 12) return { date: text, clock: '' };
  const hour = meridiem ? (+hours % 12) + (meridiem.toUpperCase() === 'P' ? 12 : 0) : +hours;
  const clock = `T${twoDigits(hour)}:${minutes}:${seconds}${fraction}${offset ?? (utc ? 'Z' : '')}`;
  return { date: text.slice(0, match.index) + year, clock };
}

function twoDigits(value: string | number): string {
  return String(value).padStart(2, '0');
}

function namedMonthDate(date: string): string {
  const words = date
    .replace(/(?<=\d)(?:st|nd|rd|th)\b/i, '')
    .replace(/[-/., ]+/g, ' ')
    .replace(WEEKDAY, '')
    .replace(/\bsept\b/i, 'Sep');
  if (!/\b\d{4}\b/.test(words) || !/[a-z]{3}/i.test(words)) return '';
  const ms = NAMED_MONTH_PATTERNS.map((pattern) => parsePattern(words, pattern)).find(Number.isFinite);
  return ms === undefined ? '' : formatTime(ms).slice(0, 10);
}

function orderImpliedBy(first: number, second: number): DateOrder | undefined {
  if (first > 12 === second > 12) return undefined;
  return first > 12 ? 'day first' : 'month first';
}

/** The separator of a date that begins with its day and month. Undefined for any other cell. */
export function separatorOfDate(cell: unknown): string | undefined {
  return typeof cell === 'string' ? DAY_AND_MONTH_FIRST.exec(cell)?.[2] : undefined;
}

/** The order of day and month, judged by values above 12. Undefined if the cells show neither order, or both. */
export function detectDateOrder(cells: readonly unknown[]): DateOrder | undefined {
  const orders = new Set<DateOrder | undefined>();
  for (const cell of cells) {
    const match = typeof cell === 'string' && DAY_AND_MONTH_FIRST.exec(cell);
    if (match) orders.add(orderImpliedBy(+match[1], +match[3]));
  }
  orders.delete(undefined);
  return orders.size === 1 ? [...orders][0] : undefined;
}

/** A pattern for a date that begins with day and month, or undefined for other text. */
export function suggestFormat(text: string, order: DateOrder): string | undefined {
  const match = /^\d\d?([-/.])\d\d?\1(\d{4}|\d\d)(?:(,? )\d\d?:\d\d(:\d\d)?( [AP]M)?)?$/i.exec(text);
  if (!match) return undefined;
  const [, mark, year, gap, seconds, meridiem] = match;
  const date = [...(order === 'day first' ? ['dd', 'MM'] : ['MM', 'dd']), 'y'.repeat(year.length)].join(mark);
  return gap ? `${date}${gap}${meridiem ? 'hh' : 'HH'}:mm${seconds ? ':ss' : ''}${meridiem ? ' a' : ''}` : date;
}

function ambiguousDate(text: string, reason: string): Error {
  const dayFirst = suggestFormat(text, 'day first') ?? 'dd/MM/yyyy';
  const monthFirst = suggestFormat(text, 'month first') ?? 'MM/dd/yyyy';
  return badInput(
    `${quote(text)} is ambiguous: ${reason}. Decide with @source(format: "${dayFirst}") or "${monthFirst}".`,
  );
}

function isoDate(date: string, text: string, knownOrder: DateOrder | undefined): string {
  const yearFirst = YEAR_FIRST.exec(date);
  if (yearFirst) return `${yearFirst[1]}-${twoDigits(yearFirst[3])}-${twoDigits(yearFirst[4])}`;
  const yearLast = YEAR_LAST.exec(date);
  if (yearLast) {
    const [, first, , second, year] = yearLast;
    const order = knownOrder ?? orderImpliedBy(+first, +second);
    if (!order && +first !== +second && +first <= 12) throw ambiguousDate(text, 'day and month could be swapped');
    const [day, month] = order === 'day first' ? [first, second] : [second, first];
    return `${year}-${twoDigits(month)}-${twoDigits(day)}`;
  }
  if (/^\d\d?([-/.])\d\d?\1\d\d$/.test(date)) throw ambiguousDate(text, 'the year has two digits');
  if (!namedDates.has(date)) namedDates.set(date, namedMonthDate(date));
  return namedDates.get(date) as string;
}

/** Parses text that `timeFromIso` does not accept into milliseconds. Undefined if its format is unknown. */
export function timeFromText(text: string, zone: Zone | undefined, order: DateOrder | undefined): number | undefined {
  if (text.length > TEXT_LENGTH_MAX) return undefined;
  if (BASIC_ISO.test(text)) return timeFromIso(text.replace(BASIC_ISO, '$1-$2-$3T$4:$5:$6'), zone);
  const { date, clock } = splitClock(text);
  const iso = isoDate(date, text, order) + clock;
  try {
    return timeFromIso(iso, zone);
  } catch {
    const reading = order ? ` when read ${order}, like the first rows` : '';
    throw badInput(`${quote(text)} is not a real date and time${reading}. Correct it.`);
  }
}
