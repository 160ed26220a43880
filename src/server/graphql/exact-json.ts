// Serializes JavaScript values to JSON without silently changing any.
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
