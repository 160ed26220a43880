// A fast parser for the most common ISO 8601 forms. Callers fall back to `timeFromIso` for all others.
import { timeFromIso, UNIT_MS } from '../../model/time/time.js';
import type { Zone } from '../../model/time/zone.js';

const COMMON = /^[12]\d\d\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d\d\d+)?(?:Z|[+-][01]\d:[0-5]\d)?$/;
const DAYS_CACHED_MAX = 50_000;

const dayStarts = new Map<number, number>();

function twoDigitsAt(text: string, at: number): number {
  return (text.charCodeAt(at) - 48) * 10 + text.charCodeAt(at + 1) - 48;
}

function dayStartMs(text: string): number {
  const key =
    ((twoDigitsAt(text, 0) * 100 + twoDigitsAt(text, 2)) * 100 + twoDigitsAt(text, 5)) * 100 + twoDigitsAt(text, 8);
  let ms = dayStarts.get(key);
  if (ms === undefined) {
    ms = timeFromIso(text.slice(0, 10)) as number;
    if (dayStarts.size >= DAYS_CACHED_MAX) dayStarts.clear();
    dayStarts.set(key, ms);
  }
  return ms;
}

/** Gives what `timeFromIso` would, or undefined for text of a less common shape. */
export function timeFromCommonIso(text: string, zone: Zone | undefined): number | undefined {
  if (!COMMON.test(text)) return undefined;
  const seconds = (twoDigitsAt(text, 11) * 60 + twoDigitsAt(text, 14)) * 60 + twoDigitsAt(text, 17);
  const fractionMs = text[19] === '.' ? twoDigitsAt(text, 20) * 10 + text.charCodeAt(22) - 48 : 0;
  const wallMs = dayStartMs(text) + seconds * UNIT_MS.SECOND + fractionMs;
  if (text[text.length - 1] === 'Z') return wallMs;
  const signAt = text.length - '+00:00'.length;
  const sign = text[signAt];
  if (sign !== '+' && sign !== '-') return zone ? zone.instantOf(wallMs) : wallMs;
  const offsetMs = (twoDigitsAt(text, signAt + 1) * 60 + twoDigitsAt(text, signAt + 4)) * UNIT_MS.MINUTE;
  return sign === '+' ? wallMs - offsetMs : wallMs + offsetMs;
}
