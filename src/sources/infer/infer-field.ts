// Infers the type of a non-time column, and whether it is a measure. When unsure it chooses text, which is lossless.

import type { FieldType } from '../../model/schema/dataset.js';
import { DECIMAL_DIGITS_MAX } from '../../model/values/coerce.js';
import { quote } from '../../util/errors.js';
import { type CellStyle, valueReader } from '../cells/cell-readers.js';
import { ExactNumber, isMissing, NULL_SPELLING } from '../cells/cells.js';
import { plainNumber, readWithMark, stripDecoration } from '../cells/number-text.js';
import { listNames } from '../columns/columns.js';
import { tryParse } from '../errors.js';
import { wordsOf } from './field-names.js';
import { hasTimeWord } from './time-names.js';

/** A numeric column whose name ends in one of these words is an id or a code, so it is not made a measure. */
const LABEL_WORD =
  /^(?:ids?|(?:user|service|account|customer|tenant|order|session|event|[ugp]|uu|gu)id|key|code|zip|zipcode|postcode|status|number|no|nr|num|type|kind|category|class|level|tier|port|version|phone|sku|ean|isbn|user|account|customer|tenant|service|flight|year|quarter|month|week|weekday|day|hour|minute)$/;
const DECIMAL_PLACES = { min: 2, max: 4 };
const FLOAT_DIGITS_MAX = 17;
const ID_DIGITS_MIN = 16;

export interface FieldChoice {
  /** Undefined if no field can hold the column. */
  readonly type?: FieldType;
  readonly isMeasure?: boolean;
  readonly scale?: number;
  readonly nullIf?: readonly string[];
  /** Printed as a comment in the inferred definition. */
  readonly caveat?: string;
}

export interface ColumnFacts {
  readonly column: string;
  readonly cells: readonly unknown[];
  readonly style: CellStyle;
  /** The type that a Parquet file declares, or that an export's columns imply. */
  readonly declared?: FieldType;
  /** Set if the role is already known, as it is for the columns of exports and for folders. */
  readonly isMeasure?: boolean;
}

function holdsAll({ cells, style }: ColumnFacts, type: FieldType, scale = 0): boolean {
  const read = valueReader({ name: '', type, required: false, scale, source: {} }, style);
  return cells.every((cell) => tryParse(() => read(cell)) !== undefined);
}

function asText(facts: ColumnFacts, caveat?: string): FieldChoice {
  if (holdsAll(facts, 'String')) return { type: 'String', caveat };
  return { caveat: 'it holds lists, binary data, very long text, or fractions among text' };
}

function textOf(cell: unknown): string {
  if (cell instanceof ExactNumber) return cell.text;
  return typeof cell === 'object' ? '' : String(cell).trim();
}

function isNumber(cell: unknown, { currency }: CellStyle): boolean {
  const text = stripDecoration(textOf(cell), currency);
  return readWithMark(text, '.') !== undefined || readWithMark(text, ',') !== undefined;
}

function looksLikeLabel(column: string, texts: readonly string[]): boolean {
  const words = wordsOf(column);
  const isRate = words.includes('per');
  if (!isRate && (LABEL_WORD.test(words.at(-1) ?? '') || words[0] === 'id')) return true;
  const digitsMin = hasTimeWord(column) ? 10 : ID_DIGITS_MIN;
  return texts.every((text) => text.length >= digitsMin && /^\d+$/.test(text));
}

function asLabel(facts: ColumnFacts, texts: readonly string[]): FieldChoice {
  // Only integers become numeric dimensions, since 1.10 and 1.1 would merge. Data frames write integers as 5.0.
  const isPlain = texts.every((text) => /^-?\d+$/.test(text)) || texts.every((text) => /^-?\d+\.0$/.test(text));
  const type = isPlain ? (['Int', 'Long'] as const).find((integer) => holdsAll(facts, integer)) : undefined;
  if (!type) return asText(facts, 'Kept as text, since it looks like an id or a code.');
  const isSure = wordsOf(facts.column).at(-1) === 'id' || facts.isMeasure === false;
  return { type, caveat: isSure ? undefined : 'Taken for an id or a code. To sum it instead, add @measure.' };
}

function placesOf(plain: string): number {
  const [, fraction = '', exponent = '0'] = /(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(plain) as RegExpExecArray;
  return Math.max(fraction.length - Number(exponent), 0);
}

function asMeasure(facts: ColumnFacts, texts: readonly string[]): FieldChoice {
  const { declared, cells, style } = facts;
  if (declared === 'Float') return { type: 'Float', isMeasure: true };
  const plains = texts.map((text, index) =>
    typeof cells[index] === 'string' ? tryParse(() => plainNumber(text, style, false)) : text,
  );
  const unsure = plains.indexOf(undefined);
  if (unsure >= 0) {
    return asText(facts, `Kept as text, since the decimal mark of ${quote(texts[unsure])} is in doubt.`);
  }
  const places = plains.reduce((most, plain) => Math.max(most, placesOf(plain as string)), 0);
  if (places === 0 && declared !== 'Decimal' && holdsAll(facts, 'Long')) return { type: 'Long', isMeasure: true };
  const outgrowsFloat = plains.some(
    (plain) => (plain as string).replace(/^[-0.]+|\.|e.*/gi, '').length > FLOAT_DIGITS_MAX,
  );
  const scale = declared || places === 0 ? places : Math.max(places, DECIMAL_PLACES.min);
  const wantsDecimal = declared === 'Decimal' || outgrowsFloat || places <= DECIMAL_PLACES.max;
  if (wantsDecimal && scale <= DECIMAL_DIGITS_MAX && holdsAll(facts, 'Decimal', scale)) {
    const caveat = declared
      ? undefined
      : `Exact to ${scale} places. If later rows have more, raise scale or use Float.`;
    return { type: 'Decimal', isMeasure: true, scale, caveat };
  }
  if (!holdsAll(facts, 'Float')) return asText(facts, 'Kept as text, since no numeric type holds all its values.');
  return { type: 'Float', isMeasure: true, caveat: 'For exact sums, use Decimal with @measure(scale:).' };
}

function asNumber(facts: ColumnFacts): FieldChoice {
  const texts = facts.cells.map(textOf);
  const marked = facts.isMeasure ? undefined : texts.find((text) => /^-?0\d|^\+\d{7,}$/.test(text));
  if (marked) return asText(facts, `Kept as text, since ${quote(marked)} would lose its first character as a number.`);
  const isLabel = facts.isMeasure === undefined ? looksLikeLabel(facts.column, texts) : !facts.isMeasure;
  const label = isLabel ? asLabel(facts, texts) : undefined;
  return label?.type ? label : asMeasure(facts, texts);
}

export function chooseField(given: ColumnFacts): FieldChoice {
  const facts = { ...given, cells: [...new Set(given.cells)].filter((cell) => !isMissing(cell)) };
  const { declared, cells, isMeasure } = facts;
  if (declared === 'String') return asText(facts);
  if (declared === 'Boolean') return { type: 'Boolean' };
  if (cells.length === 0 && !declared && !isMeasure) {
    return { type: 'String', caveat: 'The sample has no value for it, so its type is a guess.' };
  }
  const nullIf = cells.filter((cell): cell is string => typeof cell === 'string' && NULL_SPELLING.test(cell));
  const values = cells.filter((cell) => !nullIf.includes(cell as string));
  const isBoolean = values.length > 0 && values.every((cell) => /^(?:true|false)$/i.test(textOf(cell)));
  if (isBoolean || ((values.length > 0 || cells.length === 0) && values.every((cell) => isNumber(cell, facts.style)))) {
    const choice: FieldChoice = isBoolean ? { type: 'Boolean' } : asNumber({ ...facts, cells: values });
    if (nullIf.length === 0 || choice.type === 'String') return choice;
    return { ...choice, nullIf, caveat: `${choice.caveat ?? ''} Reading ${listNames(nullIf)} as null.`.trim() };
  }
  if (nullIf.length > 0)
    return asText(facts, `${listNames(nullIf)} is kept as text. If it means null, add @source(nullIf:).`);
  const odd = values.filter((cell) => !isNumber(cell, facts.style));
  const isMostlyNumbers = odd.length * 2 < values.length;
  return asText(facts, isMostlyNumbers ? `Kept as text, since ${quote(odd[0])} is not a number.` : undefined);
}
