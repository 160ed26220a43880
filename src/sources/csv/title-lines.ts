// Splits the text above a CSV file's header into lines and cells, and classifies each cell.
import { timeFromIso } from '../../model/time/time.js';
import { NULL_SPELLING } from '../cells/cells.js';
import { timeFromText } from '../cells/time-text.js';
import { tryParse } from '../errors.js';
import { wordsOf } from '../infer/field-names.js';
import { countLineEnds } from '../text/boundaries.js';
import { DELIMITERS, parseRecord, recordsOf } from './csv-records.js';

const YEAR = /^(?:19|20)\d\d$/;
const TIME_AS_DIGITS = /^(?:\d{9,}|(?:19|20)\d{6})(?:\.\d+)?$/;
/** Digits mixed with punctuation or single letters: amounts, and times in rare formats such as `03/04/24 10h05`. */
const NUMBER = /^[-+(\p{Sc}]*\d(?:[\d\s\p{P}\p{S}]|[a-z](?=\d))*$/iu;
/** Words that commonly label report metadata, as in `Generated on` or `Account`. */
const LABEL_WORDS = new Set(
  (
    'account as author balance by company count created currency customer date downloaded end exported filter from ' +
    'generated id invoice issued made month name number page period printed project range records report rows run ' +
    'since source start time timestamp title to total until updated version zone bis datum konto stand von zeitraum'
  ).split(' '),
);
const LABEL_FILLER = /^(?:at|on|of|billing|export|last|reporting|usage|utc)$/;

export type CellKind = 'empty' | 'time' | 'number' | 'text';

export interface TitleLine {
  /** Counted from 1. */
  readonly number: number;
  readonly text: string;
  /** Without the empty cells that pad a line's end. */
  readonly cells: readonly string[];
  readonly kinds: readonly CellKind[];
}

function isTime(cell: string): boolean {
  // The parsers throw only for text shaped like a date (ambiguous or impossible), so a throw also means a time.
  const read = () => (timeFromIso(cell) ?? timeFromText(cell, undefined, undefined)) !== undefined;
  return TIME_AS_DIGITS.test(cell) || (tryParse(read) ?? true);
}

/** A bare year counts as text, since it may well be part of a title or name a column. */
export function kindOf(cell: string): CellKind {
  if (cell === '' || NULL_SPELLING.test(cell)) return 'empty';
  if (YEAR.test(cell) || !/\d/.test(cell)) return 'text';
  if (isTime(cell)) return 'time';
  return NUMBER.test(cell) ? 'number' : 'text';
}

/**
 * Whether a cell labels the rest of its line, as `Generated on`, `Seats:` and `# Seats` do. One label word is enough,
 * unless `isStrict`: then every word must be a label or filler word, which excludes values such as `page view`.
 */
export function isLabel(cell: string, isStrict: boolean): boolean {
  if (/^\D+:(?:\s|$)|^#\D*$/.test(cell)) return true;
  const words = wordsOf(cell);
  if (/[\d@/]/.test(cell) || !words.some((word) => LABEL_WORDS.has(word))) return false;
  return !isStrict || words.every((word) => LABEL_WORDS.has(word) || LABEL_FILLER.test(word));
}

/**
 * Splits by the delimiter that gives the most cells, since a pasted table may not use the header's. The comma loses
 * ties, because it also occurs in numbers.
 */
function cellsOf(text: string, headerDelimiter: string): string[] {
  const delimiters = headerDelimiter !== ',' && text.includes(headerDelimiter) ? [headerDelimiter] : DELIMITERS;
  const readings = delimiters.map((delimiter) => {
    const parsed = tryParse(() => parseRecord(text, delimiter));
    // If parsing fails, ignore the quotes, so that a stray one cannot hide a data row.
    return parsed ?? (delimiter === headerDelimiter ? text.replaceAll('"', '').split(delimiter) : []);
  });
  const cells = readings.reduce((widest, reading) => (reading.length >= widest.length ? reading : widest));
  return cells.slice(0, cells.findLastIndex((cell) => cell.trim() !== '') + 1).map((cell) => cell.trim());
}

/** The title's non-blank lines, and the line number of the header that follows. */
export function titleLinesOf(title: string, delimiter: string): { lines: TitleLine[]; headerLine: number } {
  const lines: TitleLine[] = [];
  let number = 1;
  for (const record of recordsOf(title, delimiter)) {
    const text = record.replace(/[\r\n]+$/, '');
    const cells = cellsOf(text, delimiter);
    if (cells.length > 0) lines.push({ number, text, cells, kinds: cells.map(kindOf) });
    number += countLineEnds(record);
  }
  return { lines, headerLine: number };
}
