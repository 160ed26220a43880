// Samples the start of an input without consuming it.

import { DEFAULT_LIMITS, type Limits } from '../../model/limits.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { prefixError } from '../../util/errors.js';
import type { Sample } from '../cells/cells.js';
import { checkTitle } from '../csv/csv-title.js';
import { ChunkReader } from '../io/chunk-reader.js';
import { type Content, openContent, spoolToFile } from '../io/content.js';
import { fileInput } from '../io/inputs.js';
import { tee } from '../io/tee.js';
import type { Likeness } from '../json/wrappers.js';
import type { Input, SplitOptions } from '../split.js';
import { openText } from '../text/open-text.js';
import { leadLinesOf, readTextHead, SAMPLE_BYTES } from '../text/text-head.js';
import { holdsTimes } from './infer-time.js';

/** How long to wait for a sample to fill. A stream that stays open, such as a log's tail, may never fill one. */
const STREAM_WAIT_MS = 2000;
const INFERENCE_BYTES = 2 * 2 ** 20;

export type SampleOptions = Pick<
  SplitOptions,
  'encoding' | 'scratchDir' | 'signal' | 'flushAfterMs' | 'records' | 'sheet'
> & {
  readonly limits?: Limits;
};

export interface InputSample extends Sample {
  /** How many of the rows fall within the smaller sample from which a load detects number and date formats. */
  readonly earlyRows: number;
  /** Columns that the sample leaves out, each with the name of its type. */
  readonly unsupported?: ReadonlyMap<string, string>;
  /** The path of the list that the rows are from, if the input is wrapped JSON. */
  readonly records?: string;
}

const likenessByValues = (sample: Sample): Likeness => (holdsTimes(sample) ? 'time' : 'none');

async function sampleText(
  content: Content,
  input: Input,
  given: SampleOptions & { readonly limits: Limits },
  dataset?: Dataset,
): Promise<InputSample> {
  const flushAfterMs = input.path ? undefined : (given.flushAfterMs ?? STREAM_WAIT_MS);
  const { reader, records } = await openText(input, content, { ...given, flushAfterMs }, dataset ?? likenessByValues);
  const read = (sampleBytes: number) => readTextHead(reader, { input, sampleBytes, dataset, flushAfterMs });
  const early = await read(SAMPLE_BYTES);
  if (!early) return { columns: [], rows: [], earlyRows: 0 };
  // Do not infer a definition from a file that holds two tables. With a dataset, the load makes this check later.
  if (!dataset) checkTitle(early, input.name);
  const isAllThere = (await reader.peek(0)).length <= SAMPLE_BYTES;
  const head = (dataset || isAllThere ? early : await read(INFERENCE_BYTES)) ?? early;
  const { rows, firstFault } = head.sample;
  if (!dataset && firstFault && rows.length === 0)
    throw prefixError(firstFault.error, `${input.name}, line ${1 + leadLinesOf(head) + firstFault.linesBefore}`);
  return { ...head.sample, earlyRows: early.sample.rows.length, records };
}

/** A stream is copied to a file, since it is too large to replay from memory. */
export async function spooled(input: Input, { signal, scratchDir }: SampleOptions): Promise<Input> {
  const path = await spoolToFile(new ChunkReader(input.open(), signal), scratchDir);
  return { ...(await fileInput(path, input.name)), folders: input.folders, version: input.version };
}

/** With a dataset, takes only the small sample that a load would. Use the returned input in place of `input`. */
export async function sampleInput(
  input: Input,
  given: SampleOptions,
  dataset?: Dataset,
): Promise<{ sample: InputSample; input: Input }> {
  const { preview, replay } = tee(input);
  const options = { ...given, limits: given.limits ?? DEFAULT_LIMITS };
  const content = await openContent(preview, options);
  try {
    if (!content.isParquet) return { sample: await sampleText(content, input, options, dataset), input: replay };
    // Parquet's metadata is at its end.
    const ranges = content.isCompressed ? undefined : input.ranges;
    if (!input.path && !ranges) return await sampleInput(await spooled(replay, options), options, dataset);
    const { ParquetFile } = await import('../parquet/parquet-file.js');
    const source = ranges ?? content.path ?? (await spoolToFile(content.reader, options.scratchDir));
    const file = await ParquetFile.open(source, input.name, options.limits);
    const unsupported = new Map(file.columns.flatMap(({ name, unsupported: type }) => (type ? [[name, type]] : [])));
    const readable = file.columns.filter((column) => !column.unsupported);
    const sample = await file.sample(readable, dataset ? 0 : undefined);
    return { sample: { ...sample, unsupported, earlyRows: sample.rows.length }, input: replay };
  } finally {
    content.reader.close();
  }
}
