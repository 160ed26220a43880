// Splits JSON text into records and parses them, keeping long numbers exact on request.
import { parse as parseLossless } from 'lossless-json';
import { badInput } from '../../util/errors.js';
import { ExactNumber, quoteCell } from '../cells/cells.js';
import { countLineEnds, JsonBoundaries } from '../text/boundaries.js';
import { visitLines } from '../text/text-format.js';

export type JsonObject = Record<string, unknown>;
/** JSON Lines; the elements of one array; or consecutive objects that may each span several lines. */
export type JsonLayout = 'lines' | 'array' | 'sequence';
export type JsonVisitor = (text: string, linesBefore: number) => void;

/** Matches numbers that may exceed the 15 digits that a float holds exactly. Matches inside strings are harmless. */
const LONG_NUMBER = /-?[\d.]{16,}(?:[eE][+-]?\d+)?/g;
/** Repeating the class lets V8's regular expression engine skip ahead, which is ten times as fast as `{16}`. */
const LONG_DIGITS = new RegExp('[\\d.]'.repeat(16));
/** An object nested deeper than this counts as one value. */
export const DEPTH_MAX = 8;

function readNumber(text: string): number | ExactNumber {
  return text.length < 16 ? Number(text) : new ExactNumber(text);
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

export function mayHoldLongNumbers(text: string): boolean {
  return LONG_DIGITS.test(text);
}

/** The numbers in `text` that `JSON.parse` may round, as their rounded values. Undefined if there are none. */
export function longNumbersIn(text: string): number[] | undefined {
  return mayHoldLongNumbers(text) ? text.match(LONG_NUMBER)?.map(Number) : undefined;
}

/** `isExact` keeps every digit of every number, at several times the cost. */
export function parseJsonRecord(text: string, isExact: boolean): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(text);
    if (isExact) value = parseLossless(text, null, { parseNumber: readNumber, onDuplicateKey: (key) => key.newValue });
  } catch (error) {
    throw badInput(`The record is not valid JSON (${(error as Error).message.replace(/\s+/g, ' ')}). Correct it.`);
  }
  if (isJsonObject(value)) return value;
  throw badInput(`The record is ${quoteCell(value)}, not an object. Write each event as {"field": value}.`);
}

export function visitJson(bytes: Buffer, text: string, layout: JsonLayout, visit: JsonVisitor): void {
  if (layout === 'lines') {
    visitLines(text, visit);
    return;
  }
  const isAscii = bytes.length === text.length;
  const slice = (start: number, end: number) => (isAscii ? text.slice(start, end) : bytes.toString('utf8', start, end));
  let counted = 0;
  let lines = 0;
  new JsonBoundaries(false).scan(bytes, (start, end) => {
    lines += countLineEnds(slice(counted, start));
    counted = start;
    visit(slice(start, end), lines);
  });
}

/** Calls `visit` for each value that is not an object, with its path. */
export function visitLeaves(record: JsonObject, visit: (path: string, value: unknown) => void): void {
  const walk = (object: JsonObject, prefix: string, depth: number): void => {
    for (const [key, value] of Object.entries(object)) {
      if (isJsonObject(value) && depth < DEPTH_MAX) walk(value, `${prefix}${key}.`, depth + 1);
      else visit(prefix + key, value);
    }
  };
  walk(record, '', 1);
}
