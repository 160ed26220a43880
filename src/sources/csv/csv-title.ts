// Checks the title (the text above a CSV file's header), which a load skips. Doubtful lines are refused: a wrongly
// refused title only costs the user an edit, but wrongly skipped rows give a wrong count.
import { badInput, quote } from '../../util/errors.js';
import type { Sample } from '../cells/cells.js';
import { looseName } from '../columns/columns.js';
import type { TextHead } from '../text/text-format.js';
import { type CellKind, isLabel, kindOf, type TitleLine, titleLinesOf } from './title-lines.js';

const ROWS_SEEN_MAX = 50;

/** Describes the table below the header, for comparing title lines with it. */
interface Table {
  readonly names: readonly string[];
  /** For each column, the kinds of cell in its first rows. */
  readonly kinds: readonly ReadonlySet<CellKind>[];
  /** Cells that cannot be labels: the first column's values, and cells that begin more than one title line. */
  readonly firstCells: ReadonlySet<unknown>;
}

function tableOf({ columns, rows }: Sample, title: readonly TitleLine[]): Table {
  const repeated = title.map(({ cells }) => cells[0]).filter((first, index, all) => all.indexOf(first) < index);
  const seen = rows.slice(0, ROWS_SEEN_MAX);
  return {
    names: columns.map(looseName),
    kinds: columns.map(
      (_, at) => new Set(seen.map((row) => kindOf(String(row[at]))).filter((kind) => kind !== 'empty')),
    ),
    firstCells: new Set([...rows.map(([first]) => first), ...repeated]),
  };
}

function isValue(kind: CellKind | undefined): boolean {
  return kind === 'time' || kind === 'number';
}

/** Whether each cell is of a kind that the column below it holds. */
function fitsColumns({ kinds }: TitleLine, table: Table): boolean {
  return kinds.every((kind, at) => kind === 'empty' || !table.kinds[at]?.size || table.kinds[at].has(kind));
}

/** Whether a line is report metadata, such as `Generated,2024-06-01`, and not a data row that begins like a label. */
function isLabelled(line: TitleLine, table: Table): boolean {
  const [first] = line.cells;
  const fits = fitsColumns(line, table);
  if (table.firstCells.has(first) || (fits && line.cells.length > 2)) return false;
  return isLabel(first, fits && line.kinds.includes('time'));
}

function holdsData(line: TitleLine, table: Table): boolean {
  return line.kinds.some(isValue) && !isLabelled(line, table);
}

/** Whether a line looks like an event by itself, regardless of its neighbours. */
function isEvent(line: TitleLine, table: Table): boolean {
  const { cells, kinds } = line;
  if (!holdsData(line, table)) return false;
  // A lone date is a common title, so a single cell counts as an event only if it looks like an epoch time.
  if (cells.length === 1 && table.names.length > 1) return /^\d{10,}$/.test(cells[0]) && fitsColumns(line, table);
  if (kinds[0] === 'time' || !kinds.includes('text')) return true;
  if (isValue(kinds[0]) && cells.length >= table.names.length) return true;
  // If no column holds recognizable times, any number might be the time.
  const mayHoldTime = kinds.includes('time') || !table.kinds.some((column) => column.has('time'));
  return mayHoldTime && fitsColumns(line, table);
}

function areRowsOfOneTable(line: TitleLine, next: TitleLine, table: Table): boolean {
  const isAlike = line.kinds.every((kind, at) => kind === next.kinds[at] || [kind, next.kinds[at]].includes('empty'));
  return isAlike && line.cells.length === next.cells.length && holdsData(line, table) && holdsData(next, table);
}

function areHeaderAndRow(line: TitleLine, next: TitleLine, table: Table): boolean {
  if (line.kinds.some(isValue)) return false;
  const width = line.cells.length;
  const columns = line.cells.map((name) => (name === '' ? -1 : table.names.indexOf(looseName(name))));
  if (width > 1 && next.cells.length > 1 && !columns.includes(-1)) return true;
  if (!holdsData(next, table)) return false;
  if (columns.some((column, at) => isValue(next.kinds[at]) && table.kinds[column]?.has(next.kinds[at]))) return true;
  // Two columns without a time are more likely label-value pairs, such as `Customer,Acme` above `Seats,5`.
  return width === next.cells.length && (width > 2 || (width === 2 && next.kinds.includes('time')));
}

function faultOf(line: TitleLine, next: TitleLine | undefined, table: Table): string | undefined {
  if (next && areHeaderAndRow(line, next, table)) return 'begins a table of its own';
  const isRow = isEvent(line, table) || (next && areRowsOfOneTable(line, next, table));
  return isRow ? 'looks like an event' : undefined;
}

/** Refuses a title that may hold events. */
export function checkTitle({ form, title, sample }: TextHead, name: string): void {
  if (form.format !== 'csv' || title === '') return;
  const { lines, headerLine } = titleLinesOf(title, sample.delimiter as string);
  const table = tableOf(sample, lines);
  for (const [index, line] of lines.entries()) {
    const fault = faultOf(line, lines[index + 1], table);
    if (!fault) continue;
    throw badInput(
      `${name}, line ${line.number}: ${quote(line.text)} ${fault}, but stands above the header. Everything above ` +
        `line ${headerLine} would be left out. Give each table a file and a header of its own, or remove the lines ` +
        'if they hold no events.',
    );
  }
}

export function noticeTitle({ form, title }: TextHead, onNotice: (message: string) => void): void {
  const lines = title.split(/[\r\n]+/).filter((line) => /[^\s,;|"]/.test(line));
  if (lines.length > 0)
    onNotice(`Skipping the text above the ${form.columns ? 'header' : 'records'}: ${quote(lines.join(' '))}.`);
}
