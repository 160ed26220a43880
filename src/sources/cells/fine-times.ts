// Recognises times in microseconds or nanoseconds since 1970. No other unit gives a time before the year 10000 for numbers so large.
import { ExactNumber, isMissing } from './cells.js';

/** Outside these years, such a number is more likely an id, or the ticks of .NET or Windows. */
const YEARS_MS = { from: Date.UTC(2000, 0), to: Date.UTC(2100, 0) };
const DIGITS_BELOW_MS = { microseconds: 3, nanoseconds: 6 };

export type FineUnit = keyof typeof DIGITS_BELOW_MS;

/** NaN unless the cell is such a time. Digits are cut and not divided, since a float would round them. */
export function timeFromFine(cell: unknown, unit: FineUnit): number {
  const text = cell instanceof ExactNumber ? cell.text : String(cell).trim();
  const [, digits] = /^(\d+)(?:\.\d*)?$/.exec(text) ?? [];
  const ms = digits ? Number(digits.slice(0, -DIGITS_BELOW_MS[unit])) : NaN;
  return ms >= YEARS_MS.from && ms < YEARS_MS.to ? ms : NaN;
}

/** The unit of most of a column's first cells, if it is one of these. */
export function detectFineUnit(cells: readonly unknown[]): FineUnit | undefined {
  const tried = cells.slice(0, 200).filter((cell) => !isMissing(cell));
  return (Object.keys(DIGITS_BELOW_MS) as FineUnit[]).find(
    (unit) => 2 * tried.filter((cell) => timeFromFine(cell, unit) > 0).length > tried.length,
  );
}
