// Finds out whether a column holds times, and how to read them.

import { type TimeUnit, UNIT_MS } from '../../model/time/time.js';
import { badInput, quote } from '../../util/errors.js';
import { timeReader } from '../cells/cell-readers.js';
import { checkSerialDays, timeStyleOf } from '../cells/cell-styles.js';
import { ExactNumber, type Sample, TypedTime } from '../cells/cells.js';
import { type CompactTimes, compactTimesIn } from '../cells/compact-time.js';
import { detectFineUnit } from '../cells/fine-times.js';
import { detectCurrency, readWithMark, stripDecoration } from '../cells/number-text.js';
import { type DateOrder, suggestFormat } from '../cells/time-text.js';
import { tryParse } from '../errors.js';
import { hasTimeWord, isBestName } from './time-names.js';

const CELLS_TRIED_MAX = 200;
/**
 * The share of cells that must parse as times. A few bad rows should not disqualify a column: the load reports them.
 */
const READABLE_SHARE_MIN = 0.6;
/** The smallest epoch value that means 1973 or later, in each unit. */
const EPOCH_SIZES = { seconds: 1e8, milliseconds: 1e11, finer: 1e14 };
const DAY_AND_MONTH = /^\d\d?([-/.]) ?\d\d?\1 ?\d\d/;
const DAY_MONTH_AND_LONG_YEAR = /^\d\d?([-/.]) ?\d\d?\1 ?\d{4}/;
const ZONE_CAVEAT = 'Times without an offset are read as UTC. For another zone, add timeZone to @source.';

interface TimeFormat {
  readonly unit: TimeUnit;
  readonly format?: string;
  readonly caveats: readonly string[];
  /** False for small numbers and for bare months, which are seldom event times. */
  readonly isPlausible: boolean;
  /** The error to report if this column is chosen: it holds times, but they are ambiguous or unsupported. */
  readonly refusal?: unknown;
}

export interface TimeReading extends TimeFormat {
  readonly hasMilliseconds: boolean;
  /** False if it holds only dates. */
  readonly hasClock: boolean;
  readonly varies: boolean;
}

/** NaN for a cell that is no number under either decimal mark. */
function numberOf(cell: unknown): number {
  if (cell instanceof ExactNumber) return Number(cell.text);
  if (typeof cell !== 'string') return typeof cell === 'number' || typeof cell === 'bigint' ? Number(cell) : Number.NaN;
  const text = stripDecoration(cell.trim(), detectCurrency([cell]));
  return Number(readWithMark(text, '.') ?? readWithMark(text, ','));
}

function hasOffset(cell: unknown): boolean {
  return cell instanceof TypedTime ? !cell.isLocal : /:\d\d.*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$/i.test(String(cell));
}

function refusalOf(read: () => unknown): unknown {
  try {
    read();
  } catch (error) {
    return error;
  }
}

export function holdsForMost(cells: readonly unknown[], test: (cell: unknown) => boolean): boolean {
  const tried = cells.slice(0, CELLS_TRIED_MAX);
  return tried.filter(test).length > tried.length * READABLE_SHARE_MIN;
}

function medianSize(cells: readonly unknown[]): number {
  const numbers = cells.slice(0, CELLS_TRIED_MAX).map(numberOf).filter(Number.isFinite);
  return numbers.map(Math.abs).sort((a, b) => a - b)[numbers.length >> 1];
}

function formatOfCompact({ format, example, isClear }: CompactTimes): TimeFormat {
  const caveat = `Values such as ${quote(example)} are taken for dates, not for a time since 1970.`;
  const refusal = isClear
    ? undefined
    : badInput(
        `Times such as ${quote(example)} are ambiguous: the sample does not show that all are dates of one form. ` +
          `Write a definition whose Timestamp field has @source(format: "${format}"), another pattern, or "t" or "T" ` +
          'for seconds or milliseconds since 1970, and give it with --schema.',
      );
  // A column of months ranks below any column with finer times.
  return { unit: 'SECOND', format, isPlausible: format !== 'yyyyMM', refusal, caveats: [caveat, ZONE_CAVEAT] };
}

/** Any number could be an epoch time, so a numeric column qualifies only if its name suggests a time. */
function formatOfNumbers(cells: readonly unknown[], column: string): TimeFormat | undefined {
  const compact = compactTimesIn(cells);
  if (compact) return formatOfCompact(compact);
  const fineUnit = detectFineUnit(cells);
  if (fineUnit)
    return { unit: 'MILLISECOND', isPlausible: true, caveats: [`The numbers are taken for ${fineUnit} since 1970.`] };
  const size = medianSize(cells);
  const isPlausible = size >= EPOCH_SIZES.seconds;
  if (!isPlausible && !isBestName(column)) return undefined;
  const unit = size >= EPOCH_SIZES.milliseconds ? 'MILLISECOND' : 'SECOND';
  const refusal =
    size >= EPOCH_SIZES.finer
      ? badInput(
          `${size} is no time from 2000 to 2099 in any unit since 1970. Give seconds, milliseconds or ISO 8601 text.`,
        )
      : refusalOf(() => checkSerialDays(cells));
  const caveat = `The numbers are taken for ${unit.toLowerCase()}s since 1970. If not, change timeUnit.`;
  return { unit, isPlausible, refusal, caveats: [caveat] };
}

function formatOfText(cells: readonly unknown[], column: string, order: DateOrder | undefined): TimeFormat {
  const tried = cells.slice(0, CELLS_TRIED_MAX);
  const formats = new Set(order ? tried.map((cell) => suggestFormat(String(cell), order)) : []);
  const caveats = [
    ...(order ? [`The sample's dates make sense only with the ${order}.`] : []),
    ...(tried.every(hasOffset) ? [] : [ZONE_CAVEAT]),
  ];
  // Without a four-digit year or a time-like column name, 1.2.10 is more likely a version number.
  const datePattern = hasTimeWord(column) || isBestName(column) ? DAY_AND_MONTH : DAY_MONTH_AND_LONG_YEAR;
  const isUnordered = !order && holdsForMost(cells, (cell) => datePattern.test(String(cell)));
  const dates = isUnordered ? tried.filter((cell) => datePattern.test(String(cell))) : [];
  const refusal = refusalOf(() => dates.map(timeReader({ source: {} }, 'SECOND', {})));
  return {
    unit: 'SECOND',
    format: formats.size === 1 ? [...formats][0] : undefined,
    isPlausible: true,
    refusal,
    caveats,
  };
}

/** `cells` are a column's values that are not missing. Undefined if they are not times. */
export function readingOf(cells: readonly unknown[], column: string, sample: Sample): TimeReading | undefined {
  const isNumeric = holdsForMost(cells, (cell) => Number.isFinite(numberOf(cell)));
  if (isNumeric && !hasTimeWord(column) && !isBestName(column)) return undefined;
  const style = timeStyleOf(cells, sample);
  const timeFormat = isNumeric ? formatOfNumbers(cells, column) : formatOfText(cells, column, style.dateOrder);
  if (!timeFormat) return undefined;
  const textOf = (cell: unknown): string => (typeof cell === 'object' ? JSON.stringify(cell) : String(cell));
  const varies = cells.some((cell) => textOf(cell) !== textOf(cells[0]));
  if (timeFormat.refusal) return { ...timeFormat, varies, hasMilliseconds: false, hasClock: false };
  const { unit, format } = timeFormat;
  const read = timeReader({ source: { format } }, unit, style);
  const timeOf = (cell: unknown) => tryParse(() => read(cell));
  if (!holdsForMost(cells, (cell) => timeOf(cell) !== undefined)) return undefined;
  const fractional = format ? [] : cells.filter((cell) => typeof cell !== 'string' || /[.,]\d/.test(cell));
  const hasMilliseconds =
    unit === 'MILLISECOND' ||
    Boolean(format?.endsWith('SSS')) ||
    fractional.some((cell) => (timeOf(cell) ?? 0) % UNIT_MS.SECOND !== 0);
  const hasClock = cells.slice(0, CELLS_TRIED_MAX).some((cell) => (timeOf(cell) ?? 0) % UNIT_MS.DAY !== 0);
  return { ...timeFormat, varies, hasMilliseconds, hasClock };
}
