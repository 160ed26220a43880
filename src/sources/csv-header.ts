// Finds a CSV file's delimiter and its header, which may stand below a title.
import type { Dataset } from '../model/dataset.js';
import { TallyError } from '../model/errors.js';
import { candidatesFor, wantedColumns } from './columns.js';
import { isBlank, matchAt, parseRecord, recordPattern } from './csv-records.js';
import { COUNT_COLUMN } from './reserved-columns.js';

const DELIMITERS = [',', '\t', ';', '|'];
const RECORDS_SEEN_MAX = 50;

export interface CsvHeader {
  readonly delimiter: string;
  readonly columns: string[];
  /** Offsets in the text. The end includes the line end. */
  readonly start: number;
  readonly end: number;
}

function firstRecords(text: string, delimiter: string): CsvHeader[] {
  const pattern = recordPattern(delimiter);
  const records: CsvHeader[] = [];
  for (let start = 0, seen = 0; start < text.length && seen < RECORDS_SEEN_MAX; ) {
    const record = matchAt(pattern, text, start);
    try {
      const columns = parseRecord(record, delimiter).map((name) => name.trim());
      if (!isBlank(columns)) seen = records.push({ delimiter, columns, start, end: start + record.length });
    } catch (error) {
      if (!(error instanceof TallyError)) throw error;
      seen++;
    }
    start += record.length;
  }
  return records;
}

/** The first of those that score highest, and above zero. */
function best<Item>(items: readonly Item[], score: (item: Item) => number): Item | undefined {
  const scores = items.map(score);
  const top = Math.max(0, ...scores);
  return top > 0 ? items[scores.indexOf(top)] : undefined;
}

function fieldsNamedBy({ columns }: CsvHeader, dataset: Dataset): number {
  const found = candidatesFor(wantedColumns(dataset, columns.includes(COUNT_COLUMN)), columns);
  return found[0].length > 0 ? found.filter((indexes) => indexes.length > 0).length : 0;
}

function holdsData({ columns }: CsvHeader): boolean {
  return columns.some((cell) => /^[+-]?\d[\d\s.,:/TZ+-]*$/.test(cell));
}

/** The first record that is as wide as the table below it. A spreadsheet pads a title to that width with empty cells. */
function headerByShape(records: readonly CsvHeader[]): { header?: CsvHeader; score: number } {
  const asWideAs = ({ columns }: CsvHeader) => records.filter((other) => other.columns.length === columns.length);
  const scoreOf = (record: CsvHeader) => asWideAs(record).length * (record.columns.length > 1 ? 1 : 0.1);
  const typical = best(records.toReversed(), scoreOf);
  if (!typical) return { score: 0 };
  const table = asWideAs(typical);
  const filled = ({ columns }: CsvHeader) => columns.filter((name) => name !== '').length;
  // The first record with several names and no data is a header too when ragged rows follow it.
  const firstData = records.findIndex((record) => table.includes(record) && holdsData(record));
  const above = firstData < 0 ? table.slice(0, 3) : records.slice(0, firstData);
  const header =
    best(
      above.filter((record) => table.includes(record)),
      filled,
    ) ??
    best(above, filled) ??
    table[0];
  return { header, score: scoreOf(typical) * (holdsData(header) ? 0.5 : 1) + typical.columns.length / 1000 };
}

/** The record that names the dataset's time and most of its fields, or else the one that looks like a header. */
export function findHeader(text: string, dataset: Dataset | undefined): CsvHeader | undefined {
  const readings = DELIMITERS.map((delimiter) => firstRecords(text, delimiter));
  const inOrder = readings.flat().sort((a, b) => a.start - b.start);
  const named = dataset && best(inOrder, (record) => fieldsNamedBy(record, dataset));
  return named ?? best(readings.map(headerByShape), ({ score }) => score)?.header;
}
