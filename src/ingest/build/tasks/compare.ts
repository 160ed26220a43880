// Worker tasks that compare an input's rows with the store's records of an earlier load.
import type { Removal } from '../../../catalog/dedup/removals.js';
import { sliceRows } from '../../../columnar/row-operations.js';
import { hasRemovedRow, type StoredDimensions } from '../../delete/removed-rows.js';
import { type Fingerprint, type FingerprintColumns, fingerprintOf } from '../../load/resume/format1-fingerprint.js';
import { readSpill, type Spill } from '../spill.js';

export function findRemoved(task: {
  batch: Spill;
  removals: readonly Removal[];
  stored: StoredDimensions;
  rowsBefore: number;
}): boolean {
  return hasRemovedRow(readSpill(task.batch), task.removals, task.stored, task.rowsBefore);
}

/** The fingerprint of the batch's first `length` rows, for each choice of columns. */
export function format1Fingerprints(task: {
  batch: Spill;
  length: number;
  choices: readonly FingerprintColumns[];
}): Fingerprint[] {
  const rows = sliceRows(readSpill(task.batch), 0, task.length);
  return task.choices.map((columns) => fingerprintOf(rows, columns));
}
