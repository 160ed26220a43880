// What the formats of access logs share: a record is one line, which a function cuts into cells.
import type { Sample } from '../cells/cells.js';
import type { AddRecord, Collector } from '../columns/collector.js';
import { addHashes, columnSeed, finishRecordHash, hashCell } from '../columns/record-hash.js';
import { countLineEnds } from '../text/boundaries.js';
import type { TextSplit } from '../text/split-text.js';
import { visitLines } from '../text/text-format.js';

export interface LineParser {
  /** A line may change them. */
  readonly columns: readonly string[];
  /** Undefined for a line that is no record. It throws for a bad one. */
  cellsOf(line: string): (string | null)[] | undefined;
}

/** A log writes a dash for a missing value. */
export const dashAsNull = (cell: string | undefined): string | null => (cell === '-' ? null : cell || null);

/** It ends where the columns first change. */
export function sampleLines(text: string, parser: LineParser): Sample {
  const { columns } = parser;
  const rows: unknown[][] = [];
  let firstFault: Sample['firstFault'];
  visitLines(text, (line, linesBefore) => {
    try {
      const cells = parser.cellsOf(line);
      if (cells && parser.columns === columns) rows.push(cells);
    } catch (error) {
      firstFault ??= { error, linesBefore };
    }
  });
  return { columns, rows, firstFault, decimalMark: '.' };
}

export function readLines(bytes: Buffer, parser: LineParser, { styles }: TextSplit, collector: Collector) {
  const text = bytes.toString();
  let bound: { columns: readonly string[]; add: AddRecord } | undefined;
  visitLines(text, (line, linesBefore) => {
    try {
      const cells = collector.hasStopped ? undefined : parser.cellsOf(line);
      if (!cells) return;
      const { columns } = parser;
      if (bound?.columns !== columns) bound = { columns, add: collector.adderFor(columns, styles, true) };
      if (collector.wantsHash) {
        const hashes = cells.map((cell, index) => hashCell(cell, columnSeed(columns[index])));
        collector.setHash(finishRecordHash(hashes.reduce(addHashes, 0)));
      }
      bound.add(cells);
    } catch (error) {
      collector.reject(error, linesBefore, line);
    }
  });
  return { positions: countLineEnds(text) };
}
