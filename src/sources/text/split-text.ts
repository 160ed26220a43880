// Cuts text of any format into splits.

import { isUtf8 } from 'node:buffer';
import { describeBytes, type Limits, raiseLimitHint } from '../../model/limits.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { formatCount, limitExceeded, pluralize, quote, withErrorPrefix } from '../../util/errors.js';
import { type CellStyles, learnStyles } from '../cells/cell-styles.js';
import { ColumnCheck } from '../columns/column-checks.js';
import { matchColumns, wantedAmong } from '../columns/columns.js';
import { checkTitle, noticeTitle } from '../csv/csv-title.js';
import { invalidText } from '../errors.js';
import { type Content, openContent } from '../io/content.js';
import type { Input, Split, SplitOptions } from '../split.js';
import { countLineEnds } from './boundaries.js';
import { type Cut, cutRecords } from './cut-records.js';
import { openText } from './open-text.js';
import type { TextForm, TextHead } from './text-format.js';
import { TEXT_FORMATS } from './text-formats.js';
import { leadLinesOf, linesBeforeInvalid, readTextHead, SAMPLE_BYTES } from './text-head.js';

interface FileRange {
  readonly path: string;
  readonly start: number;
  readonly bytes: number;
}

export interface TextSplit extends Split {
  readonly kind: 'text';
  readonly name: string;
  readonly form: TextForm;
  readonly styles: CellStyles;
  /** Valid UTF-8. */
  readonly text: FileRange | Uint8Array;
}

/** `isWhole` says whether the sample holds every record. */
function checkHead(head: TextHead, check: ColumnCheck, isWhole: boolean, keepsGoing: boolean | undefined): void {
  const { form, sample } = head;
  if (!form.columns && sample.rows.length === 0) return;
  if (!form.columns && !isWhole) {
    const scope = ` in the first ${pluralize(sample.rows.length, 'record')}`;
    check.begin(sample.columns, { scope, mayLackRequired: keepsGoing });
    return;
  }
  check.begin(sample.columns);
  check.end();
}

/**
 * Describes a byte offset for an error. Splitting does not count lines, so a file is read again to find the line
 * number. A stream cannot be, and gets the byte offset.
 */
async function locationOf(
  input: Input,
  dataset: Dataset,
  options: SplitOptions,
  offset: number,
  linesAfter: number,
): Promise<string> {
  if (!input.path && offset > 0) return `${input.name}, after byte ${formatCount(offset)}`;
  let lines = 1 + linesAfter;
  let left = offset;
  let endsInCr = false;
  for await (const chunk of offset > 0
    ? (await openText(input, await openContent(input, options), { ...options, onNotice: undefined }, dataset)).reader
    : []) {
    const text = chunk.toString('latin1', 0, left);
    lines += countLineEnds(text) - (endsInCr && text.startsWith('\n') ? 1 : 0);
    endsInCr = text.endsWith('\r');
    left -= text.length;
    if (left === 0) break;
  }
  return `${input.name}, line ${lines}`;
}

function overlong(location: string, start: Buffer, { recordBytes }: Limits): Error {
  return limitExceeded(
    `${location}: The record that starts ${quote(start.toString('utf8', 0, 200).trimStart())} is longer than ` +
      `${describeBytes(recordBytes)}. Look for an unclosed quote or bracket or for missing line ends, ${raiseLimitHint('recordBytes')}`,
  );
}

/** Copies a cut to memory that a worker can read. */
function shared({ pieces, bytes }: Cut): Uint8Array {
  const target = new Uint8Array(new SharedArrayBuffer(bytes));
  pieces.reduce((at, piece) => at + piece.copy(target, at), 0);
  return target;
}

/** Joins pieces only where a character spans them, which spares a copy of the whole cut. */
function isValidText({ pieces }: Cut): boolean {
  let unfinished: Buffer = Buffer.alloc(0);
  for (const piece of pieces) {
    let first = 0;
    while (first < piece.length && isContinuation(piece[first])) first++;
    unfinished = Buffer.concat([unfinished, piece.subarray(0, first)]);
    if (first === piece.length) continue;
    let last = piece.length - 1;
    while (isContinuation(piece[last])) last--;
    if (!isUtf8(unfinished) || !isUtf8(piece.subarray(first, last))) return false;
    unfinished = piece.subarray(last);
  }
  return isUtf8(unfinished);
}

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80;
}

export async function* splitText(
  input: Input,
  content: Content,
  dataset: Dataset,
  options: SplitOptions,
): AsyncGenerator<TextSplit> {
  const { name, folders } = input;
  const onNotice = (message: string): void => options.onNotice(`${name}: ${message}`);
  // Time-based flushing is only for streams: a file's sample and splits must not depend on the clock.
  const flushAfterMs = input.path ? undefined : options.flushAfterMs;
  const { reader, path, inputBytesRead, records } = await openText(
    input,
    content,
    { ...options, flushAfterMs },
    dataset,
  );
  if (records !== undefined) onNotice(`Reading the events in its list ${quote(records)}.`);
  const head = await readTextHead(reader, { flushAfterMs, input, dataset, sampleBytes: SAMPLE_BYTES });
  if (!head) return onNotice('The file is empty.');
  const { unit } = head;
  let { form } = head;
  const format = TEXT_FORMATS[form.format];
  const isWhole = reader.hasEnded && (await reader.peek(0)).length <= SAMPLE_BYTES;
  checkTitle(head, name);
  const styles = withErrorPrefix(name, () => {
    checkHead(head, new ColumnCheck(dataset, folders, onNotice), isWhole, options.keepsGoing);
    if (form.columns) matchColumns(wantedAmong(dataset, form.columns), form.columns);
    noticeTitle(head, onNotice);
    return learnStyles(dataset, head.sample, folders, onNotice);
  });
  const sampleColumns = !form.columns && !isWhole ? head.sample.columns : undefined;
  const finder = format.boundariesOf(form);
  let start = Buffer.byteLength(head.lead);
  let positionsBefore = leadLinesOf(head);
  let reportedBytes = 0;
  reader.skip(start);
  for await (const cut of cutRecords(reader, finder, { ...options, flushAfterMs })) {
    if (cut.isOverlong)
      throw overlong(await locationOf(input, dataset, options, start, 0), Buffer.concat(cut.pieces), options.limits);
    if (!isValidText(cut)) {
      throw invalidText(
        await locationOf(input, dataset, options, start, linesBeforeInvalid(Buffer.concat(cut.pieces))),
        'utf-8',
      );
    }
    const text = path ? { path, start, bytes: cut.bytes } : shared(cut);
    start += cut.bytes;
    const inputBytes = (path ? start : inputBytesRead()) - reportedBytes;
    reportedBytes += inputBytes;
    const textBytes = cut.bytes;
    yield {
      kind: 'text',
      name,
      form,
      styles,
      text,
      textBytes,
      unit,
      inputBytes,
      positionsBefore,
      folders,
      sampleColumns,
    };
    positionsBefore = 0;
    form = format.formAfter?.(form, cut.pieces) ?? form;
  }
  withErrorPrefix(name, () => finder.finish?.());
}
