// Detects the format of a text from its start, and samples its records.
import { isUtf8 } from 'node:buffer';
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput, withErrorPrefix } from '../../util/errors.js';
import { candidatesFor, wantedAmong } from '../columns/columns.js';
import { invalidText } from '../errors.js';
import type { ChunkReader } from '../io/chunk-reader.js';
import type { Input } from '../split.js';
import { countLineEnds, LINE_BOUNDARIES } from './boundaries.js';
import type { TextHead } from './text-format.js';
import { TEXT_FORMATS } from './text-formats.js';

/** How much of a text a load looks at before it begins. */
export const SAMPLE_BYTES = 256 * 1024;
/** How far into a text to search for the header. */
const HEAD_BYTES_MAX = 4 * 2 ** 20;

export interface HeadOptions {
  readonly input: Pick<Input, 'name' | 'isSheet'>;
  readonly sampleBytes: number;
  /** Helps to tell the header from a title. */
  readonly dataset?: Dataset;
  readonly flushAfterMs?: number;
}

export const leadLinesOf = ({ unit, lead }: TextHead): number => (unit === 'line' ? countLineEnds(lead) : 0);

/** How many lines of `bytes` come before the first that is not UTF-8. */
export function linesBeforeInvalid(bytes: Buffer): number {
  const lines = bytes.toString('latin1').split(/\r\n?|\n/);
  return lines.findIndex((line) => !isUtf8(Buffer.from(line, 'latin1')));
}

function describe(
  bytes: Buffer,
  isWhole: boolean,
  { input: { name, isSheet }, dataset }: HeadOptions,
): TextHead | undefined {
  const wholeLines = isWhole ? bytes : bytes.subarray(0, LINE_BOUNDARIES.scan(bytes));
  // UTF-16 without a byte order mark can be valid UTF-8, so detect it by the NUL beside its first letter.
  const invalidAt = bytes.subarray(0, 2).includes(0) ? 0 : isUtf8(wholeLines) ? -1 : linesBeforeInvalid(wholeLines);
  if (invalidAt >= 0) throw invalidText(`${name}, line ${invalidAt + 1}`, 'utf-8');
  const text = bytes.toString();
  for (const format of isSheet ? [TEXT_FORMATS.csv] : Object.values(TEXT_FORMATS)) {
    const head = withErrorPrefix(`${name}, line 1`, () => format.headOf(text, isWhole, dataset));
    if (head) return isSheet ? { ...head, sample: { ...head.sample, decimalMark: '.' } } : head;
  }
  return undefined;
}

/** Whether a slow stream has sent enough to start: at least one row and, given a dataset, its time column. */
function isEnoughToStart({ sample: { columns, rows } }: TextHead, dataset?: Dataset): boolean {
  if (rows.length === 0 || !dataset) return rows.length > 0;
  return candidatesFor(wantedAmong(dataset, columns), columns)[0].length > 0;
}

/** Returns undefined for blank text. Consumes nothing from the reader. */
export async function readTextHead(reader: ChunkReader, options: HeadOptions): Promise<TextHead | undefined> {
  for (let wanted = options.sampleBytes; ; ) {
    const held = await reader.peek(wanted + 1, performance.now() + (options.flushAfterMs ?? Infinity));
    const isFull = held.length > wanted;
    const isWhole = !isFull && reader.hasEnded;
    const head = describe(held.subarray(0, wanted), isWhole, options);
    if (head && (isWhole || (isFull ? head.sample.rows.length > 0 : isEnoughToStart(head, options.dataset))))
      return head;
    if (isWhole || (isFull && wanted >= HEAD_BYTES_MAX)) {
      if (head || (isWhole && /^[\s,;|"]*$/.test(held.toString()))) return head;
      throw badInput(
        `${options.input.name}, line 1: There is no header row${isWhole ? '' : ` in the first ${HEAD_BYTES_MAX / 2 ** 20} MiB`}. ` +
          'Give CSV, TSV, JSON, Parquet or an access log, and look for an unclosed quote or missing line ends.',
      );
    }
    if (isFull) wanted = HEAD_BYTES_MAX;
    else await reader.peek(held.length + 1);
  }
}
