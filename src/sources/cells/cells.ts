// A cell is one value as a file gave it: text, a number, a bigint, a Boolean, null, or one of the classes here.
import type { FieldType } from '../../model/schema/dataset.js';
import { quote } from '../../util/errors.js';

/** A number that a JavaScript number might round, as plain decimal text. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** A typed time. A local one is a wall time, written as if it were UTC. */
export class Moment {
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

/** A typed date, which as a time is its first moment. */
export class CalendarDay extends Moment {
  constructor(ms: number) {
    super(ms, true);
  }

  override toJSON(): string {
    return super.toJSON().replace(/T.*/, '');
  }
}

/** Text that often stands for null. It is null only where `nullIf` says so. */
export const NULL_SPELLING = /^(?:#?N\/A|NA|null|none|nil|nan|\\N|-)$/i;

export function isMissing(cell: unknown): boolean {
  return cell === null || cell === undefined || cell === '';
}

export function quoteCell(cell: unknown): string {
  return quote(cell instanceof ExactNumber || cell instanceof Moment ? cell.toJSON() : cell);
}

/** The first records of an input, by which its columns are matched and its habits are learnt. */
export interface Sample {
  /** Nested values go by their paths, such as `actor.login`. */
  readonly columns: readonly string[];
  readonly rows: readonly (readonly unknown[])[];
  /** Only CSV has one. Its cells are all text, and an empty one is null. */
  readonly delimiter?: string;
  /** Only Parquet declares its columns' types. */
  readonly declared?: readonly FieldType[];
}
