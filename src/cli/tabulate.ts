// Flattens a GraphQL result into rows, for CSV and table output.
import { stringify } from 'csv-stringify/sync';
import { asSpreadsheetText } from '../sources/csv/spreadsheet-text.js';
import { printable } from './output.js';

type Row = ReadonlyMap<string, unknown>;

const NUMBER = /^-?\d+(\.\d+)?$/;

/** A list gives one row per item. Sibling lists are zipped into the same rows, and scalars repeat in every row. */
function rowsOf(value: unknown, path: string): Row[] {
  if (Array.isArray(value)) return value.flatMap((item) => rowsOf(item, path));
  if (typeof value !== 'object' || value === null) return [new Map([[path, value]])];
  const parts = Object.entries(value).map(([name, inner]) => ({
    rows: rowsOf(inner, path ? `${path}.${name}` : name),
    repeats: !hasList(inner),
  }));
  const length = Math.max(1, ...parts.map(({ rows }) => rows.length));
  return Array.from(
    { length },
    (_, index) => new Map(parts.flatMap(({ rows, repeats }) => [...(rows[repeats ? 0 : index] ?? [])])),
  );
}

function hasList(value: unknown): boolean {
  return Array.isArray(value) || (typeof value === 'object' && value !== null && Object.values(value).some(hasList));
}

/** Returns a header row and then the data rows. Column names omit the root field if there is only one. */
function tabulate(data: object): string[][] {
  const roots = Object.values(data);
  const rows = rowsOf(roots.length === 1 && typeof roots[0] === 'object' ? roots[0] : data, '');
  const header = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  if (header.length === 0) return [];
  return [header, ...rows.map((row) => header.map((name) => String(row.get(name) ?? '')))];
}

export function toCsv(data: object): string {
  return stringify(tabulate(data), {
    cast: { string: (text) => (NUMBER.test(text) ? text : asSpreadsheetText(text)) },
    quoted_match: /[\r;\t]/,
  });
}

export function toTable(data: object): string {
  const lines = tabulate(data).map((cells) => cells.map((cell) => printable(cell).replaceAll('\n', '\\n')));
  const widths = (lines[0] ?? []).map((_, column) =>
    lines.reduce((width, cells) => Math.max(width, cells[column].length), 0),
  );
  const pad = (cell: string, column: number): string =>
    NUMBER.test(cell) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return lines.map((cells) => `${cells.map(pad).join('  ').trimEnd()}\n`).join('');
}
