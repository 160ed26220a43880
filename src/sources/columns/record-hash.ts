// Hashes records as they were sent, so that an input is recognised whatever definition it is read under.
// Checkpoints store these hashes, so the functions here are part of the store's format.
import { mix } from '../../util/random.js';
import { ExactNumber, isMissing, TypedTime } from '../cells/cells.js';
import { digitsValue, digitsValueAt } from '../cells/number-text.js';
import { looseName } from './columns.js';

/** Hashes have 52 bits, so that the sum of two is still exact. */
const HASH_END = 2 ** 52;
const ZERO = 0x30;
const NAMES_CACHED_MAX = 10_000;

/** Adds modulo 2^52. A sum does not depend on the order of its terms, or on where the input was split. */
export function addHashes(a: number, b: number): number {
  return a + b >= HASH_END ? a + b - HASH_END : a + b;
}

function combine(high: number, low: number): number {
  const mixed = mix(low ^ mix(high));
  return (mix(high + mixed) >>> 12) * 2 ** 32 + mixed;
}

function stirHigh(high: number, code: number): number {
  const product = Math.imul(high ^ code, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function stirLow(low: number, code: number): number {
  const product = Math.imul(low ^ code, 0x85ebca6b);
  return product ^ (product >>> 13);
}

function hashText(text: string, seed: number): number {
  let high = (seed / 2 ** 32) | 0;
  let low = seed | 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    high = stirHigh(high, code);
    low = stirLow(low, code);
  }
  return combine(high + text.length, low);
}

function hashInteger(integer: number, seed: number): number {
  return combine(mix(seed / 2 ** 32) ^ (integer / 2 ** 32), seed ^ integer);
}

function textOf(cell: unknown): string {
  if (typeof cell !== 'object') return String(cell);
  if (cell instanceof Uint8Array) return Buffer.from(cell).toString('hex');
  return cell instanceof ExactNumber || cell instanceof TypedTime ? cell.toJSON() : JSON.stringify(cell);
}

const seeds = new Map<string, number>();

/** The seed to pass to `hashCell` for the cells of this column. */
export function columnSeed(column: string): number {
  const seed = seeds.get(column) ?? hashText(looseName(column), 0);
  if (seeds.size < NAMES_CACHED_MAX) seeds.set(column, seed);
  return seed;
}

/** Hashes a cell's text, and a missing cell to 0, so quoting and empty columns do not change a record's hash. */
export function hashCell(cell: unknown, seed: number): number {
  if (isMissing(cell)) return 0;
  // Readers return digits as either a number or text. Both are hashed as integers, since formatting a number is slow.
  if (Number.isSafeInteger(cell) && (cell as number) >= 0 && (cell as number) < 1e15)
    return hashInteger(cell as number, seed);
  const text = textOf(cell);
  const integer = text.length > 1 && text.startsWith('0') ? -1 : digitsValue(text);
  return integer >= 0 ? hashInteger(integer, seed) : hashText(text, seed);
}

/** What `hashCell` gives for the text in [start, end), without making a string of it if it is ASCII. */
export function hashUtf8Cell(bytes: Buffer, start: number, end: number, seed: number): number {
  if (start === end) return 0;
  const integer = end - start > 1 && bytes[start] === ZERO ? -1 : digitsValueAt(bytes, start, end);
  if (integer >= 0) return hashInteger(integer, seed);
  let high = (seed / 2 ** 32) | 0;
  let low = seed | 0;
  for (let at = start; at < end; at++) {
    const code = bytes[at];
    if (code >= 0x80) return hashText(bytes.toString('utf8', start, end), seed);
    high = stirHigh(high, code);
    low = stirLow(low, code);
  }
  return combine(high + end - start, low);
}

/** Mixes the sum of a record's cell hashes. Without it, swapping a cell between records would not change the total. */
export function finishRecordHash(cellSum: number): number {
  return hashInteger(cellSum, 1);
}
