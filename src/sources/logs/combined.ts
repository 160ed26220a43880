// The combined log format of nginx and Apache, and the common one, which lacks its last two values. A line may begin with
// a virtual host, and may end in further values, which are ignored.
import { badInput } from '../../util/errors.js';
import { LINE_BOUNDARIES } from '../text/boundaries.js';
import { type TextFormat, wholeLinesOf } from '../text/text-format.js';
import { dashAsNull, type LineParser, readLines, sampleLines } from './log-lines.js';

const QUOTED = String.raw`"([^"\\]*(?:\\.[^"\\]*)*)"`;
const LINE = new RegExp(
  String.raw`^(?:(\S+:\d+|\S*[a-z]\S*) (?=[\d:][\da-f:.]+ - ))?(\S+) \S+ ([^[]*?) \[(\d\d/\w{3}/\d{4}:[^\]]+)\] ${QUOTED} (\d{3}|-) (\d+|-)(?: ${QUOTED} ${QUOTED}| (?!"[^"]*(?:" "[^"]*)?$)|$)`,
);
const REQUEST = /^([A-Z-]+) ([^?]*?)(?:\?(.*?))?(?: (HTTP\/[\d.]+))?$/;
const COLUMNS = [
  'time',
  'client',
  'user',
  'method',
  'path',
  'query',
  'protocol',
  'status',
  'bytes',
  'referer',
  'userAgent',
];
/** The first line of a log that was cut by size may be a part of one. */
const LINES_TRIED_MAX = 3;

const unescaped = (text: string | undefined): string | undefined =>
  text?.includes('\\') ? text.replace(/\\(["\\])/g, '$1').replaceAll('\\x22', '"') : text;

function parserOf(columns: readonly string[]): LineParser {
  const cellsOf = (line: string): (string | null)[] => {
    const match = LINE.exec(line);
    if (!match)
      throw badInput(
        'The line is not in the combined log format, as the others are. Correct it, or set it aside with --rejects.',
      );
    const [, host, client, user, time, request, status, bytes, referer, agent] = match;
    // A request that is not HTTP, as from a scanner, is kept whole.
    const [, method, path, query, protocol] = REQUEST.exec(request) ?? [request, undefined, request];
    const cells = [time, client, user, method, path, query, protocol, status, bytes, referer, agent, host];
    return cells.slice(0, columns.length).map((cell) => dashAsNull(unescaped(cell)));
  };
  return { columns, cellsOf };
}

export const COMBINED_LOG: TextFormat = {
  headOf(text, isWhole) {
    const lines = wholeLinesOf(text, isWhole);
    const first = lines.trimStart().split(/[\r\n]+/, LINES_TRIED_MAX);
    const match = first.map((line) => LINE.exec(line.trim())).find(Boolean);
    // A row of CSV or JSON that quotes a log line has a separator before it.
    if (!match || /[,;"{]/.test(`${match[1]} ${match[2]}`)) return undefined;
    const columns = match[1] === undefined ? COLUMNS : [...COLUMNS, 'host'];
    const sample = sampleLines(lines, parserOf(columns));
    return { form: { format: 'combined', columns }, unit: 'line', lead: '', title: '', sample };
  },
  boundariesOf: () => LINE_BOUNDARIES,
  read: (bytes, { columns = COLUMNS }, split, collector) => readLines(bytes, parserOf(columns), split, collector),
};
