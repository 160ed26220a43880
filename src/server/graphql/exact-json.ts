// Converts JavaScript values to JSON, as text or as a copy, without silently changing any.
import { badInput, quote } from '../../util/errors.js';

function keepExact(this: Record<string, unknown>, name: string, value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  // `toJSON` has already turned an invalid Date into null, so check the original value.
  const given = this[name];
  const isLost = given instanceof Date ? value === null : typeof given === 'number' && !Number.isFinite(given);
  if (isLost) throw badInput(`${quote(name)} is ${given}, which JSON cannot hold. Give a valid value, or null.`);
  return value;
}

/** Like `JSON.stringify`, but rejects NaN, Infinity and invalid Dates, which would become a meaningful null. */
export function toExactJson(value: unknown): string {
  try {
    return JSON.stringify(value, keepExact);
  } catch (error) {
    if (!(error instanceof RangeError || error instanceof TypeError)) throw error;
    throw badInput('The values are too large, too deeply nested, or circular. Send plain, flat data.');
  }
}

/** Deeper data, which may be circular, is left to `JSON.stringify`. */
const COPY_DEPTH_MAX = 32;
const NOT_PLAIN = Symbol('not plain');

function isJsonScalar(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  return typeof value === 'string' || typeof value === 'boolean' || value === null;
}

/** Copies a value that is not a JSON scalar. Gives `NOT_PLAIN` unless it holds only lists, plain objects and Dates. */
function copyPlain(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null || depth > COPY_DEPTH_MAX) return NOT_PLAIN;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Date.prototype) return (value as Date).toJSON() ?? NOT_PLAIN;
  if ('toJSON' in value) return NOT_PLAIN;
  if (prototype === Array.prototype) {
    const items: unknown[] = [];
    for (const item of value as unknown[]) {
      const copied = isJsonScalar(item) ? item : copyPlain(item, depth + 1);
      if (copied === NOT_PLAIN) return NOT_PLAIN;
      items.push(copied);
    }
    return items;
  }
  if (prototype !== Object.prototype && prototype !== null) return NOT_PLAIN;
  const copy: Record<string, unknown> = { ...value };
  for (const name in copy) {
    const item = copy[name];
    if (isJsonScalar(item)) continue;
    if (item === undefined) delete copy[name];
    else copy[name] = copyPlain(item, depth + 1);
    if (copy[name] === NOT_PLAIN) return NOT_PLAIN;
  }
  return copy;
}

/** What parsing `toExactJson(value)` gives. Plain data is copied directly, which is many times as fast. */
export function copyAsJson(value: unknown): unknown {
  const copy = copyPlain(value, 0);
  return copy === NOT_PLAIN ? JSON.parse(toExactJson(value)) : copy;
}
