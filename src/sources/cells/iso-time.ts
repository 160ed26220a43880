// A fast parser for the most common ISO 8601 forms. Callers fall back to `timeFromIso` for all others.
//
//   2024-05-01T14:05:00.123+02:00    The years run from 1000 to 2999, and a space may stand for the T. The fraction
//   0    5  8  11 14 17 20           has three digits or more. It and the offset, which may be Z, are optional.
import { timeFromIso, UNIT_MS } from '../../model/time/time.js';
import type { Zone } from '../../model/time/zone.js';

const SPACE = 0x20;
const PLUS = 0x2b;
const DASH = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const DATE_BYTES = 10;
const WHOLE_SECOND_BYTES = 19;
const OFFSET_BYTES = 6;
/** Above every field's range, so that one comparison checks both a field's digits and its value. */
const NOT_DIGITS = 100;
const DAYS_CACHED_MAX = 50_000;

const dayStarts = new Map<number, number>();
const scratch = Buffer.alloc(40);

function isDigit(byte: number): boolean {
  return (byte - ZERO) >>> 0 <= 9;
}

function twoDigitsAt(bytes: Buffer, at: number): number {
  const tens = bytes[at] - ZERO;
  const ones = bytes[at + 1] - ZERO;
  return tens >>> 0 <= 9 && ones >>> 0 <= 9 ? tens * 10 + ones : NOT_DIGITS;
}

/** NaN unless the text is shaped like a date. Throws if that date does not exist. */
function dayStartMs(bytes: Buffer, start: number): number {
  const century = twoDigitsAt(bytes, start);
  const year = twoDigitsAt(bytes, start + 2);
  const month = twoDigitsAt(bytes, start + 5);
  const day = twoDigitsAt(bytes, start + 8);
  if (century < 10 || century > 29 || year === NOT_DIGITS || month === NOT_DIGITS || day === NOT_DIGITS) return NaN;
  if (bytes[start + 4] !== DASH || bytes[start + 7] !== DASH) return NaN;
  const key = ((century * 100 + year) * 100 + month) * 100 + day;
  return dayStarts.get(key) ?? cacheDayStart(key, bytes.toString('latin1', start, start + DATE_BYTES));
}

function cacheDayStart(key: number, date: string): number {
  const ms = timeFromIso(date) as number;
  if (dayStarts.size >= DAYS_CACHED_MAX) dayStarts.clear();
  dayStarts.set(key, ms);
  return ms;
}

/** NaN unless [at, end) is an offset such as `+02:00`. */
function offsetMsAt(bytes: Buffer, at: number, end: number): number {
  if (end - at !== OFFSET_BYTES || (bytes[at] !== PLUS && bytes[at] !== DASH) || bytes[at + 3] !== COLON) return NaN;
  const hours = twoDigitsAt(bytes, at + 1);
  const minutes = twoDigitsAt(bytes, at + 4);
  if (hours > 19 || minutes > 59) return NaN;
  return (bytes[at] === PLUS ? 1 : -1) * (hours * 60 + minutes) * UNIT_MS.MINUTE;
}

/** Gives what `timeFromIso` would for the text in [start, end), or NaN for text of a less common shape. */
export function timeFromIsoBytes(bytes: Buffer, start: number, end: number, zone: Zone | undefined): number {
  if (end - start < WHOLE_SECOND_BYTES || bytes[start + 13] !== COLON || bytes[start + 16] !== COLON) return NaN;
  if (bytes[start + DATE_BYTES] !== LETTER_T && bytes[start + DATE_BYTES] !== SPACE) return NaN;
  const hours = twoDigitsAt(bytes, start + 11);
  const minutes = twoDigitsAt(bytes, start + 14);
  const seconds = twoDigitsAt(bytes, start + 17);
  if (hours > 23 || minutes > 59 || seconds > 59) return NaN;
  let clockMs = ((hours * 60 + minutes) * 60 + seconds) * UNIT_MS.SECOND;
  let at = start + WHOLE_SECOND_BYTES;
  if (at + 4 <= end && bytes[at] === POINT) {
    const hundredths = twoDigitsAt(bytes, at + 1);
    if (hundredths === NOT_DIGITS || !isDigit(bytes[at + 3])) return NaN;
    clockMs += hundredths * 10 + bytes[at + 3] - ZERO;
    for (at += 4; at < end && isDigit(bytes[at]); ) at++;
  }
  const isLocal = at === end;
  const offsetMs = isLocal || (at + 1 === end && bytes[at] === LETTER_Z) ? 0 : offsetMsAt(bytes, at, end);
  if (Number.isNaN(offsetMs)) return NaN;
  const ms = dayStartMs(bytes, start) + clockMs - offsetMs;
  return isLocal && zone && !Number.isNaN(ms) ? zone.instantOf(ms) : ms;
}

/** The same for a string. */
export function timeFromCommonIso(text: string, zone: Zone | undefined): number {
  if (text.length < WHOLE_SECOND_BYTES) return NaN;
  const bytes = text.length <= scratch.length ? scratch : Buffer.alloc(text.length);
  // Capped, since the low byte of a wider character could pass for a digit.
  for (let at = 0; at < text.length; at++) bytes[at] = Math.min(text.charCodeAt(at), 0xff);
  return timeFromIsoBytes(bytes, 0, text.length, zone);
}
