// Reads one split of Parquet.
import type { Dataset } from '../../model/schema/dataset.js';
import { Collector } from '../columns/collector.js';
import { addHashes, columnSeed, finishRecordHash, hashCell } from '../columns/record-hash.js';
import type { ParsedSplit, ReadOptions } from '../split.js';
import { cellOf, ParquetFile } from './parquet-file.js';
import type { ParquetSplit } from './split-parquet.js';

/** A load recognizes an input by the hash of its first valid row, which is assumed to be among this many. */
const FIRST_ROWS_HASHED = 64;

/** Hashes rows over all supported columns, even those that feed no field. Reads one at a time, to bound memory. */
async function hashRows(file: ParquetFile, rowStart: number, rowEnd: number): Promise<Float64Array> {
  const sums = new Float64Array(rowEnd - rowStart);
  for (const column of sums.length > 0 ? file.columns.filter(({ unsupported }) => !unsupported) : []) {
    file.checkSize([column]);
    const [values] = await file.read([column], rowStart, rowEnd);
    const seed = columnSeed(column.name);
    for (let row = 0; row < sums.length; row++)
      sums[row] = addHashes(sums[row], hashCell(cellOf(column, values[row]), seed));
  }
  return sums.map(finishRecordHash);
}

function asJson(names: readonly string[], cells: readonly unknown[]): string {
  const record = Object.fromEntries(names.map((name, index) => [name, cells[index]]));
  return JSON.stringify(record, (_, value) => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
    return typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value)) ? String(value) : value;
  });
}

export async function readParquet(split: ParquetSplit, dataset: Dataset, options: ReadOptions): Promise<ParsedSplit> {
  const file = await ParquetFile.open(split.path, split.name, options.limits);
  const columns = split.columns.map((index) => file.columns[index]);
  const names = columns.map(({ name }) => name);
  const values = await file.read(columns, split.rowStart, split.rowEnd);
  const length = split.rowEnd - split.rowStart;
  const firstRows = split.rowStart === 0 ? Math.min(length, FIRST_ROWS_HASHED) : 0;
  const hashes = await hashRows(file, split.rowStart, split.rowStart + (options.hashesEveryRow ? length : firstRows));
  const collector = new Collector(dataset, options, length, split.folders);
  const add = collector.adderFor(names, split.styles, false);
  const cells: unknown[] = columns.map(() => null);
  for (let row = 0; row < length && !collector.hasStopped; row++) {
    for (let index = 0; index < columns.length; index++) cells[index] = cellOf(columns[index], values[index][row]);
    if (row < hashes.length && collector.wantsHash) collector.setHash(hashes[row]);
    try {
      add(cells);
    } catch (error) {
      collector.reject(error, row, asJson(names, cells));
    }
  }
  return collector.finish(length);
}
