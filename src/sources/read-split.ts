import type { Dataset } from '../model/dataset.js';
import { readText } from './read-text.js';
import type { ParsedSplit, ReadOptions, Split } from './split.js';
import type { ParquetSplit } from './split-parquet.js';
import type { TextSplit } from './split-text.js';

/** Reads what `splitInput` gave. It throws only if the input itself can no longer be read. */
export async function readSplit(split: Split, dataset: Dataset, options: ReadOptions): Promise<ParsedSplit> {
  const known = split as TextSplit | ParquetSplit;
  if (known.kind === 'text') return readText(known, dataset, options);
  // A worker that meets no Parquet is spared its libraries.
  const { readParquet } = await import('./read-parquet.js');
  return readParquet(known, dataset, options);
}
