// Cuts Parquet into splits of rows.

import type { Dataset } from '../../model/schema/dataset.js';
import { badInput, quote, withErrorPrefix } from '../../util/errors.js';
import { isNumeric } from '../cells/cell-readers.js';
import { type CellStyles, learnStyles } from '../cells/cell-styles.js';
import { ColumnCheck } from '../columns/column-checks.js';
import { candidatesFor, matchColumns, wantedAmong, wantedColumns } from '../columns/columns.js';
import { type Content, spoolToFile } from '../io/content.js';
import type { Input, Split, SplitOptions } from '../split.js';
import { type ParquetColumn, ParquetFile } from './parquet-file.js';

/** The typical size of a value in CSV, so that Parquet and CSV splits hold a similar number of rows. */
const BYTES_PER_VALUE = 7;

export interface ParquetSplit extends Split {
  readonly kind: 'parquet';
  readonly name: string;
  readonly path: string;
  /** Indexes of the columns that feed a field. */
  readonly columns: readonly number[];
  readonly styles: CellStyles;
  readonly rowStart: number;
  readonly rowEnd: number;
}

function usedColumns(file: ParquetFile, dataset: Dataset, check: ColumnCheck): number[] {
  const names = file.columns.map(({ name }) => name);
  check.begin(names);
  check.end();
  const used = matchColumns(wantedAmong(dataset, names), names).filter((index) => index >= 0);
  const refused = used.map((index) => file.columns[index]).find(({ unsupported }) => unsupported);
  if (!refused) return [...new Set(used)];
  throw badInput(
    `The column ${quote(refused.name)} has the Parquet type ${refused.unsupported}, which no field can hold. ` +
      'Drop its field, or write the column as a number or as text.',
  );
}

/** The columns that give a number as text, or a time as text or as a number. */
function untypedColumns({ columns }: ParquetFile, dataset: Dataset): ParquetColumn[] {
  const wanted = wantedColumns(dataset);
  const found = candidatesFor(
    wanted,
    columns.map(({ name }) => name),
  );
  return columns.filter(({ fieldType }, index) =>
    wanted.some(({ field = dataset.time }, at) => {
      const isUntyped = field === dataset.time ? fieldType !== 'Timestamp' : isNumeric(field) && fieldType === 'String';
      return isUntyped && found[at].includes(index);
    }),
  );
}

export async function* splitParquet(
  { name, folders }: Input,
  content: Content,
  dataset: Dataset,
  options: SplitOptions,
): AsyncGenerator<ParquetSplit> {
  // Parquet's metadata is at its end, so a stream must be copied to a file first.
  const path = content.path ?? (await spoolToFile(content.reader, options.scratchDir));
  const file = await ParquetFile.open(path, name, options.limits);
  const onNotice = (message: string): void => options.onNotice(`${name}: ${message}`);
  const columns = withErrorPrefix(name, () => usedColumns(file, dataset, new ColumnCheck(dataset, folders, onNotice)));
  file.checkSize(columns.map((index) => file.columns[index]));
  // Check unused columns too, since they go into the hashes by which a load recognizes a repeated file.
  const readable = file.columns.filter(({ unsupported }) => !unsupported);
  await file.checkPages(readable, options.signal);
  // Sample only the untyped columns: decoding blocks the main thread, and typed values have no format to detect.
  const sample = await file.sample(untypedColumns(file, dataset));
  const styles = withErrorPrefix(name, () => learnStyles(dataset, { ...sample, isParquet: true }, folders, onNotice));
  const rowsMax = Math.max(1, options.splitBytes / (columns.length * BYTES_PER_VALUE));
  const totalRows = file.groupRows.reduce((sum, rows) => sum + rows, 0);
  const totalBytes = content.path ? file.sizeBytes : content.inputBytesRead();
  const bytesBefore = (row: number): number => Math.round((totalBytes * row) / totalRows);
  for (const [rowStart, rowEnd] of rowRanges(file.groupRows, rowsMax)) {
    options.signal?.throwIfAborted();
    const inputBytes = bytesBefore(rowEnd) - bytesBefore(rowStart);
    yield {
      kind: 'parquet',
      name,
      path,
      columns,
      styles,
      rowStart,
      rowEnd,
      unit: 'row',
      inputBytes,
      positionsBefore: 0,
      folders,
    };
  }
}

/** Merges small row groups and divides large ones. Ranges align with row groups, so few pages are decoded twice. */
function* rowRanges(groupRows: readonly number[], rowsMax: number): Generator<[start: number, end: number]> {
  let start = 0;
  let groupEnd = 0;
  for (const [index, rows] of groupRows.entries()) {
    groupEnd += rows;
    if (index + 1 < groupRows.length && groupEnd - start + groupRows[index + 1] <= rowsMax) continue;
    const step = Math.ceil((groupEnd - start) / Math.max(1, Math.round((groupEnd - start) / rowsMax)));
    for (; start < groupEnd; start = Math.min(start + step, groupEnd)) yield [start, Math.min(start + step, groupEnd)];
  }
}
