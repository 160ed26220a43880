// The contract between file readers and the load pipeline.

import type { Rows } from '../columnar/rows.js';
import type { Limits } from '../model/limits.js';
import type { FolderValues } from './io/folders.js';

export interface ByteRanges {
  readonly byteLength: number;
  slice(start: number, end?: number): Promise<ArrayBuffer>;
}

/** A file, or a stream that can be read once. */
export interface Input {
  /** The input's name in errors and notices. */
  readonly name: string;
  /** Only a regular file has a path and a size. */
  readonly path?: string;
  readonly sizeBytes?: number;
  readonly folders?: FolderValues;
  /** For an object in S3: a text that changes whenever its bytes do. */
  readonly version?: string;
  /** For an object in S3, which can also be opened more than once. */
  readonly ranges?: ByteRanges;
  /** For a file in an archive: how far the archive has been read since the file before, for progress reports. */
  readonly archiveBytesRead?: () => number;
  /** What an archive and all the files in it have unpacked to so far. */
  readonly unpacked?: { bytes: number };
  /** Whether it is a workbook's sheet, written as CSV in UTF-8 with decimal points. */
  readonly isSheet?: boolean;
  /** Starts fetching a small object, so that a load of many does not wait for each in turn. */
  prefetch?(): void;
  open(): AsyncIterable<Buffer>;
}

export interface SplitOptions {
  readonly limits: Limits;
  /** About how much decompressed text one split holds. Parquet is split by rows, to a similar size. */
  readonly splitBytes: number;
  /** A WHATWG encoding label. By default, UTF-8. */
  readonly encoding?: string;
  /** The path of the list of events in wrapped JSON. By default, the only list. */
  readonly records?: string;
  /** The sheet to read of a workbook. By default, the only one with data. */
  readonly sheet?: string;
  /** For slow streams: emit complete records at most this long after they arrive, even if the split is not full. */
  readonly flushAfterMs?: number;
  /** Whether bad records are set aside. If so, JSON whose first records lack a required column is not refused early. */
  readonly keepsGoing?: boolean;
  /** A folder for copies of streams that need random access. The caller removes it. */
  readonly scratchDir: string;
  readonly signal?: AbortSignal;
  /** Receives one-line notices for the user, such as which columns are ignored. */
  readonly onNotice: (message: string) => void;
}

/** Whole records of one input, as plain data that a worker can parse independently, and again on a retry. */
export interface Split {
  /** How many of the input's raw bytes the split accounts for, for progress reports. */
  readonly inputBytes: number;
  /** The size of its text, which bounds the work of parsing it. Parquet has none. */
  readonly textBytes?: number;
  /** The unit of positions within the input, as used in errors. */
  readonly unit: 'line' | 'row';
  /** Lines or rows skipped just before this split, such as a title and a header. */
  readonly positionsBefore: number;
  readonly folders?: FolderValues;
  /** The columns of the sample. Set for JSON that is longer than its sample, since later records may add columns. */
  readonly sampleColumns?: readonly string[];
}

export interface BadRecord {
  /** How many lines or rows of the split come before the record. */
  readonly offset: number;
  /** A message with the column, the value and the remedy. The caller adds the input's name and the position. */
  readonly problem: string;
  /** The record's original text, or JSON for a Parquet row. */
  readonly text: string;
}

export interface ParsedSplit {
  /** In the input's order. */
  readonly rows: Rows;
  /** The hash of each row's raw record. Without `hashesEveryRow`, only the first row's is present. */
  readonly rowHashes: Float64Array;
  /** The hash of the split's first record, even if it is a bad record. */
  readonly firstRecordHash: number | undefined;
  /** The columns of its records, if the split has `sampleColumns`. */
  readonly columns?: readonly string[];
  /** How many lines or rows the split spans. */
  readonly positions: number;
  readonly badRecords: BadRecord[];
}

export interface ReadOptions {
  readonly limits: Limits;
  /** Whether to go on after a bad record. If not, `rows` holds what came before it. */
  readonly keepsGoing: boolean;
  readonly hashesEveryRow?: boolean;
  /** Rows with a time outside [fromMs, toMs) are bad records, with `tooEarly` or `tooLate` as the message. */
  readonly within?: {
    readonly fromMs: number;
    readonly toMs: number;
    readonly tooEarly: string;
    readonly tooLate: string;
  };
}
