// Decides which of the tokenizer's records are well formed, and words the faults of the others.
import { badInput } from '../../util/errors.js';
import { countLineEnds } from '../text/boundaries.js';
import { CsvTokenizer } from './csv-tokenizer.js';

export const DELIMITERS = [',', '\t', ';', '|'];

export interface CsvShape {
  readonly delimiter: string;
  /** Cells in a record. */
  readonly width: number;
}

export interface CsvVisitor {
  /** Gets each well-formed record that is not blank. It throws to make the record a bad one. */
  readonly onRecord: (record: CsvTokenizer) => void;
  /** Gives whether to go on. */
  onFault(error: unknown, linesBefore: number, text: string): boolean;
}

/** The record as it was written, without its line end. */
function originalText({ bytes, start, end }: CsvTokenizer): string {
  return bytes.toString('utf8', start, end).replace(/\r?\n$|\r$/, '');
}

function checkQuotes(record: CsvTokenizer): void {
  const fault = record.quoteFault();
  if (!fault) return;
  const lines = countLineEnds(originalText(record)) + 1;
  if (fault === 'not closed' || lines > 1) {
    throw badInput(
      `A quote is not closed where its cell ends${lines > 1 ? `, and takes in ${lines} lines` : ''}. Close it.`,
    );
  }
  throw badInput('A quote stands inside a cell. Put the whole cell in quotes, and double each quote within it.');
}

/** Each record of `text`, with its line end. */
export function* recordsOf(text: string, delimiter: string): Generator<string> {
  const record = new CsvTokenizer(Buffer.from(text), delimiter);
  while (record.next()) yield record.bytes.toString('utf8', record.start, record.end);
}

/** The cells of one record. Padding is dropped, unless it is inside quotes. */
export function parseRecord(text: string, delimiter: string): string[] {
  const record = new CsvTokenizer(Buffer.from(text), delimiter);
  if (!record.next()) return [''];
  checkQuotes(record);
  return record.texts();
}

function wrongWidth(cells: number, { delimiter, width }: CsvShape): Error {
  const remedy = cells < width ? 'Add those missing, empty if need be' : `Quote any cell that holds "${delimiter}"`;
  return badInput(`The row has ${cells} ${cells === 1 ? 'cell' : 'cells'} and the header has ${width}. ${remedy}.`);
}

/** Gives the number of line ends that it passed. */
export function visitCsv(bytes: Buffer, shape: CsvShape, visitor: CsvVisitor): number {
  const record = new CsvTokenizer(bytes, shape.delimiter);
  while (record.next()) {
    try {
      // A quote within a bare cell, as in `5" nail`, is text only if nothing else about its record is in doubt.
      if (!record.isRegular || record.cellCount !== shape.width) checkQuotes(record);
      if (record.isBlank()) continue;
      if (record.cellCount !== shape.width) throw wrongWidth(record.cellCount, shape);
      visitor.onRecord(record);
    } catch (error) {
      if (!visitor.onFault(error, record.linesBefore, originalText(record))) break;
    }
  }
  return record.linesThrough;
}
