// Finds a CSV file's delimiter and its header row, which may come after title lines.
import type { Dataset } from '../../model/schema/dataset.js';
import { candidatesFor, wantedAmong } from '../columns/columns.js';
import { tryParse } from '../errors.js';
import { DELIMITERS, parseRecord, recordsOf } from './csv-records.js';
import { isLabel } from './title-lines.js';

const RECORDS_SEEN_MAX = 50;
const NUMBER_OR_DATE = /^[+-]?\d[\d\s.,:/TZ+-]*$|\d:\d\d|\b\d\d?\b.*\b\d{4}$/;

export interface CsvHeader {
  readonly delimiter: string;
  readonly columns: string[];
  /** Offsets in the text. The end includes the line end. */
  readonly start: number;
  readonly end: number;
}

function firstRecords(text: string, delimiter: string): CsvHeader[] {
  const records: CsvHeader[] = [];
  let start = 0;
  let seen = 0;
  for (const record of recordsOf(text, delimiter)) {
    const columns = tryParse(() => parseRecord(record, delimiter))?.map((name) => name.trim());
    const isBlank = columns?.every((name) => name === '');
    if (columns && !isBlank) records.push({ delimiter, columns, start, end: start + record.length });
    if (!isBlank && ++seen === RECORDS_SEEN_MAX) break;
    start += record.length;
  }
  return records;
}

/** The first item with the highest score, or undefined if no score is above zero. */
function best<Item>(items: readonly Item[], score: (item: Item) => number): Item | undefined {
  const scores = items.map(score);
  const top = Math.max(0, ...scores);
  return top > 0 ? items[scores.indexOf(top)] : undefined;
}

function fieldsNamedBy({ columns }: CsvHeader, dataset: Dataset): number {
  const found = candidatesFor(wantedAmong(dataset, columns), columns);
  return found[0].length > 0 ? found.filter((indexes) => indexes.length > 0).length : 0;
}

/** Whether some cell is a number or a date. A bare year does not count, since it is often a column name. */
function holdsData({ columns }: CsvHeader): boolean {
  return columns.some((cell) => NUMBER_OR_DATE.test(cell) && !/^(?:19|20)\d\d$/.test(cell));
}

function filledCells({ columns }: CsvHeader): number {
  return columns.filter((name) => name !== '').length;
}

/**
 * Guesses the header without a dataset: the record with the most non-empty cells above the first data row. Width alone
 * is not enough, since spreadsheets pad title lines to the table's width.
 */
function headerByShape(records: readonly CsvHeader[]): { header?: CsvHeader; score: number } {
  const asWideAs = ({ columns }: CsvHeader) => records.filter((other) => other.columns.length === columns.length);
  // Under a wrong delimiter, every record has one cell.
  const scoreOf = (record: CsvHeader) => asWideAs(record).length * (record.columns.length > 1 ? 1 : 0.1);
  const typical = best(records.toReversed(), scoreOf);
  if (!typical) return { score: 0 };
  const table = asWideAs(typical);
  const fullest = Math.max(...table.map(filledCells));
  const isLabelled = (record: CsvHeader): boolean =>
    filledCells(record) === 2 && fullest > 2 && isLabel(record.columns[0], false);
  const firstEvent = table.find(
    (record) => holdsData(record) && filledCells(record) * 2 > fullest && !isLabelled(record),
  );
  const above = firstEvent ? records.slice(0, records.indexOf(firstEvent)) : table;
  // Prefer records as wide as the data rows. If there are none, the rows are ragged, so consider every record above.
  const fitting = above.filter((record) => table.includes(record));
  const header = best(fitting.length > 0 ? fitting : above, filledCells) ?? table[0];
  // Break ties in favour of the wider table, and then against the comma, which also occurs in text and numbers.
  const width = typical.columns.length;
  const tieBreak = (width + (width > 1 && typical.delimiter !== ',' ? 0.5 : 0)) / 1000;
  return { header, score: scoreOf(typical) * (holdsData(header) ? 0.5 : 1) + tieBreak };
}

/** The record that names the dataset's time column and the most other fields, or else the most header-like one. */
export function findHeader(text: string, dataset: Dataset | undefined): CsvHeader | undefined {
  const readings = DELIMITERS.map((delimiter) => firstRecords(text, delimiter));
  const inOrder = readings.flat().sort((a, b) => a.start - b.start);
  const named = dataset && best(inOrder, (record) => fieldsNamedBy(record, dataset));
  return named ?? best(readings.map(headerByShape), ({ score }) => score)?.header;
}
