// Reads the records of one split of CSV.
import type { CellStyles } from '../cells/cell-styles.js';
import type { Collector } from '../columns/collector.js';
import { addHashes, columnSeed, finishRecordHash, hashCell, hashUtf8Cell } from '../columns/record-hash.js';
import { visitCsv } from './csv-records.js';
import type { CsvTokenizer } from './csv-tokenizer.js';

function hashCsvRecord(record: CsvTokenizer, seeds: readonly number[]): number {
  const { bytes, starts, ends } = record;
  let sum = 0;
  for (let cell = 0; cell < seeds.length; cell++) {
    const hash = record.isVerbatim(cell)
      ? hashUtf8Cell(bytes, starts[cell], ends[cell], seeds[cell])
      : hashCell(record.textOf(cell), seeds[cell]);
    sum = addHashes(sum, hash);
  }
  return finishRecordHash(sum);
}

/** Gives the number of line ends that it passed. */
export function readCsv(
  bytes: Buffer,
  { delimiter, columns }: { readonly delimiter: string; readonly columns: readonly string[] },
  styles: CellStyles,
  collector: Collector,
): number {
  const adder = collector.csvAdderFor(bytes, columns, styles);
  const seeds = columns.map(columnSeed);
  const onRecord = (record: CsvTokenizer): void => {
    if (collector.wantsHash) collector.setHash(hashCsvRecord(record, seeds));
    adder.add(record);
  };
  const onFault = (error: unknown, linesBefore: number, text: string): boolean => {
    collector.reject(error, linesBefore, text);
    return !collector.hasStopped;
  };
  return visitCsv(bytes, { delimiter, width: columns.length }, { onRecord, onFault });
}
