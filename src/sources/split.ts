// The contract between file readers and the load pipeline.

import type { Rows } from '../columnar/rows.js';
import type { Limits } from '../model/limits.js';
import type { FolderValues } from './io/folders.js';

/** A file, or a stream that can be read once. */
export interface Input {
  /** What messages call it. */
  readonly name: string;
  /** Only a regular file has a path and a size. */
  readonly path?: string;
  readonly sizeBytes?: number;
  readonly folders?: FolderValues;
  open(): AsyncIterable<Buffer>;
}

export interface SplitOptions {
  readonly limits: Limits;
  /** About how much decompressed text one split holds. Parquet is split by rows, to a like size. */
  readonly splitBytes: number;
  /** A WHATWG encoding label. By default, UTF-8. */
  readonly encoding?: string;
  /** Hands over the whole records that a slow stream has given, at most this long after they came. */
  readonly flushAfterMs?: number;
  /** Whether bad records will be set aside, so that JSON which begins with them may still be worth reading. */
  readonly keepsGoing?: boolean;
  /** Where a stream that needs random access may be kept. The caller removes it. */
  readonly scratchDir: string;
  readonly signal?: AbortSignal;
  /** Takes one line for the user, such as which columns are ignored. */
  readonly onNotice: (message: string) => void;
}

/** Whole records of one input, as plain data that a worker can read on its own, and read again. */
export interface Split {
  /** The share of the input's own bytes that it stands for, to show progress. */
  readonly inputBytes: number;
  /** What an input's positions count. */
  readonly unit: 'line' | 'row';
  /** Positions between the previous split, or the input's start, and this one: a title and a header, say. */
  readonly positionsBefore: number;
  readonly folders?: FolderValues;
  /** Given for JSON that goes on past its sample, and so may have more columns than these. */
  readonly sampleColumns?: readonly string[];
}

export interface BadRecord {
  /** Positions before the record in its split. */
  readonly offset: number;
  /** The column, the value and the remedy. The caller adds the input and the position. */
  readonly problem: string;
  /** The record as it stood in the input, or as JSON. */
  readonly text: string;
}

export interface ParsedSplit {
  /** In the input's order. */
  readonly rows: Rows;
  /** Each row's event id as text, if the dataset has them. */
  readonly eventIds?: (string | null)[];
  /** The hash of each row's record as it was sent, or without `hashesEveryRow` of the first row's alone. */
  readonly rowHashes: Float64Array;
  /** That of the split's first record, whether or not the dataset takes it. */
  readonly firstRecordHash: number | undefined;
  /** The columns of its records, if the split has `sampleColumns`. */
  readonly columns?: readonly string[];
  /** How many positions the split spans. */
  readonly positions: number;
  readonly badRecords: BadRecord[];
}

export interface ReadOptions {
  readonly limits: Limits;
  /** Whether to go on after a bad record. If not, `rows` holds what came before it. */
  readonly keepsGoing: boolean;
  readonly hashesEveryRow?: boolean;
  /** Rows whose time lies outside [fromMs, toMs) are bad records, for the reasons given. */
  readonly within?: {
    readonly fromMs: number;
    readonly toMs: number;
    readonly tooEarly: string;
    readonly tooLate: string;
  };
}
