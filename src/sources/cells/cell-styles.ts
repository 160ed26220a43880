// Learns from an input's first records how it writes numbers and dates. Every split then reads by the same rules.
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput, quote } from '../../util/errors.js';
import { candidatesFor, wantedColumns } from '../columns/columns.js';
import { COUNT_COLUMN } from '../columns/reserved-columns.js';
import type { FolderValues } from '../io/folders.js';
import { type CellStyle, isNumeric } from './cell-readers.js';
import { ExactNumber, isMissing, quoteCell, type Sample } from './cells.js';
import { compactTimesIn } from './compact-time.js';
import { checkFormat } from './date-pattern.js';
import { type DecimalMark, provenCurrency, provenMarks } from './number-text.js';
import { provenOrder } from './time-text.js';

/** By field name. */
export type CellStyles = ReadonlyMap<string, CellStyle>;

/** `fileMarks` are those of all the numeric columns, and decide for a column that proves none itself. */
export function styleOf(cells: readonly unknown[], fileMarks: readonly DecimalMark[], delimiter?: string): CellStyle {
  const ownMarks = provenMarks(cells);
  const marks = ownMarks.length > 0 ? ownMarks : fileMarks;
  const mark = marks.length === 1 ? marks[0] : undefined;
  // Semicolons go with decimal commas. Without them, one stray "1,5" must not turn every 1.234 into 1234.
  const groupsByPoint = mark === ',' && (delimiter === ';' || cells.some((cell) => /\.\d{3}[.,]\d/.test(String(cell))));
  return {
    emptyIsNull: delimiter !== undefined,
    mark,
    doubtsPoint: mark ? mark === ',' && !groupsByPoint : delimiter === ';' || marks.length > 1,
    currency: provenCurrency(cells),
    dateOrder: provenOrder(cells),
  };
}

/** A spreadsheet's count of days, from 1982 to 2064. */
function isSerialDay(cell: unknown): boolean {
  return /^[345]\d{4}(?:[.,]\d+)?$/.test(String(cell instanceof ExactNumber ? cell.text : cell));
}

/** Refuses times such as 45413.5. As seconds, they would all fall within a few hours of 1 January 1970. */
export function checkSerialDays(cells: readonly unknown[]): void {
  const fractional = cells.find((cell) => !isMissing(cell) && !/^\d+$/.test(String(cell)));
  if (fractional === undefined || !cells.every((cell) => isMissing(cell) || isSerialDay(cell))) return;
  throw badInput(
    `Times such as ${quoteCell(fractional)} look like a spreadsheet's count of days. ` +
      'Format the column as yyyy-mm-dd hh:mm:ss, and save the file again.',
  );
}

function checkTimes(dataset: Dataset, cells: readonly unknown[], onNotice: (message: string) => void): void {
  const { time, timeUnit } = dataset;
  if (time.source.format) {
    checkFormat(time.source.format);
    return;
  }
  const order = provenOrder(cells);
  if (order) onNotice(`Reading dates ${order}, the only order that fits the first rows.`);
  checkSerialDays(cells);
  if (cells.length > 0 && cells.every(isSerialDay)) {
    onNotice(
      `Reading times such as ${cells[0]} as ${timeUnit.toLowerCase()}s since 1970, not as a spreadsheet's days.`,
    );
  }
  if (timeUnit === 'MILLISECOND' && cells.length > 0 && cells.every((cell) => /^1\d{9}$/.test(String(cell)))) {
    onNotice(`Reading times such as ${cells[0]} as milliseconds, in January 1970. For seconds, change timeUnit.`);
  }
  checkNotCompact(dataset, cells);
}

/** Refuses times such as 2024050108, for a field with no `format` to say how they are meant. */
function checkNotCompact({ time, timeUnit }: Dataset, cells: readonly unknown[]): void {
  const compact = compactTimesIn(cells);
  if (!compact) return;
  throw badInput(
    `Times such as ${quote(compact.example)} are ambiguous: they may be dates, or ${timeUnit.toLowerCase()}s since ` +
      `1970. Decide with @source(format: "${compact.format}") or "${timeUnit === 'SECOND' ? 't' : 'T'}" on ${time.name}.`,
  );
}

export function learnStyles(
  dataset: Dataset,
  { columns, rows, delimiter }: Sample,
  folders: FolderValues | undefined,
  onNotice: (message: string) => void,
): CellStyles {
  if (columns.includes(COUNT_COLUMN)) return new Map();
  const wanted = wantedColumns(dataset, false);
  const fields = candidatesFor(wanted, columns).map((indexes, at) => {
    const { field = dataset.time } = wanted[at];
    const isTelling = field === dataset.time || isNumeric(field);
    const cells = isTelling ? indexes.flatMap((index) => rows.map((row) => row[index])) : [];
    return { field, cells: cells.filter((cell) => !field.source.nullIf?.includes(cell as string)) };
  });
  checkTimes(dataset, fields[0].cells, onNotice);
  // Without a column, the time comes from a folder such as `dt=20240501`.
  if (folders && fields[0].cells.length === 0 && !dataset.time.source.format) {
    const [indexes] = candidatesFor(
      wanted,
      folders.map(([key]) => key),
    );
    checkNotCompact(
      dataset,
      indexes.map((index) => folders[index][1]),
    );
  }
  const fileMarks = provenMarks(fields.flatMap(({ field, cells }) => (isNumeric(field) ? cells : [])));
  return new Map(fields.map(({ field, cells }) => [field.name, styleOf(cells, fileMarks, delimiter)]));
}
