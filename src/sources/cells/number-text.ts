// Reads numbers as people and spreadsheets write them: with a decimal comma, or with digits in groups.
import { badInput, quote } from '../../util/errors.js';

export type DecimalMark = '.' | ',';

/** What is known of how a column writes numbers. */
export interface NumberStyle {
  /** The decimal mark, if the first records show which one is used. */
  readonly mark?: DecimalMark;
  /** Whether the first records leave it unclear if `1.234` means a fraction or 1234. */
  readonly isPointAmbiguous?: boolean;
  /** The one currency sign that the first records use. Another is refused, since the amounts would not add up. */
  readonly currency?: string;
}

function numberPattern(mark: string, separator: string): RegExp {
  const grouped = `[1-9]\\d{0,2}([${separator} '’\\u00a0\\u202f\\u2009])(?:\\d{3}\\2)*\\d{3}`;
  const indian = separator === ',' ? '|[1-9]\\d?(?:,\\d\\d)+,\\d{3}' : '';
  return new RegExp(`^([+\\-−]?(?=[${mark}]?\\d)(?:\\d*|${grouped}${indian}))(?:[${mark}](\\d*))?([eE][+-]?\\d+)?$`);
}

const NUMBER_PATTERNS = { '.': numberPattern('.', ','), ',': numberPattern(',', '.') };
export const SAFE_DIGITS = 15;
const PLAIN_INTEGER = /^-?\d+$/;
const PLAIN_FRACTION = /^-?\d+\.\d+$/;
const NEVER_GROUPED = /^-?\d+\.(?:\d\d?|\d{4,})$/;
const CURRENCY = /\p{Sc}/u;
const CURRENCY_AT_EDGE = /(?<=^[-(]?)\p{Sc}\s?|\s?\p{Sc}(?=[-)]?$)/u;

/** Converts full-width digits and accounting negatives, `(5)` and `5-`, and drops the given currency sign. */
export function stripDecoration(text: string, currency: string | undefined): string {
  const bare = currency ? text.replace(CURRENCY_AT_EDGE, (all) => (all.trim() === currency ? '' : all)) : text;
  return bare
    .replace(/[\uff0b-\uff19]/g, (wide) => wide.normalize('NFKC'))
    .trim()
    .replace(/^\((\d.*)\)$|^(\d.*)-$/, '-$1$2');
}

/** The currency sign of these cells, if they have one and only one. */
export function detectCurrency(cells: readonly unknown[]): string | undefined {
  const signs = new Set<string>();
  for (const cell of cells) {
    const sign = typeof cell === 'string' && CURRENCY.exec(cell)?.[0];
    if (sign) signs.add(sign);
  }
  return signs.size === 1 ? [...signs][0] : undefined;
}

/** The number without digit groups and with "." as its mark, or undefined if the text is not a number under `mark`. */
export function readWithMark(text: string, mark: DecimalMark): string | undefined {
  const match = NUMBER_PATTERNS[mark].exec(text);
  if (!match) return undefined;
  const [, whole, , fraction, exponent = ''] = match;
  return (whole.replace('−', '-').replace(/[^\d-]/g, '') || '0') + (fraction ? `.${fraction}` : '') + exponent;
}

/** The decimal marks in use, judged by the cells that are valid numbers under only one of the two. */
export function detectDecimalMarks(cells: readonly unknown[]): DecimalMark[] {
  const marks = new Set<DecimalMark>();
  for (const cell of cells) {
    if (typeof cell !== 'string' || !/[.,]/.test(cell) || (marks.has('.') && PLAIN_FRACTION.test(cell))) continue;
    const text = stripDecoration(cell, CURRENCY.exec(cell)?.[0]);
    const fitting = (['.', ','] as const).filter((mark) => readWithMark(text, mark) !== undefined);
    if (fitting.length === 1) marks.add(fitting[0]);
  }
  return [...marks];
}

/** The value of a short run of digits, or -1 for any other text. Most cells take this path. */
export function digitsValue(text: string): number {
  if (text.length === 0 || text.length > SAFE_DIGITS) return -1;
  let value = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit < 0 || digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}

/** The same for the bytes in [start, end). */
export function digitsValueAt(bytes: Uint8Array, start: number, end: number): number {
  if (start === end || end - start > SAFE_DIGITS) return -1;
  let value = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - 48;
    if (digit < 0 || digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}

/** Normalizes a number's text, and throws if it is ambiguous. Other text is returned as is, for coercion to refuse. */
export function plainNumber(text: string, { mark, isPointAmbiguous, currency }: NumberStyle, isWhole: boolean): string {
  if (PLAIN_INTEGER.test(text)) return text;
  if (mark !== ',' && (mark ? PLAIN_FRACTION : NEVER_GROUPED).test(text)) return text;
  const bare = stripDecoration(text.trim(), currency);
  const byPoint = readWithMark(bare, '.');
  const byComma = readWithMark(bare, ',');
  if (byPoint === byComma) return byPoint ?? text;
  const isAmbiguous = byPoint !== undefined && byComma !== undefined;
  if (mark && !(isAmbiguous && isPointAmbiguous && bare.includes('.'))) {
    const plain = mark === '.' ? byPoint : byComma;
    if (plain !== undefined) return plain;
    throw badInput(`${quote(text)} does not use "${mark}" as its decimal mark, as the first rows do. Use one style.`);
  }
  if (!isAmbiguous) return (byPoint ?? byComma) as string;
  // Assume a decimal point if the field's type agrees: 1.234 for a fractional field, or 1,234 for an integer field.
  if (!isPointAmbiguous && bare.includes(',') === isWhole) return byPoint;
  throw badInput(
    `${quote(text)} is ambiguous: it may be ${byPoint} or ${byComma}. ` +
      'Write it without a thousands separator, and a fraction with other than three places.',
  );
}
