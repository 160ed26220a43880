// Makes, for each field, the function that turns a file's cell into the stored value.

import type { Dimension, Field, Measure } from '../../model/schema/dataset.js';
import { isSupportedTime, type TimeUnit, timeFromIso, timeFromNumber, UNIT_MS } from '../../model/time/time.js';
import { Zone } from '../../model/time/zone.js';
import { mayBeRounded, toDimensionValue, toMeasureValue } from '../../model/values/coerce.js';
import { INT_MAX, type Value } from '../../model/values/values.js';
import { badInput, quote } from '../../util/errors.js';
import { ExactNumber, quoteCell, TypedTime } from './cells.js';
import { patternReader } from './date-pattern.js';
import { type FineUnit, timeFromFine } from './fine-times.js';
import { timeFromCommonIso } from './iso-time.js';
import { digitsValue, type NumberStyle, plainNumber, SAFE_DIGITS } from './number-text.js';
import { type DateOrder, timeFromText } from './time-text.js';

/** How a column formats its numbers, dates and nulls. */
export interface CellStyle extends NumberStyle {
  /** Whether an empty cell is null. Set for CSV, which has no other way to write null. */
  readonly emptyIsNull?: boolean;
  readonly dateOrder?: DateOrder;
  readonly fineUnit?: FineUnit;
  readonly isParquet?: boolean;
}

export type CellReader<Result = Value> = (cell: unknown) => Result;

export function isNumeric({ type }: Pick<Field, 'type'>): boolean {
  return type === 'Int' || type === 'Long' || type === 'Float' || type === 'Decimal';
}

function withNullIf(read: CellReader, nullIf: readonly string[] | undefined): CellReader {
  if (!nullIf?.length) return read;
  const spellings = new Set(nullIf);
  return (cell) => read(spellings.has(cell instanceof ExactNumber ? cell.text : String(cell)) ? null : cell);
}

function checkRange(ms: number, cell: unknown): number {
  if (isSupportedTime(ms)) return ms;
  throw badInput(`${quoteCell(cell)} is outside the years 1 to 9999. Correct it.`);
}

function plainCell(cell: unknown): unknown {
  if (cell instanceof TypedTime) checkRange(cell.ms, cell);
  if (cell instanceof Uint8Array) throw badInput('The value is binary, or text that is not UTF-8. Store it as text.');
  return cell instanceof ExactNumber || cell instanceof TypedTime ? cell.toJSON() : cell;
}

/** Spreadsheets display a long id as 1.23457E+15 and save it that way, losing its other digits. */
const ROUNDED_BY_SPREADSHEET = /^\d[.,]\d{1,5}E\+1[1-9]$/;

/**
 * A double as a Decimal's units, or NaN if only its text can tell. Decimals of up to 15 digits all have different
 * doubles, so if dividing gives the double back, the units are those that were written.
 */
function unitsOf(number: number, unitsPerOne: number): number {
  const units = Math.round(number * unitsPerOne);
  return Math.abs(units) < 10 ** SAFE_DIGITS && units / unitsPerOne === number ? units + 0 : NaN;
}

function checkExactFloat(number: number, isWhole: boolean): void {
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER && (isWhole || !mayBeRounded(number))) return;
  throw badInput(
    `${number} is a float, which cannot hold so many digits exactly. Declare the field as Float, or write the column as DECIMAL.`,
  );
}

function numberReader(stored: Field, style: CellStyle): CellReader {
  const field = { ...stored, type: stored.declared?.type ?? stored.type };
  const isWhole = field.type === 'Int' || field.type === 'Long';
  const shortcutMax = field.type === 'Decimal' ? -1 : field.type === 'Int' ? INT_MAX : Number.MAX_SAFE_INTEGER;
  const coerce = (input: unknown): Value => toMeasureValue(input, field as Measure);
  const unitsPerOne =
    field.type === 'Decimal' && field.scale <= SAFE_DIGITS && !field.declared ? Number(`1e${field.scale}`) : NaN;
  const readAny = (cell: unknown): Value => {
    const units = typeof cell === 'number' ? unitsOf(cell, unitsPerOne) : NaN;
    if (!Number.isNaN(units)) return units;
    if (typeof cell === 'number' && style.isParquet && field.type !== 'Float') checkExactFloat(cell, isWhole);
    if (typeof cell !== 'string') return coerce(typeof cell === 'object' ? plainCell(cell) : cell);
    if (cell.trim() === '') return coerce(null);
    if (isWhole && ROUNDED_BY_SPREADSHEET.test(cell)) {
      throw badInput(`${quote(cell)} looks rounded by a spreadsheet. Save the column with all its digits.`);
    }
    return coerce(plainNumber(cell, style, isWhole));
  };
  // Fast path for small non-negative integers. It is kept short so that V8 inlines it.
  return (cell) => {
    const value = typeof cell === 'string' ? digitsValue(cell) : Number.isInteger(cell) ? (cell as number) : -1;
    // Adding zero turns -0 into 0.
    return value >= 0 && value <= shortcutMax ? value + 0 : readAny(cell);
  };
}

function textReader(field: Dimension, { emptyIsNull }: CellStyle, textLength?: number): CellReader {
  const isBoolean = field.type === 'Boolean';
  return (cell) => {
    if (typeof cell !== 'string') return toDimensionValue(plainCell(cell), field, textLength);
    const text = isBoolean ? cell.trim() : cell;
    return toDimensionValue(text === '' && (emptyIsNull || isBoolean) ? null : text, field, textLength);
  };
}

/** Makes the reader for any field except the time, which uses `timeReader`. */
export function valueReader(field: Field, style: CellStyle, textLength?: number): CellReader {
  const read = isNumeric(field) ? numberReader(field, style) : textReader(field as Dimension, style, textLength);
  return withNullIf(read, field.source.nullIf);
}

const FRACTION_DIGITS = { SECOND: 3, MILLISECOND: 0 };

/** Drops sub-millisecond digits before converting, since float rounding could otherwise reach the next millisecond. */
function timeFromDecimal(plain: string, unit: TimeUnit): number {
  const point = plain.indexOf('.');
  const isCut = point >= 0 && !/^-|e/i.test(plain);
  return timeFromNumber(Number(isCut ? plain.slice(0, point + 1 + FRACTION_DIGITS[unit]) : plain), unit);
}

function timeTextReader(unit: TimeUnit, zone: Zone | undefined, style: CellStyle): (text: string) => number {
  return (text) => {
    const ms = timeFromIso(text, zone) ?? timeFromText(text, zone, style.dateOrder);
    if (ms !== undefined) return ms;
    const plain = plainNumber(text, style, false);
    if (/^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(plain)) return timeFromDecimal(plain, unit);
    if (/\b(?:sub)?totals?\b|^sum(?:me)?$/i.test(text))
      throw badInput(`${quote(text)} is not a time. Remove this row of totals, or set it aside with --rejects.`);
    throw badInput(
      `${quote(text)} is not a time. Write ISO 8601 such as "2024-05-01T12:00:00Z", ` +
        'or give its pattern with @source(format:).',
    );
  };
}

/** Makes the reader for the time field. The reader returns milliseconds since 1970. */
export function timeReader({ source }: Pick<Field, 'source'>, unit: TimeUnit, style: CellStyle): CellReader<number> {
  const zone = source.timeZone === undefined ? undefined : Zone.named(source.timeZone);
  const readText = source.format ? patternReader(source.format, zone) : timeTextReader(unit, zone, style);
  const unitMs = UNIT_MS[unit];
  const takesNumbers = !source.format;
  // Cache the last result: neighbouring rows often have the same time, and parsing by pattern is slow.
  let lastText: string | undefined;
  let lastMs = 0;
  const readAny = (cell: unknown): number => {
    if (typeof cell === 'string') {
      const commonMs = takesNumbers ? timeFromCommonIso(cell, zone) : NaN;
      if (!Number.isNaN(commonMs)) return commonMs;
      if (cell === lastText) return lastMs;
      const text = cell.trim();
      if (text === '') return readAny(null);
      lastMs = checkRange(readText(text), cell);
      lastText = cell;
      return lastMs;
    }
    if (cell instanceof TypedTime) {
      const ms = checkRange(cell.ms, cell);
      return zone && cell.isLocal ? checkRange(zone.instantOf(ms), cell) : ms;
    }
    if (typeof cell === 'number' || typeof cell === 'bigint') {
      return takesNumbers ? timeFromNumber(Number(cell), unit) : readAny(String(cell));
    }
    if (cell instanceof ExactNumber) return takesNumbers ? timeFromDecimal(cell.text, unit) : readAny(cell.text);
    if (cell === null || cell === undefined) throw badInput('The time is missing. Every event needs one.');
    throw badInput(`${quoteCell(cell)} is not a time. Give ISO 8601 text, or a number since 1970.`);
  };
  const read = (cell: unknown): number => {
    const amount = typeof cell === 'string' ? digitsValue(cell) : Number.isInteger(cell) ? (cell as number) : -1;
    if (amount <= 0 || !takesNumbers) return readAny(cell);
    return isSupportedTime(amount * unitMs) ? amount * unitMs : timeFromNumber(amount, unit);
  };
  const { fineUnit } = style;
  const readFine = (cell: unknown): number => timeFromFine(cell, fineUnit as FineUnit) || read(cell);
  return withNullIf(fineUnit && takesNumbers ? readFine : read, source.nullIf) as CellReader<number>;
}
