// Chooses the column that holds each event's time, and says how to read it.

import { badInput, locate, quote } from '../model/errors.js';
import { civilMs, type TimeUnit, UNIT_MS } from '../model/time.js';
import { timeReader } from './cell-readers.js';
import { checkSerialDays, compactDateFormat, styleOf } from './cell-styles.js';
import { ExactNumber, isMissing, Moment, type Sample } from './cells.js';
import { listNames } from './columns.js';
import { unlessRefused } from './faults.js';
import { wordsOf } from './field-names.js';
import { provenCurrency, readWithMark, undecorated } from './number-text.js';
import { provenOrder, suggestFormat } from './time-text.js';

const CELLS_TRIED_MAX = 200;
/** A few bad rows should be reported by the load, and not hide the column. */
const READABLE_SHARE_MIN = 0.6;
const EPOCH_SECONDS = { min: 1e8, end: 1e11 };
const YEAR_2100_MS = civilMs(2100, 1, 1);
const BEST_NAME = /^(?:event)?(?:timestamp|time|datetime|date|ts|t)$/;
const TIME_WORD = /^(?:timestamp|time|datetime|date|ts|epoch|unix|at|when|created|occurred|zeit|datum|fecha)$/;
const DAY_AND_MONTH = /^\d\d?([-/.]) ?\d\d?\1 ?\d\d/;

export interface TimeChoice {
  readonly index: number;
  readonly unit: TimeUnit;
  readonly hasMilliseconds: boolean;
  readonly format?: string;
  readonly doubts: readonly string[];
}

interface Candidate extends TimeChoice {
  readonly score: number;
  /** Why the column cannot be read, though it holds times. */
  readonly refusal?: unknown;
}

/** NaN for a cell that is no number under either decimal mark. */
function numberOf(cell: unknown): number {
  if (cell instanceof ExactNumber) return Number(cell.text);
  if (typeof cell !== 'string') return typeof cell === 'number' || typeof cell === 'bigint' ? Number(cell) : Number.NaN;
  const text = undecorated(cell.trim(), provenCurrency([cell]));
  return Number(readWithMark(text, '.') ?? readWithMark(text, ','));
}

export function hasTimeWord(column: string): boolean {
  return wordsOf(column).some((word) => TIME_WORD.test(word));
}

function hasOffset(cell: unknown): boolean {
  return cell instanceof Moment ? !cell.isLocal : /:\d\d.*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$/i.test(String(cell));
}

function refusalOf(read: () => unknown): unknown {
  try {
    read();
  } catch (error) {
    return error;
  }
}

function candidateOf(
  column: string,
  index: number,
  allCells: readonly unknown[],
  delimiter?: string,
): Candidate | undefined {
  const cells = allCells.filter((cell) => !isMissing(cell));
  const tried = cells.slice(0, CELLS_TRIED_MAX);
  const isMost = (test: (cell: unknown) => boolean) => tried.filter(test).length > tried.length * READABLE_SHARE_MIN;
  const isBestName = BEST_NAME.test(wordsOf(column).join(''));
  const nameScore = isBestName ? 4 : Number(hasTimeWord(column));
  const isNumeric = isMost((cell) => Number.isFinite(numberOf(cell)));
  const size = isNumeric
    ? tried
        .map(numberOf)
        .filter(Number.isFinite)
        .map(Math.abs)
        .sort((a, b) => a - b)[tried.length >> 1]
    : 0;
  const compact = compactDateFormat(cells);
  const isEpoch = isNumeric && !compact && size >= EPOCH_SECONDS.min;
  if (isNumeric && nameScore === 0) return undefined;
  if (isNumeric && !isEpoch && !compact && !isBestName) return undefined;

  const unit = isEpoch && size >= EPOCH_SECONDS.end ? 'MILLISECOND' : 'SECOND';
  const style = styleOf(cells, [], delimiter);
  const order = provenOrder(cells);
  const formats = new Set(order ? tried.map((cell) => suggestFormat(String(cell), order)) : []);
  const format = compact ?? (formats.size === 1 ? [...formats][0] : undefined);
  const read = timeReader({ source: { format } }, unit, style);
  const timeOf = (cell: unknown) => unlessRefused(() => read(cell));
  // Text or a plausible epoch beats small numbers. Then the name counts, and then having no gaps.
  const score = (cells.length === allCells.length ? 2 : 0) + (isNumeric && !isEpoch && !compact ? 0 : 8) + nameScore;
  const choice = { index, unit, format, score, hasMilliseconds: false, doubts: [] } as const;
  if (isEpoch && size > YEAR_2100_MS * 100) {
    const message = `${size} looks like microseconds or nanoseconds. Give milliseconds, seconds or ISO 8601 text.`;
    return { ...choice, refusal: badInput(message) };
  }
  const unread = tried.find((cell) => DAY_AND_MONTH.test(String(cell)) && timeOf(cell) === undefined);
  if (unread && !order && isMost((cell) => DAY_AND_MONTH.test(String(cell)))) {
    const isDate = /[-/.] ?\d{4}/.test(String(unread)) || nameScore > 0;
    return isDate ? { ...choice, refusal: refusalOf(() => read(unread)) } : undefined;
  }
  if (!isMost((cell) => timeOf(cell) !== undefined)) return undefined;

  const doubts = [];
  if (compact) doubts.push(`Values such as ${quote(cells[0])} are taken for dates, not for a time since 1970.`);
  else if (isNumeric)
    doubts.push(`The numbers are taken for ${unit.toLowerCase()}s since 1970. If not, change timeUnit.`);
  if (order) doubts.push(`The sample's dates make sense only with the ${order}.`);
  if ((compact || !isNumeric) && !tried.every(hasOffset)) {
    doubts.push('Times without an offset are read as UTC. For another zone, add timeZone to @source.');
  }
  const fractional = format ? [] : cells.filter((cell) => typeof cell !== 'string' || /[.,]\d/.test(cell));
  const hasMilliseconds =
    unit === 'MILLISECOND' || fractional.some((cell) => (timeOf(cell) ?? 0) % UNIT_MS.SECOND !== 0);
  return { ...choice, hasMilliseconds, doubts, refusal: refusalOf(() => checkSerialDays(cells)) };
}

export function chooseTime({ columns, rows, delimiter }: Sample): TimeChoice {
  const candidates = columns
    .flatMap((column, index) => {
      const cells = rows.map((row) => row[index]);
      return column.startsWith('__') ? [] : (candidateOf(column, index, cells, delimiter) ?? []);
    })
    .sort((a, b) => b.score - a.score || Number(Boolean(a.refusal)) - Number(Boolean(b.refusal)));
  const [chosen, ...others] = candidates;
  if (!chosen) {
    throw badInput(
      `No column holds times in a form that is known. Found: ${listNames(columns)}. Write a definition whose ` +
        'Timestamp field has @source(column:, format:), and give it with --schema.',
    );
  }
  if (chosen.refusal) throw locate(chosen.refusal, `column ${quote(columns[chosen.index])}`);
  if (others.length === 0) return chosen;
  const rivals = `The time could also come from ${listNames(others.map(({ index }) => columns[index]))}.`;
  return { ...chosen, doubts: [...chosen.doubts, rivals] };
}
