// JSON, as a format of text.
import { isAscii } from 'node:buffer';
import { badInput, quote } from '../../util/errors.js';
import type { Sample } from '../cells/cells.js';
import { tryParse } from '../errors.js';
import { countLineEnds, JsonBoundaries, LINE_BOUNDARIES } from '../text/boundaries.js';
import type { TextForm, TextFormat } from '../text/text-format.js';
import { JsonPaths } from './json-paths.js';
import { type JsonLayout, longNumbersIn, parseJsonRecord, visitJson, visitLeaves } from './json-records.js';
import { jsonAdder } from './read-json.js';

const COLUMNS_MAX = 2000;
const COMMENTS = /^\ufeff?(?:[ \t]*(?:(?:#|\/\/)[^\r\n]*)?(?:\r\n?|\n))*/;
const LINES_ABOVE_MAX = 10;

interface JsonForm extends TextForm {
  readonly layout: JsonLayout;
}

function layoutOf(text: string): JsonLayout | undefined {
  if (/^\s*\[\s*(?:[{[\]]|$)/.test(text)) return 'array';
  if (!/^\s*\{/.test(text)) return undefined;
  const [first, second = '{'] = text.trimStart().split(/[\r\n]+/, 2);
  const isSpread = !first.trimEnd().endsWith('}') && !second.startsWith('{');
  return isSpread || first.trimEnd().endsWith('},') ? 'sequence' : 'lines';
}

/** Such text would otherwise be taken for CSV, and be refused for lacking a column. */
function refuseTextAboveJson(text: string): void {
  const lines = text.trimStart().split(/\r\n?|\n/, LINES_ABOVE_MAX);
  const first = lines.findIndex((line) => line.startsWith('{') && tryParse(() => parseJsonRecord(line, false)));
  if (first < 0 || !lines.slice(first).every((line) => /^\s*(?:\{|$)/.test(line))) return;
  throw badInput(
    `${quote(lines[0])} stands above JSON Lines, and is not JSON. Remove it, or make it a comment that begins with #.`,
  );
}

/** Samples the records of `body`. Nested values become columns named by their paths. */
export function sampleJson(body: string, layout: JsonLayout): Sample {
  const indexes = new Map<string, number>();
  const rows: unknown[][] = [];
  let firstFault: Sample['firstFault'];
  visitJson(Buffer.from(body), body, layout, (record, linesBefore) => {
    try {
      const row: unknown[] = [];
      visitLeaves(parseJsonRecord(record, longNumbersIn(record) !== undefined), (path, value) => {
        if (!indexes.has(path) && indexes.size < COLUMNS_MAX) indexes.set(path, indexes.size);
        if (indexes.has(path)) row[indexes.get(path) as number] = value;
      });
      rows.push(row);
    } catch (error) {
      firstFault ??= { error, linesBefore };
    }
  });
  return { columns: [...indexes.keys()], rows, firstFault };
}

export const JSON_TEXT: TextFormat<JsonForm> = {
  headOf(text) {
    const [comments] = COMMENTS.exec(text) as RegExpExecArray;
    const layout = layoutOf(text.slice(comments.length));
    if (!layout) return void refuseTextAboveJson(text);
    const lead = layout === 'array' ? text.slice(0, text.indexOf('[', comments.length) + 1) : comments;
    const body = text.slice(lead.length);
    const sample = sampleJson(body, layout);
    // A line number is no help in an array that is written on one line.
    const unit = layout === 'array' && countLineEnds(body.trim()) + 1 < sample.rows.length ? 'row' : 'line';
    return { form: { format: 'json', layout }, unit, lead, title: comments, sample };
  },
  boundariesOf: ({ layout }) => (layout === 'lines' ? LINE_BOUNDARIES : new JsonBoundaries(layout === 'array')),
  read(bytes, { layout }, { styles, unit, sampleColumns }, collector) {
    const text = bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8');
    const paths = sampleColumns && new JsonPaths();
    const add = jsonAdder(text, collector.dataset, styles, collector, paths);
    let records = 0;
    visitJson(bytes, text, layout, (record, linesBefore) => {
      try {
        if (!collector.hasStopped) add(record);
      } catch (error) {
        collector.reject(error, unit === 'line' ? linesBefore : records, record);
      }
      records++;
    });
    return { positions: unit === 'line' ? countLineEnds(text) : records, columns: paths?.paths };
  },
};
