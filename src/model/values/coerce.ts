// Turns what a client or a file gave for a field into its stored value. Nothing is ever rounded or cut short.

import { badInput, formatCount, limitExceeded, quote } from '../../util/errors.js';
import { type Exact, formatScaled, parseScaled, toExact } from '../../util/exact.js';
import { raiseLimitHint, TEXT_LENGTH_MAX } from '../limits.js';
import type { Dimension, Field, Measure } from '../schema/dataset.js';
import { INT_MAX, INT_MIN, LONG_MAX, LONG_MIN, type Value } from './values.js';

export const DECIMAL_DIGITS_MAX = 38;
/** Leaves room for the sum of any number of events to stay finite. */
const FLOAT_MAX = 1e290;
const DECIMAL_END = 10n ** BigInt(DECIMAL_DIGITS_MAX);
/** A decimal of up to this many significant digits survives being read as a double. */
const EXACT_DIGITS_MAX = 15;
const NUMBER_LENGTH_MAX = 400;
const FLOAT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;

function toScaled(input: unknown, scale: number): ReturnType<typeof parseScaled> {
  if (typeof input === 'number' && Math.abs(input) > Number.MAX_SAFE_INTEGER) {
    throw badInput(`${input} is too large for a JSON number to hold exactly. Give it as text, in quotes.`);
  }
  if (scale === 0 && Number.isInteger(input)) return (input as number) + 0;
  if (typeof input === 'bigint') return toExact(input * 10n ** BigInt(scale));
  if (typeof input === 'number') return parseScaled(String(input), scale);
  return typeof input === 'string' && input.length <= NUMBER_LENGTH_MAX ? parseScaled(input, scale) : 'malformed';
}

export function toLong(input: unknown): Exact {
  const value = toScaled(input, 0);
  if (typeof value === 'string') {
    throw badInput(`${quote(input)} is not a whole number. Correct it, or give the field another type.`);
  }
  if (typeof value === 'number' || (value >= LONG_MIN && value <= LONG_MAX)) return value;
  throw badInput(`${quote(input)} does not fit in 64 bits. Declare the field as String or Decimal.`);
}

function toInt(input: unknown): number {
  if (typeof input === 'number' && (input | 0) === input) return input | 0;
  const value = toLong(input);
  if (value >= INT_MIN && value <= INT_MAX) return value as number;
  throw badInput(`${quote(input)} does not fit in an Int, which has 32 bits. Declare the field as Long.`);
}

export function mayBeRounded(number: number): boolean {
  // Short text cannot hold too many digits, and its length is much cheaper to find than their count.
  if (Number.isInteger(number) || String(number).length <= EXACT_DIGITS_MAX) return false;
  return number.toExponential().replace(/e.*|\D/g, '').length > EXACT_DIGITS_MAX;
}

function toDecimal(input: unknown, scale: number): Exact {
  if (typeof input === 'number' && mayBeRounded(input)) {
    throw badInput(
      `${input} has more than ${EXACT_DIGITS_MAX} digits, which a JSON number may have rounded. Give it as text, in quotes.`,
    );
  }
  const units = toScaled(input, scale);
  if (units === 'malformed') throw badInput(`${quote(input)} is not a number. Correct it.`);
  if (units === 'inexact') {
    throw badInput(`${quote(input)} has more than ${scale} decimal places. Round it, or raise @measure(scale:).`);
  }
  if (typeof units === 'number' || (units > -DECIMAL_END && units < DECIMAL_END)) return units;
  throw limitExceeded(`${quote(input)} has more than ${DECIMAL_DIGITS_MAX} digits. Use a larger unit, or a Float.`);
}

function toFloat(input: unknown): number {
  const isNumeric = typeof input === 'string' ? FLOAT.test(input) : ['number', 'bigint'].includes(typeof input);
  const value = isNumeric ? Number(input) : Number.NaN;
  if (Math.abs(value) <= FLOAT_MAX) return value + 0;
  throw badInput(`${quote(input)} is not a number between -${FLOAT_MAX} and ${FLOAT_MAX}. Correct it.`);
}

function toText(input: unknown, lengthMax: number): string {
  if (typeof input !== 'string') {
    if (typeof input === 'bigint' || typeof input === 'boolean' || Number.isSafeInteger(input)) return String(input);
    throw badInput(`${quote(input)} is not text. Put it in quotes.`);
  }
  if (input.length > lengthMax) {
    const remedy =
      lengthMax < TEXT_LENGTH_MAX ? `Shorten or hash it, ${raiseLimitHint('textLength')}` : 'Shorten or hash it.';
    throw limitExceeded(`${quote(input)} is longer than ${formatCount(lengthMax)} characters. ${remedy}`);
  }
  // UTF-8 cannot hold half a surrogate pair, so two such texts would be stored as one.
  if (!input.isWellFormed()) throw badInput(`${quote(input)} holds half of a surrogate pair. Send valid Unicode.`);
  return input;
}

const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((text) => [text, 1] as const),
  ...['false', 'f', 'no', 'n', '0'].map((text) => [text, 0] as const),
]);

function toBoolean(input: unknown): number {
  const value = typeof input === 'object' ? undefined : BOOLEANS.get(String(input).toLowerCase());
  if (value === undefined) throw badInput(`${quote(input)} is not a Boolean. Write true or false.`);
  return value;
}

function toNull(field: Field): null {
  if (field.required) throw badInput(`A value is required. Give one, or drop the "!" from ${field.name}'s type.`);
  return null;
}

const TO_DIMENSION = { Int: toInt, Long: toLong, String: toText, ID: toText, Boolean: toBoolean };

/** Pass `textLength` only for writes, so that filters still match stored text after that limit is lowered. */
export function toDimensionValue(input: unknown, dimension: Dimension, textLength = TEXT_LENGTH_MAX): Value {
  return input === null || input === undefined ? toNull(dimension) : TO_DIMENSION[dimension.type](input, textLength);
}

/** A Float is returned as it is. The other types are exact integers, a Decimal in units of its last decimal place. */
export function toMeasureValue(input: unknown, measure: Measure): Exact | null {
  if (input === null || input === undefined) return toNull(measure);
  if (measure.type === 'Float') return toFloat(input);
  if (measure.declared?.type === 'Decimal') toDecimal(input, measure.declared.scale);
  return measure.type === 'Decimal' ? toDecimal(input, measure.scale) : TO_DIMENSION[measure.type](input);
}

/** A stored value as clients see it, fit for JSON. */
export function toOutput(value: Value, field: Pick<Field, 'type' | 'scale'>): string | number | boolean | null {
  if (value === null) return null;
  if (field.type === 'Boolean') return value === 1;
  if (field.type === 'Decimal') return formatScaled(value as Exact, field.scale);
  return typeof value === 'bigint' ? String(value) : value;
}
