// Reads numbers as people and spreadsheets write them: with a decimal comma, or with digits in groups.
import { badInput, quote } from '../../util/errors.js';

export type DecimalMark = '.' | ',';

/** What is known of how a column writes numbers. */
export interface NumberStyle {
  /** The mark that the first records prove. */
  readonly mark?: DecimalMark;
  /** Whether too little speaks for either reading of `1.234`. */
  readonly doubtsPoint?: boolean;
  /** The one currency sign that the first records use. Another is refused, since the amounts would not add up. */
  readonly currency?: string;
}

function spelling(mark: string, separator: string): RegExp {
  const grouped = `[1-9]\\d{0,2}([${separator} '’\\u00a0\\u202f\\u2009])(?:\\d{3}\\2)*\\d{3}`;
  const indian = separator === ',' ? '|[1-9]\\d?(?:,\\d\\d)+,\\d{3}' : '';
  return new RegExp(`^([+\\-−]?(?=[${mark}]?\\d)(?:\\d*|${grouped}${indian}))(?:[${mark}](\\d*))?([eE][+-]?\\d+)?$`);
}

const SPELLINGS = { '.': spelling('.', ','), ',': spelling(',', '.') };
export const SAFE_DIGITS = 15;
const PLAIN_INTEGER = /^-?\d+$/;
const PLAIN_FRACTION = /^-?\d+\.\d+$/;
const NEVER_GROUPED = /^-?\d+\.(?:\d\d?|\d{4,})$/;
const CURRENCY = /\p{Sc}/u;
const CURRENCY_AT_EDGE = /(?<=^[-(]?)\p{Sc}\s?|\s?\p{Sc}(?=[-)]?$)/u;

/** Restates full-width digits, and an accountant's `(5)` and `5-`, and drops the currency sign given. */
export function undecorated(text: string, currency: string | undefined): string {
  const bare = currency ? text.replace(CURRENCY_AT_EDGE, (all) => (all.trim() === currency ? '' : all)) : text;
  return bare
    .replace(/[\uff0b-\uff19]/g, (wide) => wide.normalize('NFKC'))
    .trim()
    .replace(/^\((\d.*)\)$|^(\d.*)-$/, '-$1$2');
}

/** The currency sign of these cells, if they have one and only one. */
export function provenCurrency(cells: readonly unknown[]): string | undefined {
  const signs = new Set(cells.flatMap((cell) => (typeof cell === 'string' && CURRENCY.exec(cell)?.[0]) || []));
  return signs.size === 1 ? [...signs][0] : undefined;
}

/** The text in plain form, if it is a number under that decimal mark. */
export function readWithMark(text: string, mark: DecimalMark): string | undefined {
  const match = SPELLINGS[mark].exec(text);
  if (!match) return undefined;
  const [, whole, , fraction, exponent = ''] = match;
  return (whole.replace('−', '-').replace(/[^\d-]/g, '') || '0') + (fraction ? `.${fraction}` : '') + exponent;
}

/** The decimal marks that these cells prove, by being numbers under one and not the other. */
export function provenMarks(cells: readonly unknown[]): DecimalMark[] {
  const marks = new Set<DecimalMark>();
  for (const cell of cells) {
    if (typeof cell !== 'string' || !/[.,]/.test(cell) || (marks.has('.') && PLAIN_FRACTION.test(cell))) continue;
    const text = undecorated(cell, CURRENCY.exec(cell)?.[0]);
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

/** A number's text in plain form. Text that is no number passes unchanged, to be refused by its type. */
export function plainNumber(text: string, { mark, doubtsPoint, currency }: NumberStyle, isWhole: boolean): string {
  if (PLAIN_INTEGER.test(text)) return text;
  if (mark !== ',' && (mark ? PLAIN_FRACTION : NEVER_GROUPED).test(text)) return text;
  const bare = undecorated(text.trim(), currency);
  const byPoint = readWithMark(bare, '.');
  const byComma = readWithMark(bare, ',');
  if (byPoint === byComma) return byPoint ?? text;
  const isTwofold = byPoint !== undefined && byComma !== undefined;
  if (mark && !(isTwofold && doubtsPoint && bare.includes('.'))) {
    const plain = mark === '.' ? byPoint : byComma;
    if (plain !== undefined) return plain;
    throw badInput(`${quote(text)} does not use "${mark}" as its decimal mark, as the first rows do. Use one style.`);
  }
  if (!isTwofold) return (byPoint ?? byComma) as string;
  // Where points are the norm, 1.234 is a fraction and 1,234 a whole number, provided that the field agrees.
  if (!doubtsPoint && bare.includes(',') === isWhole) return byPoint;
  throw badInput(
    `${quote(text)} is ambiguous: it may be ${byPoint} or ${byComma}. ` +
      'Write it without a thousands separator, and a fraction with other than three places.',
  );
}
