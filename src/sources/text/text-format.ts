// What a format of text implements.
import type { Dataset } from '../../model/schema/dataset.js';
import type { Sample } from '../cells/cells.js';
import type { Collector } from '../columns/collector.js';
import type { ParsedSplit, Split } from '../split.js';
import type { BoundaryFinder } from './boundaries.js';
import type { TextSplit } from './split-text.js';

/** What a reader must know of a text besides its bytes, as plain data. */
export interface TextForm {
  readonly format: 'csv' | 'json' | 'w3c' | 'combined';
  /** Absent where each record names its own. */
  readonly columns?: readonly string[];
}

export interface TextHead<Form extends TextForm = TextForm> {
  readonly form: Form;
  readonly unit: Split['unit'];
  /** What precedes the first record: a byte order mark, a title, a header, or an array's bracket. */
  readonly lead: string;
  /** The part of the lead that is skipped with a notice. */
  readonly title: string;
  readonly sample: Sample;
}

export interface TextFormat<Form extends TextForm = TextForm> {
  /** Undefined if the text is not of this format, or is too short to tell. Unless it `isWhole`, it may end inside a record. */
  headOf(text: string, isWhole: boolean, dataset: Dataset | undefined): TextHead<Form> | undefined;
  boundariesOf(form: Form): BoundaryFinder;
  /** For a format whose columns may change along the text: the form that holds after these records. */
  formAfter?(form: Form, pieces: readonly Buffer[]): Form;
  read(bytes: Buffer, form: Form, split: TextSplit, collector: Collector): Pick<ParsedSplit, 'positions' | 'columns'>;
}

/** The text up to its last line end, unless it is whole. */
export function wholeLinesOf(text: string, isWhole: boolean): string {
  return isWhole ? text : text.slice(0, Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r', text.length - 2)) + 1);
}

/** Calls `visit` for each line that is not blank, trimmed. */
export function visitLines(text: string, visit: (line: string, linesBefore: number) => void): void {
  const lines = text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  for (let start = 0, line = 0; start < lines.length; line++) {
    const found = lines.indexOf('\n', start);
    const end = found < 0 ? lines.length : found;
    // Trimming also drops the byte order marks left by concatenating files.
    const record = lines.slice(start, end).trim();
    if (record !== '') visit(record, line);
    start = end + 1;
  }
}
