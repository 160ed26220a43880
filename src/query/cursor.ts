// A cursor is the key (stamp, digest of the query, groups passed, values of the last group...), in base64url.
import type { Stamp } from '../catalog/manifest.js';
import { badInput } from '../model/errors.js';
import { decodeKey, encodeKey } from '../model/key-codec.js';
import type { DimensionSpec } from '../model/rows.js';
import { isText, type Tuple, type Value } from '../model/values.js';

export interface Cursor {
  readonly stamp: Stamp;
  readonly query: string;
  readonly passed: number;
  readonly lastKey: Tuple;
}

export function stampText({ generation, logged }: Stamp): string {
  // A lane that has logged nothing is the same as none.
  return [generation, ...logged.slice(0, logged.findLastIndex(Boolean) + 1)].join('.');
}

export function encodeCursor({ stamp, query, passed, lastKey }: Cursor): string {
  return encodeKey([stampText(stamp), query, passed, ...lastKey]).toString('base64url');
}

function valuesOf(text: string): Value[] {
  try {
    return decodeKey(Buffer.from(text, 'base64url'));
  } catch {
    return [];
  }
}

export function decodeCursor(text: string, query: string, by: readonly DimensionSpec[]): Cursor {
  const [stamp, madeFor, passed, ...lastKey] = valuesOf(text);
  if (typeof madeFor === 'string' && madeFor !== query) {
    throw badInput(
      'after is a cursor of another query. Keep the filter, the range, by and orderBy the same on every page.',
    );
  }
  const fits = (value: Value, { type }: DimensionSpec): boolean =>
    value === null || (typeof value === 'string') === isText(type);
  const hasKey = lastKey.length === by.length && lastKey.every((value, position) => fits(value, by[position]));
  const isStamp = typeof stamp === 'string' && /^\d{1,15}(\.\d{1,15})*$/.test(stamp);
  if (isStamp && typeof passed === 'number' && passed >= 0 && hasKey) {
    const [generation, ...logged] = stamp.split('.').map(Number);
    return { stamp: { generation, logged }, query, passed, lastKey };
  }
  throw badInput("after is not a cursor. Pass the previous page's pageInfo.endCursor unchanged.");
}
