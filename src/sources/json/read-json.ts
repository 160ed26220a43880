// Reads the records of one split of JSON.
import type { Dataset } from '../../model/schema/dataset.js';
import type { CellStyles } from '../cells/cell-styles.js';
import type { Collector } from '../columns/collector.js';
import { type WantedColumn, wantedColumns } from '../columns/columns.js';
import { addHashes, columnSeed, finishRecordHash, hashCell } from '../columns/record-hash.js';
import { COUNT_COLUMN, EVENT_COLUMN, type ExportKind } from '../columns/reserved-columns.js';
import { columnFinder } from './json-columns.js';
import type { JsonPaths } from './json-paths.js';
import { type JsonObject, longNumbersIn, mayHoldLongNumbers, parseJsonRecord, visitLeaves } from './json-records.js';

/** `longNumbers` are those of `longNumbersIn(text)`. */
export function recordAdder(
  dataset: Dataset,
  styles: CellStyles,
  collector: Collector,
  kind?: ExportKind,
): (record: JsonObject, text: string, longNumbers: readonly number[] | undefined) => void {
  const wanted = wantedColumns(dataset, kind);
  const columns = [...new Set(wanted.map(({ column }) => column))];
  const finders = columns.map((column) => {
    const { fallbacks = [] } = wanted.find((each) => each.column === column) as WantedColumn;
    return [column, ...fallbacks]
      .map((name) => columnFinder(name, new Set(columns)))
      .reduce((find, findNext) => (record) => find(record) ?? findNext(record));
  });
  const exactIndexes = wanted.flatMap(({ column, field }) => (field?.type === 'Float' ? [] : columns.indexOf(column)));
  const add = collector.adderFor(columns, styles, false);
  const cells: unknown[] = columns.map(() => null);
  const fillCells = (record: JsonObject): void => {
    for (let index = 0; index < finders.length; index++) cells[index] = finders[index](record);
  };
  return (record, text, longNumbers) => {
    fillCells(record);
    // The exact parser is slow, so it runs only if a number that may have been rounded feeds an exact field.
    if (longNumbers && exactIndexes.some((index) => longNumbers.includes(cells[index] as number))) {
      fillCells(parseJsonRecord(text, true));
    }
    add(cells);
  };
}

function hashJsonRecord(record: JsonObject): number {
  let sum = 0;
  visitLeaves(record, (path, value) => {
    sum = addHashes(sum, hashCell(value, columnSeed(path)));
  });
  return finishRecordHash(sum);
}

/**
 * Makes the function that adds one record of `splitText`. For a bad record it throws a `TallyError` and adds nothing.
 */
export function jsonAdder(
  splitText: string,
  dataset: Dataset,
  styles: CellStyles,
  collector: Collector,
  paths: JsonPaths | undefined,
): (text: string) => void {
  const addEvent = recordAdder(dataset, styles, collector);
  const addExportedEvent = recordAdder(dataset, styles, collector, 'events');
  const addExportedRow = recordAdder(dataset, styles, collector, 'rows');
  const isAtRisk = mayHoldLongNumbers(splitText);
  return (text) => {
    const record = parseJsonRecord(text, false);
    const addSingle = record[EVENT_COLUMN] === undefined ? addEvent : addExportedEvent;
    const add = record[COUNT_COLUMN] === undefined ? addSingle : addExportedRow;
    const longNumbers = isAtRisk ? longNumbersIn(text) : undefined;
    paths?.add(record);
    if (collector.wantsHash) collector.setHash(hashJsonRecord(longNumbers ? parseJsonRecord(text, true) : record));
    add(record, text, longNumbers);
  };
}
