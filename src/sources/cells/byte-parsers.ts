// Parses plainly written numbers and times straight from bytes. Any other spelling is left to the field's cell reader.
import type { Field } from '../../model/schema/dataset.js';
import { isSupportedTime, type TimeUnit, UNIT_MS } from '../../model/time/time.js';
import { Zone } from '../../model/time/zone.js';
import { INT_MAX } from '../../model/values/values.js';
import { tryParse } from '../errors.js';
import { isNumeric } from './cell-readers.js';
import { timeFromIsoBytes } from './iso-time.js';
import { digitsValueAt, type NumberStyle, SAFE_DIGITS } from './number-text.js';

const MINUS = 0x2d;
const ZERO = 0x30;
const POWERS_OF_TEN = Float64Array.from({ length: SAFE_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

interface ByteParser {
  /** What the field's cell reader would give for the text in [start, end), or NaN if only that reader can tell. */
  parse(bytes: Buffer, start: number, end: number): number;
}

/** Withholds a parser that would take one of the field's spellings of null, such as `-1`, for a value. */
function unlessMistakesNull<Parser extends ByteParser>(parser: Parser, { source }: Field): Parser | undefined {
  const spellings = (source.nullIf ?? []).map((spelling) => Buffer.from(spelling));
  const areAllLeft = spellings.every((bytes) => Number.isNaN(tryParse(() => parser.parse(bytes, 0, bytes.length))));
  return areAllLeft ? parser : undefined;
}

/** Reads up to 15 digits, which a double holds exactly, with an optional minus sign and decimal mark. */
export class NumberParser implements ByteParser {
  /** -1, which no byte is, for a field of whole numbers. */
  readonly #mark: number;
  /** Whether three places might be a group of thousands. */
  readonly #doubtsThreePlaces: boolean;
  readonly #isFloat: boolean;
  readonly #scale: number;
  readonly #max: number;

  static for(field: Field, style: NumberStyle): NumberParser | undefined {
    return isNumeric(field) && !field.declared ? unlessMistakesNull(new NumberParser(field, style), field) : undefined;
  }

  private constructor({ type, scale }: Field, { mark, isPointAmbiguous }: NumberStyle) {
    this.#mark = type === 'Int' || type === 'Long' ? -1 : (mark ?? '.').charCodeAt(0);
    this.#doubtsThreePlaces = !mark && isPointAmbiguous === true;
    this.#isFloat = type === 'Float';
    this.#scale = type === 'Decimal' ? scale : 0;
    this.#max = type === 'Int' ? INT_MAX : POWERS_OF_TEN[SAFE_DIGITS] - 1;
  }

  parse(bytes: Buffer, start: number, end: number): number {
    const isNegative = start < end && bytes[start] === MINUS;
    const first = isNegative ? start + 1 : start;
    let digits = 0;
    let places = 0;
    for (let at = first; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
      else if (bytes[at] === this.#mark && places === 0 && at > first && at + 1 < end) places = end - at - 1;
      else return NaN;
    }
    if (first === end || end - first > SAFE_DIGITS + (places > 0 ? 1 : 0)) return NaN;
    const size = places === this.#scale ? digits : this.#scaled(digits, places);
    if (size > this.#max || (places === 3 && this.#doubtsThreePlaces)) return NaN;
    // Subtracting from zero never gives -0.
    return isNegative ? 0 - size : size;
  }

  #scaled(digits: number, places: number): number {
    // Both operands are exact, so the quotient is rounded once, just as `Number` rounds the text.
    if (this.#isFloat) return digits / POWERS_OF_TEN[places];
    const shift = this.#scale - places;
    return shift >= 0 && shift <= SAFE_DIGITS ? digits * POWERS_OF_TEN[shift] : NaN;
  }
}

/** Reads whole numbers since 1970 and common ISO 8601 forms, as milliseconds. Throws for a date that does not exist. */
export class TimeParser implements ByteParser {
  readonly #unitMs: number;
  readonly #zone: Zone | undefined;

  static for(field: Field, unit: TimeUnit): TimeParser | undefined {
    return field.source.format ? undefined : unlessMistakesNull(new TimeParser(field, unit), field);
  }

  private constructor({ source }: Field, unit: TimeUnit) {
    this.#unitMs = UNIT_MS[unit];
    this.#zone = source.timeZone === undefined ? undefined : Zone.named(source.timeZone);
  }

  parse(bytes: Buffer, start: number, end: number): number {
    if (end - start > SAFE_DIGITS) return timeFromIsoBytes(bytes, start, end, this.#zone);
    const ms = digitsValueAt(bytes, start, end) * this.#unitMs;
    return ms > 0 && isSupportedTime(ms) ? ms : NaN;
  }
}
