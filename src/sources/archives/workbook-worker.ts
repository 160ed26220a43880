// A worker thread that turns each sheet of a workbook into CSV, through read-excel-file. Loaded sheets are recognised by
// the digest of this text, so the way that cells are written is part of the store's format.
import { parentPort, workerData } from 'node:worker_threads';
import readWorkbook from 'read-excel-file/node';
import { UNIT_MS } from '../../model/time/time.js';

/** What a spreadsheet shows of a number. Further digits are the noise of binary fractions. */
const SHOWN_DIGITS = 15;
/** A time of day or a duration is stored as a date in 1899, or in 1904 under the Macintosh's calendar. */
const FIRST_DAYS_MS = [Date.UTC(1899, 11, 30), Date.UTC(1904, 0, 1)];
const DURATION_MS_MAX = 1000 * UNIT_MS.DAY;
const DECIMAL_COMMA = /^\W{0,2}\d+(?:\.\d{3})*,(?:\d\d?|\d{4,})\W{0,2}$|^\W{0,2}\d{1,3}(?:\.\d{3}){2,}\W{0,2}$/;
const ONE_POINT = /^\W{0,2}[1-9]\d{0,2}\.\d{3}\W{0,2}$/;

export interface SheetText {
  readonly name: string;
  /** Empty if no cell has a value. */
  readonly csv: Uint8Array;
  /** False for the likes of a cover or notes. */
  readonly isTable: boolean;
  /** Text such as 1.200, in a sheet where other text has decimal commas. Read as a number, it would be a fraction. */
  readonly ambiguous: string | undefined;
}

class StoredNumber {
  readonly text: string;

  constructor(stored: string) {
    this.text = /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(SHOWN_DIGITS)));
  }
}

const millisecondOf = (date: Date): number => date.getUTCMilliseconds();

function timeText(date: Date, areWholeSeconds: boolean): string {
  // The library rounds down, so a whole second that is stored a hair early would land in the one before.
  const ms = date.getTime() + (areWholeSeconds && millisecondOf(date) === 999 ? 1 : 0);
  const iso = new Date(ms).toISOString().replace(/(?:\.000)?Z$/, '');
  const firstMs = FIRST_DAYS_MS.find((start) => ms >= start && ms < start + DURATION_MS_MAX);
  if (firstMs === undefined) return iso.replace('T00:00:00', '');
  return String(Math.floor((ms - firstMs) / UNIT_MS.HOUR)).padStart(2, '0') + iso.slice(iso.indexOf(':'));
}

function toSheetText(name: string, rows: readonly (readonly unknown[])[]): SheetText {
  const hasFractions = new Set<number>();
  for (const row of rows)
    for (const [column, cell] of row.entries())
      if (cell instanceof Date && millisecondOf(cell) % 999 !== 0) hasFractions.add(column);
  const textOf = (cell: unknown, column: number): string => {
    if (cell instanceof Date) return timeText(cell, !hasFractions.has(column));
    if (cell instanceof StoredNumber) return cell.text;
    return cell === null ? '' : `"${String(cell).replaceAll('"', '""')}"`;
  };
  const filled = rows.map((row) => row.filter((cell) => cell !== null));
  const lines = filled.some(({ length }) => length > 0) ? rows.map((row) => `${row.map(textOf).join()}\n`) : [];
  const records = filled.filter((cells) => cells.length > 1 || cells[0] instanceof Date);
  const texts = filled.flat().filter((cell) => typeof cell === 'string');
  const ambiguous = texts.some((text) => DECIMAL_COMMA.test(text))
    ? texts.find((text) => ONE_POINT.test(text))
    : undefined;
  return { name, csv: Buffer.from(lines.join('')), isTable: records.length > 1, ambiguous };
}

const sheets = await readWorkbook(workerData as string, { parseNumber: (stored: string) => new StoredNumber(stored) });
parentPort?.postMessage(sheets.map(({ sheet, data }) => toSheetText(sheet, data)));
