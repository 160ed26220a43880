// Parses CSV text into records.
// udsv is fast but checks nothing, so it gets only the runs of records that a pattern has shown to be
// well formed. Any other record goes to csv-parse, which is strict.
import { CsvError, parse } from 'csv-parse/sync';
import { initParser } from 'udsv';
import { badInput } from '../../util/errors.js';
import { SAFE_DIGITS } from '../cells/number-text.js';
import { countLineEnds } from '../text/boundaries.js';

const RUN_RECORDS_MAX = 512;
const [CR, ZERO, NINE] = [0x0d, 0x30, 0x39];
/** All that `trim` takes off, line ends aside. Text without any is spared the trimming. */
const BLANKS =
  ' \t\v\f\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff';
const QUOTED_TEXT = '"[^"]*(?:""[^"]*)*';

export interface CsvShape {
  readonly delimiter: string;
  /** Cells in a record. */
  readonly width: number;
}

export interface CsvVisitor {
  /** Gets each record that is not blank. A cell is text, or the number that its text spells, and the array may be reused. It throws to make the record a bad one. */
  readonly onRecord: (cells: readonly unknown[]) => void;
  /** Gives whether to go on. */
  onFault(error: unknown, linesBefore: number, text: string): boolean;
}

/** Matches any one record with its line end, by the same rules as `CsvBoundaries`. */
export function recordPattern(delimiter: string): RegExp {
  const padding = delimiter === '\t' ? ' *' : '[ \\t]*';
  const cell = `(?:${padding}${QUOTED_TEXT}(?:"|$))?[^${delimiter}\\r\\n]*`;
  return new RegExp(`${cell}(?:[${delimiter}]${cell})*(?:\\r\\n?|\\n|$)`, 'y');
}

export function matchAt(pattern: RegExp, text: string, start: number): string {
  pattern.lastIndex = start;
  return pattern.test(text) ? text.slice(start, pattern.lastIndex) : '';
}

function withoutLineEnd(record: string): string {
  return record.replace(/\r?\n$|\r$/, '');
}

/** The cells of one record. Padding is dropped, unless it is inside quotes. */
export function parseRecord(record: string, delimiter: string): string[] {
  if (!record.includes('"')) return record.split(delimiter).map((cell) => cell.trim());
  try {
    return parse(withoutLineEnd(record), { delimiter, trim: true, record_delimiter: '\n' })[0] ?? [];
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const lines = countLineEnds(withoutLineEnd(record)) + 1;
    if (error.code === 'CSV_QUOTE_NOT_CLOSED' || lines > 1) {
      throw badInput(
        `A quote is not closed where its cell ends${lines > 1 ? `, and takes in ${lines} lines` : ''}. Close it.`,
      );
    }
    throw badInput('A quote stands inside a cell. Put the whole cell in quotes, and double each quote within it.');
  }
}

export function isBlank(cells: readonly unknown[]): boolean {
  for (let index = 0; index < cells.length; index++) if (cells[index] !== '') return false;
  return true;
}

/** A pattern for well-formed records with one kind of line end, and a parser for what it matches. */
function cleanReader({ delimiter, width }: CsvShape, lineEnd: string, hasQuotes: boolean, isPadded: boolean) {
  const unquoted = `[^${delimiter}\\r\\n]*`;
  // udsv misreads a quoted cell that is alone in its record, and drops a byte order mark before a quote.
  const quoted = width > 1 ? ` *${QUOTED_TEXT}"|` : '';
  const cell = hasQuotes ? `(?:${quoted}(?![^\\S${delimiter}\\r\\n]*")${unquoted})` : unquoted;
  const record = `${cell}(?:[${delimiter}]${cell}){${width - 1}}${lineEnd}${lineEnd === '\r' ? '(?!\\n)' : ''}`;
  const pattern = new RegExp(`(?:${record}){1,${RUN_RECORDS_MAX}}`, 'y');
  const cols = Array(width).fill({ name: '', type: 's', repl: {} });
  const encl = hasQuotes && width > 1 ? '"' : '';
  const schema = { skip: 0, col: delimiter, row: lineEnd, encl, esc: encl, trim: isPadded, cols };
  return { pattern, parser: initParser(schema) };
}

/** Matches records that hold nothing but digits, as logs of ids and epoch times do. */
function integerRecords({ delimiter, width }: CsvShape): RegExp {
  return new RegExp(`(?:${Array(width).fill('\\d+').join(`[${delimiter}]`)}\\r?\\n){1,${RUN_RECORDS_MAX}}`, 'y');
}

/** The pattern has done the checking, so all that is left is to add up digits, without making a string of each cell. */
function visitIntegers(run: string, width: number, visit: (cells: readonly unknown[]) => boolean): void {
  const bytes = Buffer.from(run, 'latin1');
  const cells = new Array<unknown>(width).fill('');
  for (let at = 0; at < bytes.length; ) {
    for (let column = 0; column < width; column++) {
      const start = at;
      let number = 0;
      for (let byte = bytes[at]; byte >= ZERO && byte <= NINE; byte = bytes[++at]) number = number * 10 + (byte - ZERO);
      // A number would lose a leading zero, or the last of many digits.
      const readsAsNumber = at - start === 1 || (at - start <= SAFE_DIGITS && bytes[start] !== ZERO);
      cells[column] = readsAsNumber ? number : run.slice(start, at);
      at += bytes[at] === CR ? 2 : 1;
    }
    if (!visit(cells)) return;
  }
}

/** Finds the text and line of a record in a run. It only moves forward, and only when a record is bad. */
class RecordLocator {
  readonly #text: string;
  readonly #pattern: RegExp;
  #runStart = -1;
  #index = 0;
  #start = 0;
  #lines = 0;

  constructor(text: string, pattern: RegExp) {
    this.#text = text;
    this.#pattern = pattern;
  }

  locate(runStart: number, index: number): [linesBefore: number, text: string] {
    let start = this.#start;
    if (runStart !== this.#runStart) [this.#runStart, this.#index, start] = [runStart, 0, runStart];
    for (; this.#index < index; this.#index++) start += matchAt(this.#pattern, this.#text, start).length;
    this.#lines += countLineEnds(this.#text.slice(this.#start, start));
    this.#start = start;
    return [this.#lines, withoutLineEnd(matchAt(this.#pattern, this.#text, start))];
  }
}

function wrongWidth(cells: number, { delimiter, width }: CsvShape): Error {
  const remedy = cells < width ? 'Add those missing, empty if need be' : `Quote any cell that holds "${delimiter}"`;
  return badInput(`The row has ${cells} ${cells === 1 ? 'cell' : 'cells'} and the header has ${width}. ${remedy}.`);
}

/** Gives the number of line ends that it passed. */
export function visitCsv(text: string, shape: CsvShape, visitor: CsvVisitor): number {
  const hasQuotes = text.includes('"');
  const isPadded = [...BLANKS].some((blank) => blank !== shape.delimiter && text.includes(blank));
  const anyRecord = recordPattern(shape.delimiter);
  const readers = ['\n', '\r\n', '\r'].map((lineEnd) => cleanReader(shape, lineEnd, hasQuotes, isPadded));
  const integers = integerRecords(shape);
  const locator = new RecordLocator(text, anyRecord);
  let start = 0;
  let index = 0;
  let goesOn = true;
  const visit = (cells: readonly unknown[]): boolean => {
    try {
      if (!isBlank(cells)) visitor.onRecord(cells);
    } catch (error) {
      goesOn = visitor.onFault(error, ...locator.locate(start, index));
    }
    index++;
    return goesOn;
  };
  const readCleanRun = (): string | undefined => {
    for (const { pattern, parser } of readers) {
      const run = matchAt(pattern, text, start);
      if (run === '') continue;
      parser.stringArrs<string[]>(run, visit);
      return run;
    }
  };
  const readRecord = (): string => {
    const record = matchAt(anyRecord, text, start);
    try {
      const cells = parseRecord(record, shape.delimiter);
      if (cells.length !== shape.width && !isBlank(cells)) throw wrongWidth(cells.length, shape);
      visit(cells);
    } catch (error) {
      goesOn = visitor.onFault(error, ...locator.locate(start, 0));
    }
    return record;
  };
  let lines = 0;
  while (goesOn && start < text.length) {
    index = 0;
    const integerRun = matchAt(integers, text, start);
    if (integerRun !== '') visitIntegers(integerRun, shape.width, visit);
    const read = integerRun || (readCleanRun() ?? readRecord());
    lines += integerRun === '' ? countLineEnds(read) : index;
    start += read.length;
  }
  return lines;
}
