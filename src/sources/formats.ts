// Dispatches inputs and their splits to the code for their format.

import type { Dataset } from '../model/schema/dataset.js';
import { openContent } from './io/content.js';
import type { ParquetSplit } from './parquet/split-parquet.js';
import type { Input, ParsedSplit, ReadOptions, Split, SplitOptions } from './split.js';
import { readText } from './text/read-text.js';
import type { TextSplit } from './text/split-text.js';
import { splitText } from './text/split-text.js';

/** Cuts an input of any format into splits, in order. Throws, naming the input, if it cannot be read as a whole. */
export async function* splitInput(input: Input, dataset: Dataset, options: SplitOptions): AsyncGenerator<Split> {
  const content = await openContent(input, options);
  try {
    if (content.isParquet) {
      const { splitParquet } = await import('./parquet/split-parquet.js');
      yield* splitParquet(input, content, dataset, options);
    } else {
      yield* splitText(input, content, dataset, options);
    }
  } finally {
    content.reader.close();
  }
}

/** Parses a split from `splitInput`. Bad records are returned; it throws only if the input can no longer be read. */
export async function readSplit(split: Split, dataset: Dataset, options: ReadOptions): Promise<ParsedSplit> {
  const known = split as TextSplit | ParquetSplit;
  if (known.kind === 'text') return readText(known, dataset, options);
  // Imported on demand, so that workers load the Parquet libraries only if they need them.
  const { readParquet } = await import('./parquet/read-parquet.js');
  return readParquet(known, dataset, options);
}
