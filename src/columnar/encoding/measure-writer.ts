// Writes the measures that `measure-column.ts` describes and reads.

import type { MeasureType } from '../../model/schema/dataset.js';
import { addExact, type Exact } from '../../util/exact.js';
import { allocate } from '../arena.js';
import { isOnes } from '../ones.js';
import { gatherAmounts } from '../row-operations.js';
import type { Amounts, MeasureColumn } from '../rows.js';
import type { ByteWriter } from './bytes.js';
import { PACKED, PACKED_VALUES, WIDE } from './measure-column.js';
import { isPackable, PACKED_END, runningTotals, writePacked, writeRunningTotals } from './packed-writer.js';

const NO_ROWS = new Uint32Array(0);

function writeIntegers(writer: ByteWriter, amounts: Amounts): void {
  if (isPackable(amounts)) {
    writer.uint8(PACKED);
    writePacked(writer, amounts);
  } else if (Array.isArray(amounts) && amounts.every((amount) => amount > -PACKED_END && amount < PACKED_END)) {
    // One huge amount makes its whole batch a plain array, but need not make the other blocks wide.
    writeIntegers(writer, new Float64Array(amounts as number[]));
  } else {
    writer.uint8(WIDE);
    writer.sized(Buffer.from(amounts.join(',')));
  }
}

function writeFloats(writer: ByteWriter, amounts: Amounts): void {
  for (let index = 0; index < amounts.length; index++) writer.float64(amounts[index] as number);
}

function totalSize(sums: Float64Array): number {
  let size = 0;
  for (let row = 0; row < sums.length; row++) size += Math.abs(sums[row]);
  return size;
}

/** Single events store their values, which take a few bits less than running totals and are quick to add up. */
function writeSums(writer: ByteWriter, sums: Amounts, areSingle: boolean): void {
  if (!Array.isArray(sums) && totalSize(sums) < PACKED_END) {
    writer.uint8(areSingle ? PACKED_VALUES : PACKED);
    writePacked(writer, areSingle ? sums : runningTotals(sums));
    return;
  }
  const totals: Exact[] = [0];
  for (let row = 0; row < sums.length; row++) totals.push(addExact(totals[row], sums[row]));
  writeIntegers(writer, totals);
}

function rowsWithSeveral(present: Float64Array): Uint32Array {
  if (isOnes(present)) return NO_ROWS;
  const rows = allocate(Uint32Array, present.length + 1);
  let count = 0;
  for (let row = 0; row < present.length; row++) {
    rows[count] = row;
    count += +(present[row] > 1);
  }
  return rows.subarray(0, count);
}

export function writeMeasure(writer: ByteWriter, column: MeasureColumn, type: MeasureType): void {
  const { present, sums, residues, mins, maxes } = column;
  writeRunningTotals(writer, present);
  const merged = rowsWithSeveral(present);
  if (type === 'Float') writeFloats(writer, sums);
  else writeSums(writer, sums, merged.length === 0);
  writer.uint32(merged.length);
  if (merged.length === 0) return;
  writePacked(writer, new Float64Array(merged));
  for (const amounts of residues ? [residues, mins, maxes] : [mins, maxes]) {
    (type === 'Float' ? writeFloats : writeIntegers)(writer, gatherAmounts(amounts, merged));
  }
}
