// Defines cells. A cell is one raw value from a file: text, a number, a bigint, a Boolean, null, or a class below.
import type { FieldType } from '../../model/schema/dataset.js';
import { quote } from '../../util/errors.js';

/** A number kept as decimal text, because a JavaScript number might round it. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** A time from a typed format such as Parquet. If `isLocal`, `ms` is a wall-clock time encoded as if it were UTC. */
export class TypedTime {
  readonly ms: number;
  readonly isLocal: boolean;

  constructor(ms: number, isLocal: boolean) {
    this.ms = ms;
    this.isLocal = isLocal;
  }

  toJSON(): string {
    const text = new Date(this.ms).toJSON() ?? `${this.ms} ms from 1970`;
    return this.isLocal ? text.replace('Z', '') : text;
  }
}

/** A date from a typed format. Used as a time, it means local midnight. */
export class CalendarDay extends TypedTime {
  constructor(ms: number) {
    super(ms, true);
  }

  override toJSON(): string {
    return super.toJSON().replace(/T.*/, '');
  }
}

/** Common spellings of null, for hints and inference. A load reads them as null only if `nullIf` lists them. */
export const NULL_SPELLING = /^(?:#?N\/A|NA|null|none|nil|nan|\\N|-)$/i;

export function isMissing(cell: unknown): boolean {
  return cell === null || cell === undefined || cell === '';
}

export function quoteCell(cell: unknown): string {
  return quote(cell instanceof ExactNumber || cell instanceof TypedTime ? cell.toJSON() : cell);
}

/** The first records of an input, used to match its columns and detect its number and date formats. */
export interface Sample {
  /** Nested values are named by their paths, such as `actor.login`. */
  readonly columns: readonly string[];
  readonly rows: readonly (readonly unknown[])[];
  /** Set only for CSV, whose cells are all text, and null if empty. */
  readonly delimiter?: string;
  /** Set if the format leaves no doubt of it. */
  readonly decimalMark?: '.';
  readonly isParquet?: boolean;
  /** The first record that could not be cut into cells. Its lines are counted from the first record. */
  readonly firstFault?: { readonly error: unknown; readonly linesBefore: number };
  /** The columns' declared types. Set only for Parquet. */
  readonly declared?: readonly FieldType[];
}
