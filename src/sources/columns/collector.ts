// Converts one split's records into rows, and collects those that fail as bad records.

import { RowsBuilder } from '../../columnar/rows-builder.js';
import type { Dataset, Field } from '../../model/schema/dataset.js';
import { formatTime } from '../../model/time/time.js';
import type { Value } from '../../model/values/values.js';
import { badInput, quote, TallyError } from '../../util/errors.js';
import type { Exact } from '../../util/exact.js';
import { type CellReader, type CellStyle, timeReader, valueReader } from '../cells/cell-readers.js';
import type { CellStyles } from '../cells/cell-styles.js';
import { NULL_SPELLING } from '../cells/cells.js';
import { unescapeExportText } from '../csv/spreadsheet-text.js';
import type { FolderValues } from '../io/folders.js';
import type { BadRecord, ParsedSplit, ReadOptions } from '../split.js';
import { matchColumns, wantedColumns } from './columns.js';
import { COUNT_COLUMN } from './reserved-columns.js';
import { readCount, summaryReader } from './summaries.js';

/** Adds a record, or throws a `TallyError` and adds nothing. The caller may reuse the `cells` array. */
export type AddRecord = (cells: readonly unknown[]) => void;

/** Ties a field to the column that feeds it. */
interface FieldBinding {
  readonly field: Field;
  readonly column: string;
  /** The column's index in a record, or -1 if the input lacks it. */
  readonly index: number;
  /** The field's value from a `key=value` folder, used when a record lacks the column. */
  readonly folderCell: string | null;
  readonly read: CellReader;
}

function withColumnContext(error: unknown, { field, column }: FieldBinding, cell?: unknown): unknown {
  if (!(error instanceof TallyError)) return error;
  const line = `${field.name}: ${field.type}${field.required && field.type !== 'Timestamp' ? '!' : ''}`;
  const hint = field.type === 'Timestamp' ? '' : ` The definition says \`${line}\`.`;
  const mayMeanNull = hint !== '' && typeof cell === 'string' && NULL_SPELLING.test(cell);
  const nullHint = mayMeanNull ? ' If the value means null, list it in @source(nullIf:).' : '';
  return new TallyError(error.code, `column ${quote(column)}: ${error.message}${hint}${nullHint}`);
}

function cellOf({ index, folderCell }: FieldBinding, cells: readonly unknown[]): unknown {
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
    const timeMs = binding.read(cellOf(binding, cells)) as number;
    if (!within || (timeMs >= within.fromMs && timeMs < within.toMs)) return timeMs;
    throw badInput(`The time is ${formatTime(timeMs)}. ${timeMs < within.fromMs ? within.tooEarly : within.tooLate}`);
  } catch (error) {
    throw withColumnContext(error, binding);
  }
}

export class Collector {
  readonly #dataset: Dataset;
  readonly #options: ReadOptions;
  readonly #builder: RowsBuilder;
  readonly #badRecords: BadRecord[] = [];
  readonly #folders: FolderValues;
  readonly #rowHashes: number[] = [];
  #firstRecordHash: number | undefined;

  constructor(dataset: Dataset, options: ReadOptions, expectedRows: number, folders: FolderValues = []) {
    this.#folders = folders;
    this.#dataset = dataset;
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
    const dataset = this.#dataset;
    const isExport = columns.includes(COUNT_COLUMN);
    const wanted = wantedColumns(dataset, isExport);
    const indexes = matchColumns(wanted, columns);
    const folderKeys = this.#folders.map(([key]) => key);
    const folderIndexes = matchColumns(wanted, folderKeys);
    const bind = (declared: Field): FieldBinding => {
      const at = wanted.findIndex(({ field }) => field === declared);
      const field = isExport ? { ...declared, source: {} } : declared;
      const style: CellStyle = isExport ? { emptyIsNull, mark: '.' } : { ...styles.get(field.name), emptyIsNull };
      return {
        field,
        column: columns[indexes[at]] ?? field.source.column ?? field.name,
        index: indexes[at],
        folderCell: this.#folders[folderIndexes[at]]?.[1] || null,
        read: this.#readerFor(field, style, isExport),
      };
    };
    if (!isExport) return this.#eventAdder(bind);
    return this.#exportAdder(bind, new Map(wanted.map(({ column }, at) => [column, indexes[at]])));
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

  #readerFor(field: Field, style: CellStyle, isExport: boolean): CellReader {
    const { timeUnit, eventId } = this.#dataset;
    const { textLength } = this.#options.limits;
    if (field.type === 'Timestamp') return timeReader(field, timeUnit, style);
    const isEscaped = isExport && style.emptyIsNull && (field.type === 'String' || field.type === 'ID');
    const read = valueReader(field, isEscaped ? {} : style, textLength);
    if (isEscaped) return (cell) => read(unescapeExportText(cell));
    return field === eventId?.field ? idReader(read) : read;
  }

  #eventAdder(bind: (field: Field) => FieldBinding): AddRecord {
    const { time, dimensions, measures, eventId } = this.#dataset;
    const timeBinding = bind(time);
    const idBindings = eventId ? [bind(eventId.field)] : [];
    const dimensionBindings = dimensions.map(bind);
    const measureBindings = measures.map(bind);
    const id: Value[] = [null];
    const tuple: Value[] = dimensions.map(() => null);
    const amounts: (Exact | null)[] = measures.map(() => null);
    const { within } = this.#options;
    const builder = this.#builder;
    return (cells) => {
      const timeMs = readTime(timeBinding, cells, within);
      readFields(dimensionBindings, cells, tuple);
      if (measureBindings.length > 0) readFields(measureBindings, cells, amounts);
      if (eventId) readFields(idBindings, cells, id);
      builder.add(timeMs, tuple, amounts, id[0]?.toString() ?? null);
    };
  }

  #exportAdder(bind: (field: Field) => FieldBinding, indexOf: ReadonlyMap<string, number>): AddRecord {
    const { time, dimensions, measures } = this.#dataset;
    const timeBinding = bind(time);
    const dimensionBindings = dimensions.map(bind);
    const summaryReaders = measures.map(summaryReader);
    const tuple: Value[] = dimensions.map(() => null);
    return (cells) => {
      const cellNamed = (column: string): unknown => cells[indexOf.get(column) as number];
      const timeMs = readTime(timeBinding, cells, this.#options.within);
      readFields(dimensionBindings, cells, tuple);
      const count = readCount(cellNamed);
      const summaries = summaryReaders.map((read) => read(cellNamed, count));
      this.#builder.addRolledUp(timeMs, tuple, count, summaries);
    };
  }
}
