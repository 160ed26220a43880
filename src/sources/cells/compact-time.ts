// Detects calendar times written as digits alone, such as 2024050108, which could be mistaken for epoch times.
import { ExactNumber } from './cells.js';

const LONGEST_FORMAT = 'yyyyMMddHHmmssSSS';
const FRACTION_FORMAT = 'yyyyMMddHHmmss.SSS';
const COMPACT_FORMAT = /^yyyyMM(?:dd(?:HH(?:mm(?:ss(?:\.?SSS)?)?)?)?)?$/;
/** Also matches hour 24 and second 60, so that such values are refused instead of being read as epoch times. */
const CALENDAR_DIGITS =
  /^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:(?:0[1-9]|[12]\d|3[01])(?:(?:[01]\d|2[0-4])(?:[0-5]\d(?:(?:[0-5]\d|60)(?:\d{3})?)?)?)?)?$/;
const GROUPED = /^\d{1,3}([,. '])\d{3}(?:\1\d{3})+$/;
/** Ambiguous digits: 1901010100 is an hour in 1901 or an epoch second in 2030; 200105 is May 2001 or 2020-01-05. */
const AMBIGUOUS_DIGITS = /^19[0-6]\d{7}$|^\d\d(?:0[1-9]|1[0-2])\d\d$/;
/** The share of numbers that must look like calendar times. Up to a quarter of epoch seconds can do so by chance. */
const CALENDAR_SHARE_MIN = 0.5;
const CLEAR_SHARE_MIN = 0.9;

interface Digits {
  readonly whole: string;
  /** Has no trailing zeros, since a float column writes 20240501 as 20240501.0. */
  readonly fraction: string;
}

export interface CompactTimes {
  /** The pattern that fits the most cells. */
  readonly format: string;
  readonly example: string;
  /** False if many numbers do not fit the pattern, or if another interpretation is as likely. */
  readonly isClear: boolean;
}

function digitsOf(cell: unknown): Digits | undefined {
  const text = String(cell instanceof ExactNumber ? cell.text : cell).trim();
  const match = /^(\d+)(?:[.,](\d+))?$/.exec(GROUPED.test(text) ? text.replace(/\D/g, '') : text);
  return match ? { whole: match[1], fraction: match[2]?.replace(/0+$/, '') ?? '' } : undefined;
}

function ofCommonestLength(numbers: readonly Digits[]): Digits[] {
  const lengths = [...new Set(numbers.map(({ whole }) => whole.length))];
  const groups = lengths.map((length) => numbers.filter(({ whole }) => whole.length === length));
  return groups.sort((a, b) => b.length - a.length)[0];
}

/** The cells' compact format, or undefined unless at least half of their numbers look like calendar times. */
export function compactTimesIn(cells: readonly unknown[]): CompactTimes | undefined {
  // Zero often stands for a missing time.
  const numbers = cells.flatMap((cell) => digitsOf(cell) ?? []).filter(({ whole }) => Number(whole) > 0);
  const calendar = numbers.filter(({ whole }) => CALENDAR_DIGITS.test(whole));
  if (calendar.length === 0 || calendar.length < numbers.length * CALENDAR_SHARE_MIN) return undefined;
  const fitting = ofCommonestLength(calendar);
  const example = fitting[0].whole;
  const hasFraction = fitting.some(({ fraction }) => fraction !== '');
  const format = LONGEST_FORMAT.slice(0, example.length);
  const takesFraction = hasFraction && format.endsWith('ss');
  const isClear =
    fitting.length >= numbers.length * CLEAR_SHARE_MIN &&
    hasFraction === takesFraction &&
    !fitting.every(({ whole }) => AMBIGUOUS_DIGITS.test(whole));
  return { format: takesFraction ? FRACTION_FORMAT : format, example, isClear };
}

export function isCompactFormat(format: string): boolean {
  return COMPACT_FORMAT.test(format);
}

/**
 * Normalizes text to the digits of a compact format, or returns undefined if it has too many or too few. date-fns alone
 * would accept 2024111 as a day, and read the fraction .5 as 5 milliseconds.
 */
export function fitCompactFormat(text: string, format: string): string | undefined {
  const digits = digitsOf(text);
  if (digits?.whole.length !== format.split('.')[0].length) return undefined;
  if (format === FRACTION_FORMAT) return `${digits.whole}.${digits.fraction.padEnd(3, '0').slice(0, 3)}`;
  return digits.fraction === '' ? digits.whole : undefined;
}
