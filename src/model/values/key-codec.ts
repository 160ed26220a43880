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

export function encodeKey(tuple: Tuple): Buffer {
  let bytesMax = 0;
  for (const value of tuple) bytesMax += typeof value === 'string' ? 2 + 3 * value.length : 1 + INTEGER_BYTES;
  const key = Buffer.allocUnsafe(bytesMax);
  let end = 0;
  for (const value of tuple) {
    if (value === null) {
      key[end++] = NULL_TAG;
    } else if (typeof value === 'string') {
      key[end++] = TEXT_TAG;
      end += key.write(escapeText(value), end);
      key[end++] = 0;
    } else if (typeof value === 'bigint') {
      key[end++] = INTEGER_TAG;
      end = key.writeBigUInt64BE(value + SIGN_BIT, end);
    } else {
      key[end++] = INTEGER_TAG;
      const high = Math.floor(value / WORD);
      end = key.writeUInt32BE(value - high * WORD, key.writeUInt32BE(high + WORD / 2, end));
    }
  }
  return key.subarray(0, end);
}

export function decodeKey(key: Buffer): Value[] {
  const tuple: Value[] = [];
  let offset = 0;
  while (offset < key.length) {
    const tag = key[offset++];
    if (tag === NULL_TAG) {
      tuple.push(null);
    } else if (tag === INTEGER_TAG && offset + INTEGER_BYTES <= key.length) {
      const rounded = (key.readUInt32BE(offset) - WORD / 2) * WORD + key.readUInt32BE(offset + 4);
      tuple.push(Number.isSafeInteger(rounded) ? rounded : toExact(key.readBigUInt64BE(offset) - SIGN_BIT));
      offset += INTEGER_BYTES;
    } else {
      const end = tag === TEXT_TAG ? key.indexOf(0, offset) : -1;
      if (end < 0) throw corrupted('a key is malformed');
      tuple.push(unescapeText(key.toString('utf8', offset, end)));
      offset = end + 1;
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
