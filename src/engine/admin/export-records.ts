// Reads the records of an export: a dataset's rolled-up rows, or its kept events.

import type { Scope } from '../../columnar/row-filter.js';
import { sliceRows } from '../../columnar/row-operations.js';
import { dimensionOf, measureOf, type Rows, valueAt } from '../../columnar/rows.js';
import { type Dataset, type Field, fieldsOf, withoutFields } from '../../model/schema/dataset.js';
import { formatTime, UNIT_MS } from '../../model/time/time.js';
import { toOutput } from '../../model/values/coerce.js';
import { isText } from '../../model/values/values.js';
import { type EventKey, fieldReader, listEvents } from '../../query/events/list-events.js';
import { storedRows } from '../../query/scan/stored-rows.js';
import type { Session } from '../../query/session.js';
import { COUNT_COLUMN, EVENT_COLUMN, summaryColumns } from '../../sources/columns/reserved-columns.js';

const RECORDS_PER_STEP = 256;
const EVENTS_PER_PAGE = 20_000;

export type Cell = ReturnType<typeof toOutput>;

export interface ExportRecords {
  readonly columns: readonly { readonly name: string; readonly isText?: boolean }[];
  /** In small batches. */
  read(session: Session, scope: Scope): AsyncGenerator<Cell[][]>;
}

interface Column {
  readonly name: string;
  readonly isText?: boolean;
  cellsOf(rows: Rows): (row: number) => Cell;
}

function columnsOf(dataset: Dataset): Column[] {
  const tickMs = UNIT_MS[dataset.granularity];
  const columns: Column[] = [
    { name: dataset.time.name, cellsOf: (rows) => (row) => formatTime(rows.ticks[row] * tickMs) },
  ];
  for (const dimension of dataset.dimensions) {
    const cellsOf: Column['cellsOf'] = (rows) => {
      const column = dimensionOf(rows, dimension.name);
      return (row) => toOutput(valueAt(column, row), dimension);
    };
    columns.push({ name: dimension.name, isText: isText(dimension.type), cellsOf });
  }
  columns.push({ name: COUNT_COLUMN, cellsOf: (rows) => (row) => rows.counts[row] });
  for (const measure of dataset.measures) {
    const { count, sum, min, max, residue } = summaryColumns(measure);
    const parts = [
      [count, 'present'],
      [sum, 'sums'],
      [min, 'mins'],
      [max, 'maxes'],
      [residue, 'residues'],
    ] as const;
    for (const [name, part] of parts) {
      const cellsOf: Column['cellsOf'] = (rows) => {
        const { present, [part]: amounts = [] } = measureOf(rows, measure);
        return (row) => (part === 'present' ? present[row] : toOutput(present[row] > 0 ? amounts[row] : null, measure));
      };
      if (name) columns.push({ name, cellsOf });
    }
  }
  return columns;
}

export function rowRecords(dataset: Dataset, isLeftOut: (field: Field) => boolean): ExportRecords {
  const columns = columnsOf(withoutFields(dataset, isLeftOut));
  return {
    columns,
    async *read(session, scope) {
      for await (const rows of storedRows(session, dataset, scope)) {
        for (let start = 0; start < rows.length; start += RECORDS_PER_STEP) {
          const some = sliceRows(rows, start, Math.min(start + RECORDS_PER_STEP, rows.length));
          const readers = columns.map((column) => column.cellsOf(some));
          yield Array.from({ length: some.length }, (_, row) => readers.map((read) => read(row)));
        }
      }
    },
  };
}

/** By time and then id. `isMarked` adds the column by which a load knows the file for an export. */
export function eventRecords(dataset: Dataset, isMarked: boolean, isLeftOut: (field: Field) => boolean): ExportRecords {
  const fields = fieldsOf(dataset).filter((field) => !isLeftOut(field));
  const readers = fields.map((field) => {
    const read = fieldReader(dataset, field);
    return field === dataset.time ? (...event: Parameters<typeof read>) => formatTime(read(...event) as number) : read;
  });
  const columns = fields.map((field) => ({ name: field.name, isText: isText(field.type) }));
  return {
    columns: isMarked ? [...columns, { name: EVENT_COLUMN }] : columns,
    async *read(session, scope) {
      for (let after: EventKey | undefined; ; ) {
        // The deadline holds for each page, since a whole export may take any time.
        session.timeSlicer.restart();
        const page = await listEvents(session, { dataset, scope, wanted: EVENTS_PER_PAGE, newestFirst: false, after });
        for (let start = 0; start < page.length; start += RECORDS_PER_STEP)
          yield page
            .slice(start, start + RECORDS_PER_STEP)
            .map((event) => [...readers.map((read) => read(event)), ...(isMarked ? [1] : [])]);
        if (page.length < EVENTS_PER_PAGE) return;
        after = page[EVENTS_PER_PAGE - 1].key;
      }
    },
  };
}
