// Cuts Parquet into splits of rows.
import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Dataset } from '../model/dataset.js';
import { badInput, locate, quote } from '../model/errors.js';
import { type CellStyles, learnStyles } from './cell-styles.js';
import type { Sample } from './cells.js';
import { checkColumns, matchColumns, wantedColumns } from './columns.js';
import type { Content } from './content.js';
import { type ParquetColumn, ParquetFile } from './parquet-file.js';
import { COUNT_COLUMN } from './reserved-columns.js';
import type { Split, SplitOptions } from './split.js';

/** About what a value takes in CSV, so that splits of either hold a like number of rows. */
const BYTES_PER_VALUE = 7;
const SAMPLE_ROWS = 5000;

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

/** Parquet's index is at its end, so a stream is first kept in a file. */
export async function seekablePath({ path, reader }: Content, scratchDir: string): Promise<string> {
  if (path) return path;
  await mkdir(scratchDir, { recursive: true });
  const copy = join(scratchDir, `${randomUUID()}.parquet`);
  await pipeline(reader, createWriteStream(copy));
  return copy;
}

export async function sampleParquet(file: ParquetFile, columns: readonly ParquetColumn[]): Promise<Sample> {
  const length = columns.length > 0 ? Math.min(file.groupRows.find((rows) => rows > 0) ?? 0, SAMPLE_ROWS) : 0;
  const values = length > 0 ? await file.read(columns, 0, length) : [];
  const rows = Array.from({ length }, (_, row) =>
    columns.map(({ toCell }, index) =>
      (values[index][row] ?? null) === null ? null : toCell(values[index][row] as never),
    ),
  );
  return { columns: columns.map(({ name }) => name), rows };
}

function usedColumns(file: ParquetFile, dataset: Dataset, onNotice: (message: string) => void): number[] {
  const names = file.columns.map(({ name }) => name);
  checkColumns(dataset, names, onNotice);
  const used = matchColumns(wantedColumns(dataset, names.includes(COUNT_COLUMN)), names).filter((index) => index >= 0);
  const refused = used.map((index) => file.columns[index]).find(({ unsupported }) => unsupported);
  if (!refused) return [...new Set(used)];
  throw badInput(
    `The column ${quote(refused.name)} has the Parquet type ${refused.unsupported}, which no field can hold. ` +
      'Drop its field, or write the column as a number or as text.',
  );
}

export async function* splitParquet(
  name: string,
  content: Content,
  dataset: Dataset,
  options: SplitOptions,
): AsyncGenerator<ParquetSplit> {
  const path = await seekablePath(content, options.scratchDir);
  const file = await ParquetFile.open(path, name);
  const naming = <Result>(check: () => Result): Result => {
    try {
      return check();
    } catch (error) {
      throw locate(error, name);
    }
  };
  const columns = naming(() => usedColumns(file, dataset, (message) => options.onNotice(`${name}: ${message}`)));
  const sample = await sampleParquet(
    file,
    columns.map((index) => file.columns[index]),
  );
  const styles = naming(() => learnStyles(dataset, sample));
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
    };
  }
}

/** Joins small row groups and parts large ones. Edges follow the groups', so that few pages are decoded twice. */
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
