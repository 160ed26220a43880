// Samples the start of an input without consuming it.

import { DEFAULT_LIMITS, type Limits } from '../../model/limits.js';
import type { Dataset } from '../../model/schema/dataset.js';
import type { Sample } from '../cells/cells.js';
import { checkTitle } from '../csv/csv-title.js';
import { ChunkReader } from '../io/chunk-reader.js';
import { type Content, openContent, spoolToFile } from '../io/content.js';
import { fileInput } from '../io/inputs.js';
import type { Input, SplitOptions } from '../split.js';
import { readTextHead, SAMPLE_BYTES } from '../text/text-head.js';

/** How long to wait for a sample to fill. A stream that stays open, such as a log's tail, may never fill one. */
const STREAM_WAIT_MS = 2000;
const INFERENCE_BYTES = 2 * 2 ** 20;

export type SampleOptions = Pick<SplitOptions, 'encoding' | 'scratchDir' | 'signal' | 'flushAfterMs'> & {
  readonly limits?: Limits;
};

export interface InputSample extends Sample {
  /** How many of the rows fall within the smaller sample from which a load detects number and date formats. */
  readonly earlyRows: number;
  /** Columns that the sample leaves out, each with the name of its type. */
  readonly unsupported?: ReadonlyMap<string, string>;
}

/** Splits a one-shot stream in two: `preview` reads its start, and `replay` then yields it from the beginning. */
function tee(input: Input): { preview: Input; replay: Input } {
  const source = input.open()[Symbol.asyncIterator]();
  // Promises are kept, not chunks, since the preview may end while a read is under way.
  const reads: Promise<IteratorResult<Buffer>>[] = [];
  let isReplaying = false;
  async function* preview(): AsyncGenerator<Buffer> {
    while (!isReplaying) {
      const read = source.next();
      reads.push(read);
      const { done, value } = await read;
      if (done) return;
      yield value;
    }
  }
  async function* replay(): AsyncGenerator<Buffer> {
    isReplaying = true;
    try {
      for (;;) {
        const { done, value } = await (reads.shift() ?? source.next());
        if (done) return;
        yield value;
      }
    } finally {
      await source.return?.();
    }
  }
  return { preview: { ...input, open: preview }, replay: { ...input, open: replay } };
}

async function sampleText(
  { reader }: Content,
  input: Input,
  options: SampleOptions,
  dataset?: Dataset,
): Promise<InputSample> {
  const flushAfterMs = input.path ? undefined : (options.flushAfterMs ?? STREAM_WAIT_MS);
  const read = (sampleBytes: number) => readTextHead(reader, { name: input.name, sampleBytes, dataset, flushAfterMs });
  const early = await read(SAMPLE_BYTES);
  if (!early) return { columns: [], rows: [], earlyRows: 0 };
  // Do not infer a definition from a file that holds two tables. With a dataset, the load makes this check later.
  if (!dataset) checkTitle(early, input.name);
  const isAllThere = (await reader.peek(0)).length <= SAMPLE_BYTES;
  const head = dataset || isAllThere ? early : await read(INFERENCE_BYTES);
  return { ...(head ?? early).sample, earlyRows: early.sample.rows.length };
}

/** With a dataset, takes only the small sample that a load would. Use the returned input in place of `input`. */
export async function sampleInput(
  input: Input,
  options: SampleOptions,
  dataset?: Dataset,
): Promise<{ sample: InputSample; input: Input }> {
  const { preview, replay } = input.path ? { preview: input, replay: input } : tee(input);
  const { limits = DEFAULT_LIMITS } = options;
  const content = await openContent(preview, { ...options, limits });
  try {
    if (!content.isParquet) return { sample: await sampleText(content, input, options, dataset), input: replay };
    if (!input.path) {
      // Parquet's metadata is at its end, and the whole stream is too large to replay from memory, so copy it to a
      // file.
      const path = await spoolToFile(new ChunkReader(replay.open(), options.signal), options.scratchDir);
      return await sampleInput(await fileInput(path, input.name), options, dataset);
    }
    const { ParquetFile } = await import('../parquet/parquet-file.js');
    const file = await ParquetFile.open(
      content.path ?? (await spoolToFile(content.reader, options.scratchDir)),
      input.name,
      limits,
    );
    const unsupported = new Map(file.columns.flatMap(({ name, unsupported: type }) => (type ? [[name, type]] : [])));
    const readable = file.columns.filter((column) => !column.unsupported);
    const sample = await file.sample(readable, dataset ? 0 : undefined);
    return { sample: { ...sample, unsupported, earlyRows: sample.rows.length }, input };
  } finally {
    content.reader.close();
  }
}
