// Detects from the start of a text whether it is CSV or JSON, and samples its records.
import { isUtf8 } from 'node:buffer';
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput } from '../../util/errors.js';
import type { Sample } from '../cells/cells.js';
import { candidatesFor, wantedAmong } from '../columns/columns.js';
import { findHeader } from '../csv/csv-header.js';
import { visitCsv } from '../csv/csv-records.js';
import { invalidText, tryParse } from '../errors.js';
import type { ChunkReader } from '../io/chunk-reader.js';
import { type JsonLayout, longNumbersIn, parseJsonRecord, visitJson, visitLeaves } from '../json/json-records.js';
import type { Split } from '../split.js';
import { countLineEnds, LINE_BOUNDARIES } from './boundaries.js';

/** How much of a text a load looks at before it begins. */
export const SAMPLE_BYTES = 256 * 1024;
/** How far into a text to search for the header. */
const HEAD_BYTES_MAX = 4 * 2 ** 20;
const JSON_COLUMNS_MAX = 2000;

export type TextForm =
  | { readonly format: 'csv'; readonly delimiter: string; readonly columns: readonly string[] }
  | { readonly format: 'json'; readonly layout: JsonLayout };

export interface TextHead {
  readonly form: TextForm;
  readonly unit: Split['unit'];
  /** The length of what precedes the first record: a byte order mark, a title, a header, or an array's bracket. */
  readonly leadBytes: number;
  readonly leadLines: number;
  readonly title: string;
  readonly sample: Sample;
}

export interface HeadOptions {
  readonly name: string;
  readonly sampleBytes: number;
  /** Helps to tell the header from a title. */
  readonly dataset?: Dataset;
  readonly flushAfterMs?: number;
}

function csvHead(text: string, isWhole: boolean, dataset?: Dataset): TextHead | undefined {
  const lines = isWhole
    ? text
    : text.slice(0, Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r', text.length - 2)) + 1);
  const markLength = text.startsWith('\ufeff') ? 1 : 0;
  const header = findHeader(lines.slice(markLength), dataset);
  if (!header) return undefined;
  const { delimiter, columns } = header;
  const lead = text.slice(0, markLength + header.end);
  const rows: string[][] = [];
  const shape = { delimiter, width: columns.length };
  visitCsv(Buffer.from(lines.slice(lead.length)), shape, {
    onRecord: (record) => rows.push(record.texts()),
    onFault: () => true,
  });
  return {
    form: { format: 'csv', delimiter, columns },
    unit: 'line',
    leadBytes: Buffer.byteLength(lead),
    leadLines: countLineEnds(lead),
    title: text.slice(markLength, markLength + header.start),
    sample: { columns, rows, delimiter },
  };
}

function jsonLayoutOf(text: string): JsonLayout | undefined {
  if (/^\s*\[\s*(?:[{[\]]|$)/.test(text)) return 'array';
  if (!/^\s*\{/.test(text)) return undefined;
  const [first, second = '{'] = text.trimStart().split(/[\r\n]+/, 2);
  const isSpread = !first.trimEnd().endsWith('}') && !second.startsWith('{');
  return isSpread || first.trimEnd().endsWith('},') ? 'sequence' : 'lines';
}

function jsonHead(text: string, layout: JsonLayout): TextHead {
  const lead = layout === 'array' ? text.slice(0, text.indexOf('[') + 1) : (/^\ufeff/.exec(text)?.[0] ?? '');
  const body = text.slice(lead.length);
  const indexes = new Map<string, number>();
  const rows: unknown[][] = [];
  visitJson(Buffer.from(body), body, layout, (record) => {
    const parsed = tryParse(() => parseJsonRecord(record, longNumbersIn(record) !== undefined));
    if (!parsed) return;
    const row: unknown[] = [];
    visitLeaves(parsed, (path, value) => {
      if (!indexes.has(path) && indexes.size < JSON_COLUMNS_MAX) indexes.set(path, indexes.size);
      if (indexes.has(path)) row[indexes.get(path) as number] = value;
    });
    rows.push(row);
  });
  // A line number is no help in an array that is written on one line.
  const unit = layout === 'array' && countLineEnds(body.trim()) + 1 < rows.length ? 'row' : 'line';
  const leadLines = unit === 'line' ? countLineEnds(lead) : 0;
  const sample = { columns: [...indexes.keys()], rows };
  return { form: { format: 'json', layout }, unit, leadBytes: Buffer.byteLength(lead), leadLines, title: '', sample };
}

/** How many lines of `bytes` come before the first that is not UTF-8. */
export function linesBeforeInvalid(bytes: Buffer): number {
  const lines = bytes.toString('latin1').split(/\r\n?|\n/);
  return lines.findIndex((line) => !isUtf8(Buffer.from(line, 'latin1')));
}

function describe(bytes: Buffer, isWhole: boolean, { name, dataset }: HeadOptions): TextHead | undefined {
  const wholeLines = isWhole ? bytes : bytes.subarray(0, LINE_BOUNDARIES.scan(bytes));
  // UTF-16 without a byte order mark can be valid UTF-8, so detect it by the NUL beside its first letter.
  const invalidAt = bytes.subarray(0, 2).includes(0) ? 0 : isUtf8(wholeLines) ? -1 : linesBeforeInvalid(wholeLines);
  if (invalidAt >= 0) throw invalidText(`${name}, line ${invalidAt + 1}`, 'utf-8');
  const text = bytes.toString();
  const layout = jsonLayoutOf(text);
  return layout ? jsonHead(text, layout) : csvHead(text, isWhole, dataset);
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
        `${options.name}, line 1: There is no header row${isWhole ? '' : ` in the first ${HEAD_BYTES_MAX / 2 ** 20} MiB`}. ` +
          'Give CSV, TSV, JSON or Parquet, and look for an unclosed quote or missing line ends.',
      );
    }
    if (isFull) wanted = HEAD_BYTES_MAX;
    else await reader.peek(held.length + 1);
  }
}
