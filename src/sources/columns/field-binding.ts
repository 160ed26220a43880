// Ties a dataset's fields to an input's columns, and names the column in a cell's error.
import type { Field } from '../../model/schema/dataset.js';
import { formatTime } from '../../model/time/time.js';
import { badInput, quote, TallyError } from '../../util/errors.js';
import type { CellReader, CellStyle } from '../cells/cell-readers.js';
import { NULL_SPELLING } from '../cells/cells.js';
import type { ReadOptions } from '../split.js';

/** Ties a field to the column that feeds it. */
export interface FieldBinding {
  readonly field: Field;
  readonly column: string;
  /** The column's index in a record, or -1 if the input lacks it. */
  readonly index: number;
  /** The field's value from a `key=value` folder, used when a record lacks the column. */
  readonly folderCell: string | null;
  /** Given for a time in several columns. */
  readonly parts?: readonly Pick<FieldBinding, 'index' | 'folderCell'>[];
  readonly style: CellStyle;
  readonly read: CellReader;
}

export interface EventBindings {
  readonly time: FieldBinding;
  readonly dimensions: readonly FieldBinding[];
  readonly measures: readonly FieldBinding[];
  readonly id: FieldBinding | undefined;
}

export function withColumnContext(error: unknown, { field, column }: FieldBinding, cell?: unknown): unknown {
  if (!(error instanceof TallyError)) return error;
  const line = `${field.name}: ${field.type}${field.required && field.type !== 'Timestamp' ? '!' : ''}`;
  const hint = field.type === 'Timestamp' ? '' : ` The definition says \`${line}\`.`;
  const mayMeanNull = hint !== '' && typeof cell === 'string' && NULL_SPELLING.test(cell);
  const nullHint = mayMeanNull ? ' If the value means null, list it in @source(nullIf:).' : '';
  return new TallyError(error.code, `column ${quote(column)}: ${error.message}${hint}${nullHint}`);
}

export function checkWithin(timeMs: number, within: ReadOptions['within']): void {
  if (!within || (timeMs >= within.fromMs && timeMs < within.toMs)) return;
  throw badInput(`The time is ${formatTime(timeMs)}. ${timeMs < within.fromMs ? within.tooEarly : within.tooLate}`);
}
