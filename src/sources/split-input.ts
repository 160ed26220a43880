import type { Dataset } from '../model/dataset.js';
import { openContent } from './content.js';
import type { Input, Split, SplitOptions } from './split.js';
import { splitText } from './split-text.js';

/** Cuts an input of any format into splits, in order. A fault of the whole input is thrown, with the input's name. */
export async function* splitInput(input: Input, dataset: Dataset, options: SplitOptions): AsyncGenerator<Split> {
  const content = await openContent(input, options);
  try {
    if (content.isParquet) {
      const { splitParquet } = await import('./split-parquet.js');
      yield* splitParquet(input, content, dataset, options);
    } else {
      yield* splitText(input, content, dataset, options);
    }
  } finally {
    content.reader.close();
  }
}
