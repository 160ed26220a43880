// Encodes tuples as store keys whose byte order equals `compareTuples`. The values are written one after another:
//
//   null     01
//   integer  02 | 64 bits, big-endian, sign bit flipped
//   text     03 | UTF-8, with 00 written as 01 01 and 01 as 01 02 | 00
import { corrupted } from '../../util/errors.js';
import { toExact } from '../../util/exact.js';
import type { Tuple, Value } from './values.js';

const NULL_TAG = 1;
const INTEGER_TAG = 2;
const TEXT_TAG = 3;
const INTEGER_BYTES = 8;
const WORD = 2 ** 32;
const SIGN_BIT = 2n ** 63n;

function escapeText(text: string): string {
  if (!text.includes('\0') && !text.includes('\x01')) return text;
  return text.replaceAll('\x01', '\x01\x02').replaceAll('\0', '\x01\x01');
}

function unescapeText(text: string): string {
  if (!text.includes('\x01')) return text;
  return text.replaceAll('\x01\x01', '\0').replaceAll('\x01\x02', '\x01');
}

export function encodedBytesMax(value: Value): number {
  return typeof value === 'string' ? 2 + 3 * value.length : 1 + INTEGER_BYTES;
}

/** Writes one value at `at`, and gives its end. */
export function writeValue(key: Buffer, at: number, value: Value): number {
  if (value === null) return key.writeUInt8(NULL_TAG, at);
  if (typeof value === 'string') {
    key[at] = TEXT_TAG;
    return key.writeUInt8(0, at + 1 + key.write(escapeText(value), at + 1));
  }
  key[at] = INTEGER_TAG;
  if (typeof value === 'bigint') return key.writeBigUInt64BE(value + SIGN_BIT, at + 1);
  const high = Math.floor(value / WORD);
  return key.writeUInt32BE(value - high * WORD, key.writeUInt32BE(high + WORD / 2, at + 1));
}

/** `writeValue` for the text whose UTF-8 is the bytes in [start, end). It takes at most two bytes for each, and two more. */
export function writeUtf8Value(key: Uint8Array, at: number, text: Uint8Array, start: number, end: number): number {
  key[at++] = TEXT_TAG;
  for (; start < end; start++) {
    const byte = text[start];
    if (byte <= 1) key[at++] = 1;
    key[at++] = byte <= 1 ? byte + 1 : byte;
  }
  key[at] = 0;
  return at + 1;
}

export function encodeKey(tuple: Tuple): Buffer {
  let bytesMax = 0;
  for (const value of tuple) bytesMax += encodedBytesMax(value);
  const key = Buffer.allocUnsafe(bytesMax);
  let end = 0;
  for (const value of tuple) end = writeValue(key, end, value);
  return key.subarray(0, end);
}

/** The end of the value that begins at `start`. */
export function endOfValue(key: Uint8Array, start: number): number {
  const tag = key[start];
  let end = tag === INTEGER_TAG ? start + INTEGER_BYTES : start;
  if (tag === TEXT_TAG) while (end < key.length && key[end] !== 0) end++;
  if (end >= key.length || tag < NULL_TAG || tag > TEXT_TAG) throw corrupted('a key is malformed');
  return end + 1;
}

export function decodeKey(key: Buffer): Value[] {
  const tuple: Value[] = [];
  for (let start = 0, end = 0; start < key.length; start = end) {
    end = endOfValue(key, start);
    if (key[start] === NULL_TAG) {
      tuple.push(null);
    } else if (key[start] === INTEGER_TAG) {
      const rounded = (key.readUInt32BE(start + 1) - WORD / 2) * WORD + key.readUInt32BE(start + 5);
      tuple.push(Number.isSafeInteger(rounded) ? rounded : toExact(key.readBigUInt64BE(start + 1) - SIGN_BIT));
    } else {
      tuple.push(unescapeText(key.toString('utf8', start + 1, end - 1)));
    }
  }
  return tuple;
}

/** The keys in [start, end). */
export interface KeyRange {
  readonly start: Buffer;
  readonly end: Buffer;
}

/** The keys of all tuples that begin with `prefix`. */
export function prefixRange(prefix: Tuple): KeyRange {
  const start = encodeKey(prefix);
  return { start, end: Buffer.concat([start, Buffer.of(TEXT_TAG + 1)]) };
}
