// Exact arithmetic on integers of any size, and conversion to and from fixed-point decimal text.
/** An integer of any size. It is a number whenever that is safe, so equal integers are `===`. */
export type Exact = number | bigint;

const SAFE_MAX = BigInt(Number.MAX_SAFE_INTEGER);

export function toExact(value: bigint): Exact {
  return value >= -SAFE_MAX && value <= SAFE_MAX ? Number(value) : value;
}

export function addExact(a: Exact, b: Exact): Exact {
  if (typeof a === 'number' && typeof b === 'number') {
    const sum = a + b;
    if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) return sum;
  }
  return toExact(BigInt(a) + BigInt(b));
}

export function subtractExact(a: Exact, b: Exact): Exact {
  return addExact(a, -b);
}

/** The rounding error of `sum`, the float sum of `a` and `b` (Knuth's two-sum). */
export function roundingError(a: number, b: number, sum: number): number {
  const bRounded = sum - a;
  return a - (sum - bRounded) + (b - bRounded);
}

const SPLITTER = 2 ** 27 + 1;

/** The rounding error of `a * b` (Dekker's product). */
export function productError(a: number, b: number): number {
  const aHigh = SPLITTER * a - (SPLITTER * a - a);
  const bHigh = SPLITTER * b - (SPLITTER * b - b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - a * b + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?$/;

const ZERO = 48;
const POINT = 46;
/** Any number of this many digits is a safe integer. */
const SAFE_DIGITS_MAX = 15;
const POWERS_OF_TEN = Array.from({ length: SAFE_DIGITS_MAX + 1 }, (_, power) => Number(`1e${power}`));

/** Reads the usual case without making strings: digits and perhaps a point, few enough for exact arithmetic. */
function parseShortScaled(text: string, scale: number): number | undefined {
  let units = 0;
  let point = -1;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= ZERO && code <= ZERO + 9) units = units * 10 + (code - ZERO);
    else if (code === POINT && point < 0) point = at;
    else return undefined;
  }
  const digits = point < 0 ? text.length : text.length - 1;
  const shift = point < 0 ? scale : scale - (digits - point);
  return digits > 0 && shift >= 0 && digits + shift <= SAFE_DIGITS_MAX ? units * POWERS_OF_TEN[shift] : undefined;
}

/**
 * Reads decimal text, such as `12.5` or `1e3`, as a whole number of 10^-scale units.
 * Gives 'inexact' where that would round, and 'malformed' for any other text.
 */
export function parseScaled(text: string, scale: number): Exact | 'inexact' | 'malformed' {
  const short = parseShortScaled(text, scale);
  if (short !== undefined) return short;
  const match = DECIMAL.exec(text);
  if (!match) return 'malformed';
  const [, sign, whole, fraction = '', exponent = '0'] = match;
  const digits = whole + fraction;
  if (digits === '') return 'malformed';
  const shift = scale + Number(exponent) - fraction.length;
  if (shift < 0 && /[1-9]/.test(digits.slice(shift))) return 'inexact';
  const units = shift < 0 ? digits.slice(0, shift) || '0' : digits + '0'.repeat(shift);
  // Adding zero turns -0 into 0.
  return units.length < 16 ? Number(sign + units) + 0 : toExact(BigInt(sign + units));
}

export function formatScaled(units: Exact, scale: number): string {
  const digits = String(units < 0 ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${units < 0 ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}
