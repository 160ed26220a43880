// The W3C extended log format, as CloudFront and IIS write it. A line `#Fields:` names the columns of those that follow.
import { badInput } from '../../util/errors.js';
import { LINE_BOUNDARIES } from '../text/boundaries.js';
import { type TextForm, type TextFormat, visitLines, wholeLinesOf } from '../text/text-format.js';
import { dashAsNull, type LineParser, readLines, sampleLines } from './log-lines.js';

const FIELDS = '#Fields:';
const LEAD = /^\s*(?:#[^\r\n]*[\r\n]+)*?#Fields:([^\r\n]*)/;
const SPACED_CELL = /"(?:[^"]|"")*"(?= |$)|[^ ]+/g;

interface W3cForm extends TextForm {
  readonly columns: readonly string[];
}

const namesIn = (list: string): string[] => list.trim().split(/\s+/);

class W3cParser implements LineParser {
  columns: readonly string[];

  constructor(columns: readonly string[]) {
    this.columns = columns;
  }

  cellsOf(line: string): (string | null)[] | undefined {
    if (line.startsWith(FIELDS)) {
      const columns = namesIn(line.slice(FIELDS.length));
      if (columns.join(' ') !== this.columns.join(' ')) this.columns = columns;
    }
    if (line.startsWith('#')) return undefined;
    const cells = line.includes('\t') ? line.split('\t') : (line.match(SPACED_CELL) as string[]);
    if (cells.length !== this.columns.length)
      throw badInput(`The line has ${cells.length} values and ${FIELDS} names ${this.columns.length}. Correct it.`);
    return cells.map((cell) => dashAsNull(/^".*"$/s.test(cell) ? cell.slice(1, -1).replaceAll('""', '"') : cell));
  }
}

export const W3C_LOG: TextFormat<W3cForm> = {
  headOf(text, isWhole) {
    const lines = wholeLinesOf(text, isWhole);
    const [, names] = LEAD.exec(lines) ?? [];
    // With commas, it is a comment above CSV.
    if (names === undefined || names.includes(',')) return undefined;
    const form = { format: 'w3c', columns: namesIn(names) } as const;
    return { form, unit: 'line', lead: '', title: '', sample: sampleLines(lines, new W3cParser(form.columns)) };
  },
  boundariesOf: () => LINE_BOUNDARIES,
  formAfter(form, pieces) {
    const bytes = Buffer.concat(pieces);
    const parser = new W3cParser(form.columns);
    if (bytes.includes(FIELDS)) visitLines(bytes.toString(), (line) => line.startsWith('#') && parser.cellsOf(line));
    return { ...form, columns: parser.columns };
  },
  read: (bytes, { columns }, split, collector) => readLines(bytes, new W3cParser(columns), split, collector),
};
