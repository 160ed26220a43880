// Detects an input's number and date formats from its first records, so that every split is read by the same rules.
import type { Dataset, Field } from '../../model/schema/dataset.js';
import { badInput, quote } from '../../util/errors.js';
import { candidatesFor, wantedColumns } from '../columns/columns.js';
import { exportKindOf } from '../columns/reserved-columns.js';
import type { FolderValues } from '../io/folders.js';
import { type CellStyle, isNumeric } from './cell-readers.js';
import { ExactNumber, isMissing, quoteCell, type Sample } from './cells.js';
import { compactTimesIn } from './compact-time.js';
import { checkFormat } from './date-pattern.js';
import { detectFineUnit } from './fine-times.js';
import { type DecimalMark, detectCurrency, detectDecimalMarks } from './number-text.js';
import { joinTimeParts } from './time-parts.js';
import { detectDateOrder, separatorOfDate } from './time-text.js';

/** By field name. */
export type CellStyles = ReadonlyMap<string, CellStyle>;

/**
 * Detects one column's style. `fileMarks` are the decimal marks found in all numeric columns, and apply if this
 * column's own cells do not show one.
 */
export function styleOf(
  cells: readonly unknown[],
  fileMarks: readonly DecimalMark[],
  { delimiter, decimalMark, isParquet }: Partial<Sample> = {},
): CellStyle {
  const ownMarks = detectDecimalMarks(cells);
  const marks = ownMarks.length > 0 ? ownMarks : decimalMark ? [decimalMark] : fileMarks;
  const mark = marks.length === 1 ? marks[0] : undefined;
  // Take "." for a thousands separator only on good evidence: a semicolon delimiter, which goes with decimal commas, or
  // a value such as 1.234,5. Otherwise one stray "1,5" would turn every 1.234 into 1234.
  const groupsByPoint = mark === ',' && (delimiter === ';' || cells.some((cell) => /\.\d{3}[.,]\d/.test(String(cell))));
  return {
    emptyIsNull: delimiter !== undefined,
    mark,
    isPointAmbiguous: mark ? mark === ',' && !groupsByPoint : delimiter === ';' || marks.length > 1,
    currency: detectCurrency(cells),
    isParquet,
  };
}

/** The style of the column that holds the time. If its dates fit either order of day and month, another column's may decide. */
export function timeStyleOf(
  cells: readonly unknown[],
  sample: Sample,
  fileMarks: readonly DecimalMark[] = [],
): CellStyle {
  const separator = cells.map(separatorOfDate).find(Boolean);
  const alike = (row: readonly unknown[]): unknown[] => row.filter((cell) => separatorOfDate(cell) === separator);
  const dateOrder = separator ? (detectDateOrder(cells) ?? detectDateOrder(sample.rows.flatMap(alike))) : undefined;
  return { ...styleOf(cells, fileMarks, sample), dateOrder, fineUnit: detectFineUnit(cells) };
}

/** Whether the cell could be a spreadsheet's serial date (days since 1900) between 1982 and 2064. */
function isSerialDay(cell: unknown): boolean {
  return /^[345]\d{4}(?:[.,]\d+)?$/.test(String(cell instanceof ExactNumber ? cell.text : cell));
}

/** Refuses serial dates such as 45413.5. Read as seconds, they would all fall on 1 January 1970. */
export function checkSerialDays(cells: readonly unknown[]): void {
  const fractional = cells.find((cell) => !isMissing(cell) && !/^\d+$/.test(String(cell)));
  if (fractional === undefined || !cells.every((cell) => isMissing(cell) || isSerialDay(cell))) return;
  throw badInput(
    `Times such as ${quoteCell(fractional)} look like a spreadsheet's count of days. ` +
      'Format the column as yyyy-mm-dd hh:mm:ss, and save the file again.',
  );
}

function checkTimes(
  dataset: Dataset,
  cells: readonly unknown[],
  { dateOrder: order, fineUnit }: CellStyle,
  onNotice: (message: string) => void,
): void {
  const { time, timeUnit } = dataset;
  if (time.source.format) {
    checkFormat(time.source.format);
    return;
  }
  if (fineUnit) onNotice(`Reading times as ${fineUnit} since 1970.`);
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

/** Refuses ambiguous times such as 2024050108. Call it only for a time field that has no `format`. */
export function checkNotCompact({ time, timeUnit }: Dataset, cells: readonly unknown[]): void {
  const compact = compactTimesIn(cells);
  if (!compact) return;
  throw badInput(
    `Times such as ${quote(compact.example)} are ambiguous: they may be dates, or ${timeUnit.toLowerCase()}s since ` +
      `1970. Decide with @source(format: "${compact.format}") or "${timeUnit === 'SECOND' ? 't' : 'T'}" on ${time.name}.`,
  );
}

/** Many times faster than `flat` on long lists. */
function joined(lists: readonly unknown[][]): unknown[] {
  return ([] as unknown[]).concat(...lists);
}

export function learnStyles(
  dataset: Dataset,
  sample: Sample,
  folders: FolderValues = [],
  onNotice: (message: string) => void,
): CellStyles {
  const { columns, rows } = sample;
  if (exportKindOf(columns)) return new Map();
  const wanted = wantedColumns(dataset);
  const inFolders = candidatesFor(
    wanted,
    folders.map(([key]) => key),
  );
  const found = candidatesFor(wanted, columns).map((indexes, at) => {
    const { field = dataset.time } = wanted[at];
    const isTime = field === dataset.time;
    const cells = isTime || isNumeric(field) ? joined(indexes.map((index) => rows.map((row) => row[index]))) : [];
    // A time may also come from a folder such as `dt=20240501`.
    const isInFolder = isTime && cells.length === 0 && inFolders[at].length > 0;
    return { field, cells: isInFolder ? [folders[inFolders[at][0]][1]] : cells };
  });
  const isValue = ({ source }: Field, cell: unknown): boolean => !source.nullIf?.includes(cell as string);
  const parts = found.filter(({ field }) => field === dataset.time).map(({ cells }) => cells);
  const times = (
    parts.length > 1 ? parts[0].map((_, row) => joinTimeParts(parts.map((cells) => cells[row] ?? cells[0]))) : parts[0]
  ).filter((cell) => isValue(dataset.time, cell));
  const others = found
    .filter(({ field }) => field !== dataset.time)
    .map(({ field, cells }) => ({ field, cells: cells.filter((cell) => isValue(field, cell)) }));
  const fileMarks = detectDecimalMarks(joined(others.map(({ cells }) => cells)));
  const timeStyle = timeStyleOf(times, sample, fileMarks);
  checkTimes(dataset, times, timeStyle, onNotice);
  const styles = others.map(({ field, cells }) => [field.name, styleOf(cells, fileMarks, sample)] as const);
  return new Map([[dataset.time.name, timeStyle], ...styles]);
}
