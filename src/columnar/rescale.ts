// Reads a Decimal that was stored with another scale than the dataset has now.
import { TallyError } from '../util/errors.js';
import { toExact } from '../util/exact.js';
import { type Amounts, type MeasureColumn, withAmount } from './rows.js';

function shifted(amounts: Amounts, shift: number): Amounts | undefined {
  const factor = 10n ** BigInt(Math.abs(shift));
  let result: Amounts = new Float64Array(amounts.length);
  for (let row = 0; row < amounts.length; row++) {
    const amount = BigInt(amounts[row]);
    if (shift < 0 && amount % factor !== 0n) return undefined;
    result = withAmount(result, row, toExact(shift < 0 ? amount / factor : amount * factor));
  }
  return result;
}

/** Undefined if digits would be lost. That takes a negative `shift`, which only a process with outdated definitions has. */
export function rescale(column: MeasureColumn, shift: number): MeasureColumn | undefined {
  const sums = shifted(column.sums, shift);
  const [mins, maxes] = [column.mins, column.maxes].map((each) => (each === column.sums ? sums : shifted(each, shift)));
  return sums && mins && maxes && { present: column.present, sums, mins, maxes };
}

const unreadables = new WeakSet<object>();

/** Stands for a column that cannot be rescaled, and throws on any use, so that only what needs this measure is refused. */
export function unreadable<Column extends object>(measure: string): Column {
  const refuse = (): never => {
    throw new TallyError(
      'UNAVAILABLE',
      `Some values of ${measure} have more places than this server's definition. Ask a server that has the new one.`,
    );
  };
  const column = new Proxy({} as Column, { get: refuse });
  unreadables.add(column);
  return column;
}

export const isUnreadable = (column: object | undefined): boolean => unreadables.has(column as object);
