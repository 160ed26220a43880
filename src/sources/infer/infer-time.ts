// Chooses the column that holds each event's time, and says how to read it.

import { type TimeUnit, UNIT_MS } from '../../model/time/time.js';
import { badInput, prefixError, quote } from '../../util/errors.js';
import { timeReader } from '../cells/cell-readers.js';
import { checkSerialDays, styleOf } from '../cells/cell-styles.js';
import { ExactNumber, isMissing, type Sample, TypedTime } from '../cells/cells.js';
import { type CompactTimes, compactTimesIn } from '../cells/compact-time.js';
import { detectCurrency, readWithMark, stripDecoration } from '../cells/number-text.js';
import { detectDateOrder, suggestFormat } from '../cells/time-text.js';
import { listNames } from '../columns/columns.js';
import { tryParse } from '../errors.js';
import { wordsOf } from './field-names.js';

const CELLS_TRIED_MAX = 200;
/**
 * The share of cells that must parse as times. A few bad rows should not disqualify a column: the load reports them.
 */
const READABLE_SHARE_MIN = 0.6;
/** The smallest epoch value that means 1973 or later, in each unit. */
const EPOCH_SIZES = { seconds: 1e8, milliseconds: 1e11, finer: 1e14 };
/** Points for ranking candidate columns. Each is worth more than all the later ones together. */
const SCORES = { plausible: 8, bestName: 4, complete: 2, timeWord: 1 };
const BEST_NAME = /^(?:event)?(?:timestamp|time|datetime|date|ts|t)$/;
const TIME_WORD = /^(?:timestamp|time|datetime|date|ts|epoch|unix|at|when|created|occurred|zeit|datum|fecha)$/;
const DAY_AND_MONTH = /^\d\d?([-/.]) ?\d\d?\1 ?\d\d/;
const DAY_MONTH_AND_LONG_YEAR = /^\d\d?([-/.]) ?\d\d?\1 ?\d{4}/;
const TIME_OF_DAY = /^\d\d?:\d\d(?::[\d.]+)?(?: ?[AP]M)?$/i;
const ZONE_CAVEAT = 'Times without an offset are read as UTC. For another zone, add timeZone to @source.';

export interface TimeChoice {
  readonly index: number;
  readonly unit: TimeUnit;
  readonly hasMilliseconds: boolean;
  readonly format?: string;
  readonly caveats: readonly string[];
}

interface TimeFormat extends Pick<TimeChoice, 'unit' | 'format' | 'caveats'> {
  /** False for small numbers and for bare months, which are seldom event times. */
  readonly isPlausible: boolean;
  /** The error to report if this column is chosen: it holds times, but they are ambiguous or unsupported. */
  readonly refusal?: unknown;
}

interface Candidate extends TimeChoice, TimeFormat {
  readonly score: number;
}

/** NaN for a cell that is no number under either decimal mark. */
function numberOf(cell: unknown): number {
  if (cell instanceof ExactNumber) return Number(cell.text);
  if (typeof cell !== 'string') return typeof cell === 'number' || typeof cell === 'bigint' ? Number(cell) : Number.NaN;
  const text = stripDecoration(cell.trim(), detectCurrency([cell]));
  return Number(readWithMark(text, '.') ?? readWithMark(text, ','));
}

export function hasTimeWord(column: string): boolean {
  return wordsOf(column).some((word) => TIME_WORD.test(word));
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

function holdsForMost(cells: readonly unknown[], test: (cell: unknown) => boolean): boolean {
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
function formatOfNumbers(cells: readonly unknown[], nameScore: number): TimeFormat | undefined {
  if (nameScore === 0) return undefined;
  const compact = compactTimesIn(cells);
  if (compact) return formatOfCompact(compact);
  const size = medianSize(cells);
  const isPlausible = size >= EPOCH_SIZES.seconds;
  if (!isPlausible && nameScore < SCORES.bestName) return undefined;
  const unit = size >= EPOCH_SIZES.milliseconds ? 'MILLISECOND' : 'SECOND';
  const refusal =
    size >= EPOCH_SIZES.finer
      ? badInput(`${size} looks like microseconds or nanoseconds. Give milliseconds, seconds or ISO 8601 text.`)
      : refusalOf(() => checkSerialDays(cells));
  const caveat = `The numbers are taken for ${unit.toLowerCase()}s since 1970. If not, change timeUnit.`;
  return { unit, isPlausible, refusal, caveats: [caveat] };
}

function formatOfText(cells: readonly unknown[], nameScore: number): TimeFormat {
  const tried = cells.slice(0, CELLS_TRIED_MAX);
  const order = detectDateOrder(cells);
  const formats = new Set(order ? tried.map((cell) => suggestFormat(String(cell), order)) : []);
  const caveats = [
    ...(order ? [`The sample's dates make sense only with the ${order}.`] : []),
    ...(tried.every(hasOffset) ? [] : [ZONE_CAVEAT]),
  ];
  // Without a four-digit year or a time-like column name, 1.2.10 is more likely a version number.
  const datePattern = nameScore > 0 ? DAY_AND_MONTH : DAY_MONTH_AND_LONG_YEAR;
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

function candidateOf({ columns, rows, delimiter }: Sample, index: number): Candidate | undefined {
  const cells = rows.map((row) => row[index]).filter((cell) => !isMissing(cell));
  const isBestName = BEST_NAME.test(wordsOf(columns[index]).join(''));
  const nameScore = isBestName ? SCORES.bestName : hasTimeWord(columns[index]) ? SCORES.timeWord : 0;
  const isNumeric = holdsForMost(cells, (cell) => Number.isFinite(numberOf(cell)));
  const timeFormat = isNumeric ? formatOfNumbers(cells, nameScore) : formatOfText(cells, nameScore);
  if (!timeFormat) return undefined;
  const score =
    (timeFormat.isPlausible ? SCORES.plausible : 0) + nameScore + (cells.length === rows.length ? SCORES.complete : 0);
  if (timeFormat.refusal) return { ...timeFormat, index, score, hasMilliseconds: false };
  const { unit, format } = timeFormat;
  const read = timeReader({ source: { format } }, unit, styleOf(cells, [], delimiter));
  const timeOf = (cell: unknown) => tryParse(() => read(cell));
  if (!holdsForMost(cells, (cell) => timeOf(cell) !== undefined)) return undefined;
  const fractional = format ? [] : cells.filter((cell) => typeof cell !== 'string' || /[.,]\d/.test(cell));
  const hasMilliseconds =
    unit === 'MILLISECOND' ||
    Boolean(format?.endsWith('SSS')) ||
    fractional.some((cell) => (timeOf(cell) ?? 0) % UNIT_MS.SECOND !== 0);
  return { ...timeFormat, index, score, hasMilliseconds };
}

export function chooseTime(sample: Sample): TimeChoice {
  const { columns, rows } = sample;
  const candidates = columns
    .flatMap((column, index) => (column.startsWith('__') ? [] : (candidateOf(sample, index) ?? [])))
    .sort((a, b) => b.score - a.score || Number(Boolean(a.refusal)) - Number(Boolean(b.refusal)));
  const [chosen, ...others] = candidates;
  if (!chosen) {
    throw badInput(
      `No column holds times in a form that is known. Found: ${listNames(columns)}. Write a definition whose ` +
        'Timestamp field has @source(column:, format:), and give it with --schema.',
    );
  }
  if (chosen.refusal) throw prefixError(chosen.refusal, `column ${quote(columns[chosen.index])}`);
  const caveats = [...chosen.caveats];
  if (others.length > 0)
    caveats.push(`The time could also come from ${listNames(others.map(({ index }) => columns[index]))}.`);
  const clock = columns.find((_, index) => TIME_OF_DAY.test(String(rows[0][index])));
  if (clock)
    caveats.push(`${quote(clock)} holds a time of day, which is not added to this one. Join them in the file.`);
  return { ...chosen, caveats };
}
