// Converts one split's records into rows, and collects those that fail as bad records.

import { RowsBuilder } from '../../columnar/rows-builder.js';
import type { Dataset, Field } from '../../model/schema/dataset.js';
import { isText, type Value } from '../../model/values/values.js';
import { TallyError } from '../../util/errors.js';
import type { Exact } from '../../util/exact.js';
import { type CellReader, type CellStyle, timeReader, valueReader } from '../cells/cell-readers.js';
import type { CellStyles } from '../cells/cell-styles.js';
import { joinTimeParts } from '../cells/time-parts.js';
import { CsvEventAdder } from '../csv/csv-events.js';
import type { CsvTokenizer } from '../csv/csv-tokenizer.js';
import { unescapeExportText } from '../csv/spreadsheet-text.js';
import type { FolderValues } from '../io/folders.js';
import type { BadRecord, ParsedSplit, ReadOptions } from '../split.js';
import { matchColumns, wantedColumns } from './columns.js';
import { checkWithin, type EventBindings, type FieldBinding, withColumnContext } from './field-binding.js';
import { exportKindOf } from './reserved-columns.js';
import { readCount, summaryReader } from './summaries.js';

/** Adds a record, or throws a `TallyError` and adds nothing. The caller may reuse the `cells` array. */
export type AddRecord = (cells: readonly unknown[]) => void;

function cellOf({ index, folderCell }: Pick<FieldBinding, 'index' | 'folderCell'>, cells: readonly unknown[]): unknown {
  const cell = index < 0 ? undefined : cells[index];
  return cell === undefined ? folderCell : cell;
}

/**
 * Reads a blank event id as no id in every format, since CSV cannot tell the two apart. Otherwise all events with a
 * blank id would be duplicates of each other.
 */
function idReader(read: CellReader): CellReader {
  return (cell) => read(typeof cell === 'string' && cell.trim() === '' ? null : cell);
}

function readFields(bindings: readonly FieldBinding[], cells: readonly unknown[], values: Value[]): void {
  let at = 0;
  try {
    for (; at < bindings.length; at++) values[at] = bindings[at].read(cellOf(bindings[at], cells));
  } catch (error) {
    throw withColumnContext(error, bindings[at], cellOf(bindings[at], cells));
  }
}

/** Separate from `readFields` so that each call site sees one kind of reader, which V8 can then inline. */
function readTime(binding: FieldBinding, cells: readonly unknown[], within: ReadOptions['within']): number {
  try {
    const cell = binding.parts
      ? joinTimeParts(binding.parts.map((part) => cellOf(part, cells)))
      : cellOf(binding, cells);
    const timeMs = binding.read(cell) as number;
    checkWithin(timeMs, within);
    return timeMs;
  } catch (error) {
    throw withColumnContext(error, binding);
  }
}

export class Collector {
  readonly dataset: Dataset;
  readonly #options: ReadOptions;
  readonly #builder: RowsBuilder;
  readonly #badRecords: BadRecord[] = [];
  readonly #folders: FolderValues;
  readonly #rowHashes: number[] = [];
  #firstRecordHash: number | undefined;

  constructor(dataset: Dataset, options: ReadOptions, expectedRows: number, folders: FolderValues = []) {
    this.#folders = folders;
    this.dataset = dataset;
    this.#options = options;
    this.#builder = new RowsBuilder(dataset, expectedRows);
  }

  /** Whether a bad record has ended the reading. */
  get hasStopped(): boolean {
    return this.#badRecords.length > 0 && !this.#options.keepsGoing;
  }

  /** Whether `setHash` must be called before the next record is added. */
  get wantsHash(): boolean {
    return this.#options.hashesEveryRow === true || this.#builder.length === 0;
  }

  setHash(hash: number): void {
    this.#firstRecordHash ??= hash;
    // Indexed by row, so if this record turns out to be bad, the next record's hash overwrites it.
    this.#rowHashes[this.#builder.length] = hash;
  }

  /** Makes the function that adds records whose cells are in the order of `columns`. */
  adderFor(columns: readonly string[], styles: CellStyles, emptyIsNull: boolean): AddRecord {
    const bindings = this.#bind(columns, styles, emptyIsNull);
    return exportKindOf(columns) === 'rows' ? this.#rowAdder(bindings, columns) : this.#eventAdder(bindings);
  }

  /** The same for CSV records that are ranges of `bytes`. */
  csvAdderFor(bytes: Buffer, columns: readonly string[], styles: CellStyles): { add(record: CsvTokenizer): void } {
    if (!exportKindOf(columns))
      return new CsvEventAdder(bytes, this.dataset, this.#bind(columns, styles, true), this.#builder, this.#options);
    const addExported = this.adderFor(columns, styles, true);
    return { add: (record) => addExported(record.texts()) };
  }

  /** Keeps a bad record. Any error other than a `TallyError` is rethrown. */
  reject(error: unknown, offset: number, text: string): void {
    if (!(error instanceof TallyError)) throw error;
    this.#badRecords.push({ offset, problem: error.message, text });
  }

  finish(positions: number): ParsedSplit {
    const rows = this.#builder.finish();
    return {
      rows,
      rowHashes: Float64Array.from(this.#rowHashes).subarray(0, rows.length),
      firstRecordHash: this.#firstRecordHash,
      positions,
      badRecords: this.#badRecords,
    };
  }

  #bind(columns: readonly string[], styles: CellStyles, emptyIsNull: boolean): EventBindings {
    const dataset = this.dataset;
    const kind = exportKindOf(columns);
    const isExport = kind !== undefined;
    const wanted = wantedColumns(dataset, kind);
    const indexes = matchColumns(wanted, columns);
    const folderKeys = this.#folders.map(([key]) => key);
    const folderIndexes = matchColumns(wanted, folderKeys);
    const placeOf = (at: number) => ({
      index: indexes[at] ?? -1,
      folderCell: this.#folders[folderIndexes[at]]?.[1] || null,
    });
    const bind = (declared: Field): FieldBinding => {
      const at = wanted.findIndex(({ field }) => field === declared);
      const parts = wanted.flatMap(({ field }, part) => (field === declared ? placeOf(part) : []));
      const field = isExport ? { ...declared, source: {} } : declared;
      const style: CellStyle = isExport ? { emptyIsNull, mark: '.' } : { ...styles.get(field.name), emptyIsNull };
      return {
        field,
        column: columns[indexes[at]] ?? field.source.column ?? field.name,
        ...placeOf(at),
        parts: parts.length > 1 ? parts : undefined,
        style,
        read: this.#readerFor(field, style, isExport),
      };
    };
    const { time, dimensions, measures, eventId } = dataset;
    return {
      time: bind(time),
      dimensions: dimensions.map(bind),
      // An export of rows has summaries in place of measures, and no ids.
      measures: kind === 'rows' ? [] : measures.map(bind),
      id: eventId && kind !== 'rows' ? bind(eventId.field) : undefined,
    };
  }

  #readerFor(field: Field, style: CellStyle, isExport: boolean): CellReader {
    const { timeUnit, eventId } = this.dataset;
    const { textLength } = this.#options.limits;
    if (field.type === 'Timestamp') return timeReader(field, timeUnit, style);
    const isEscaped = isExport && style.emptyIsNull && isText(field.type);
    const readValue = valueReader(field, isEscaped ? {} : style, textLength);
    const read = field.name === eventId?.field.name ? idReader(readValue) : readValue;
    return isEscaped ? (cell) => read(unescapeExportText(cell)) : read;
  }

  #eventAdder({ time, dimensions, measures, id: idBinding }: EventBindings): AddRecord {
    const idBindings = idBinding ? [idBinding] : [];
    const id: Value[] = [null];
    const tuple: Value[] = dimensions.map(() => null);
    const amounts: (Exact | null)[] = measures.map(() => null);
    const { within } = this.#options;
    const builder = this.#builder;
    return (cells) => {
      const timeMs = readTime(time, cells, within);
      readFields(dimensions, cells, tuple);
      if (measures.length > 0) readFields(measures, cells, amounts);
      if (idBinding) readFields(idBindings, cells, id);
      builder.add(timeMs, tuple, amounts, id[0]?.toString() ?? null);
    };
  }

  #rowAdder({ time, dimensions }: EventBindings, columns: readonly string[]): AddRecord {
    const wanted = wantedColumns(this.dataset, 'rows');
    const indexOf = new Map(matchColumns(wanted, columns).map((index, at) => [wanted[at].column, index]));
    const summaryReaders = this.dataset.measures.map(summaryReader);
    const tuple: Value[] = dimensions.map(() => null);
    return (cells) => {
      const cellNamed = (column: string): unknown => cells[indexOf.get(column) as number];
      const timeMs = readTime(time, cells, this.#options.within);
      readFields(dimensions, cells, tuple);
      const count = readCount(cellNamed);
      const summaries = summaryReaders.map((read) => read(cellNamed, count));
      this.#builder.addRolledUp(timeMs, tuple, count, summaries);
    };
  }
}
