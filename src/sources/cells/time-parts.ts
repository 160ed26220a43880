// Joins a time that a file spreads over several columns.
import { ExactNumber, isMissing, TypedTime } from './cells.js';

const MIDNIGHT = /[ T]0?0:00(?::00(?:\.0+)?)?Z?$/;

const twoDigits = (text: string): string => text.padStart(2, '0');

function textOf(cell: unknown): string {
  return (cell instanceof ExactNumber || cell instanceof TypedTime ? cell.toJSON() : String(cell)).trim();
}

/**
 * The parts are a date, or a year, a month and a day. After them may come a time of day, or an hour and perhaps a minute.
 * It gives the date, a space and the time of day, or null if a part is missing.
 */
export function joinTimeParts(cells: readonly unknown[]): string | null {
  if (cells.some(isMissing)) return null;
  const texts = cells.map(textOf);
  const date =
    texts.length >= 3 && /^\d{4}$/.test(texts[0])
      ? texts.splice(0, 3).map(twoDigits).join('-')
      : (texts.shift() as string).replace(MIDNIGHT, '').replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3');
  const [clock, minute = '0', second] = texts;
  if (clock === undefined) return date;
  if (!/^\d\d?$/.test(clock))
    return [date, clock.replace(/^(\d\d?)\.(\d\d)\.(\d\d)$/, '$1:$2:$3'), ...texts.slice(1)].join(' ');
  return `${date} ${[clock, minute, ...(second === undefined ? [] : [second])].map(twoDigits).join(':')}`;
}
