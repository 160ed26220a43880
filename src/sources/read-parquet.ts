// Reads one split of Parquet.
import type { Dataset } from '../model/dataset.js';
import { Collector } from './collector.js';
import { cellOf, ParquetFile } from './parquet-file.js';
import type { ParsedSplit, ReadOptions } from './split.js';
import type { ParquetSplit } from './split-parquet.js';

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
  const collector = new Collector(dataset, options, length);
  const add = collector.adderFor(names, split.styles, false);
  const cells: unknown[] = columns.map(() => null);
  for (let row = 0; row < length && !collector.hasStopped; row++) {
    for (let index = 0; index < columns.length; index++) cells[index] = cellOf(columns[index], values[index][row]);
    try {
      add(cells);
    } catch (error) {
      collector.reject(error, row, asJson(names, cells));
    }
  }
  return collector.finish(length);
}
