// Reads the reserved columns of an export, and refuses aggregates that contradict each other.

import type { MeasureSummary } from '../../columnar/rows-builder.js';
import type { Measure } from '../../model/schema/dataset.js';
import { toLong, toMeasureValue } from '../../model/values/coerce.js';
import { badInput, formatCount, prefixError } from '../../util/errors.js';
import { type Exact, parseScaled } from '../../util/exact.js';
import { ExactNumber, isMissing, quoteCell } from '../cells/cells.js';
import { COUNT_COLUMN, summaryColumns } from './reserved-columns.js';

const COUNT_MAX = 2 ** 36;
const SUM_LENGTH_MAX = 100;
/** The rounding error allowed in a Float's sum, relative to the size of its terms. */
const FLOAT_TOLERANCE = 1e-6;
const NO_VALUES: MeasureSummary = { present: 0, sum: 0, residue: 0, min: 0, max: 0 };

export type CellNamed = (column: string) => unknown;

function readCell<Result>(cellNamed: CellNamed, column: string, read: (input: unknown) => Result): Result | null {
  const cell = cellNamed(column);
  if (isMissing(cell)) return null;
  try {
    return read(cell instanceof ExactNumber ? cell.text : cell);
  } catch (error) {
    throw prefixError(error, `column "${column}"`);
  }
}

export function readCount(cellNamed: CellNamed): number {
  const count = readCell(cellNamed, COUNT_COLUMN, toLong);
  if (typeof count === 'number' && count >= 1 && count <= COUNT_MAX) return count;
  throw badInput(`column "${COUNT_COLUMN}": ${count} is not a count from 1 to ${formatCount(COUNT_MAX)}. Correct it.`);
}

/** Parses a sum, which unlike a single value may exceed the range of its measure's type. */
function toSum(input: unknown, { type, scale }: Measure): Exact {
  const text = typeof input === 'object' ? '' : String(input);
  const isRounded = typeof input === 'number' && Math.abs(input) > Number.MAX_SAFE_INTEGER;
  if (type === 'Float') {
    if (/^[-+.\de]+$/i.test(text) && Number.isFinite(+text)) return +text + 0;
  } else if (!isRounded && text.length <= SUM_LENGTH_MAX) {
    const sum = parseScaled(text, scale);
    if (typeof sum !== 'string') return sum;
  }
  throw badInput(`${quoteCell(input)} is not a sum of ${type} values. Export the rows again.`);
}

/** Whether `present` values, including `min` and `max` and all between the two, could add up to `sum`. */
function isPossible({ present, sum, residue, min, max }: MeasureSummary, isFloat: boolean): boolean {
  if (min > max) return false;
  if (present === 1) return min === max && sum === min && residue === 0;
  if (!isFloat) {
    const others = BigInt(present - 1);
    return sum >= BigInt(min) * others + BigInt(max) && sum <= BigInt(max) * others + BigInt(min);
  }
  const [least, greatest, total] = [min, max, sum].map(Number);
  const tolerance = Math.max(-least, greatest) * present * FLOAT_TOLERANCE;
  const isWithin =
    total >= least * (present - 1) + greatest - tolerance && total <= greatest * (present - 1) + least + tolerance;
  return isWithin && Math.abs(residue) <= tolerance;
}

export function summaryReader(measure: Measure): (cellNamed: CellNamed, count: number) => MeasureSummary {
  const columns = summaryColumns(measure);
  const readSum = (input: unknown): Exact => toSum(input, measure);
  const readValue = (input: unknown): Exact | null => toMeasureValue(input, measure);
  return (cellNamed, count) => {
    const present = Number(readCell(cellNamed, columns.count, toLong));
    const sum = readCell(cellNamed, columns.sum, readSum);
    const min = readCell(cellNamed, columns.min, readValue);
    const max = readCell(cellNamed, columns.max, readValue);
    const residue = columns.residue ? Number(readCell(cellNamed, columns.residue, readSum)) : 0;
    const isCounted = present >= 0 && present <= count;
    if (isCounted && present === 0 && !sum && !min && !max && !residue) return NO_VALUES;
    if (isCounted && present > 0 && sum !== null && min !== null && max !== null) {
      const summary = { present, sum, residue, min, max };
      if (isPossible(summary, measure.type === 'Float')) return summary;
    }
    throw badInput(
      `The count, sum, min and max of ${measure.name} do not agree with each other or with ${COUNT_COLUMN}. ` +
        'Export the rows again.',
    );
  };
}
