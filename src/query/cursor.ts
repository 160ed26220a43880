// A cursor is the key (version, digest of the query, groups passed, values of the last group...), in base64url.
import { badInput } from '../model/errors.js';
import { decodeKey, encodeKey } from '../model/key-codec.js';
import type { DimensionSpec } from '../model/rows.js';
import type { Tuple, Value } from '../model/values.js';

export interface Cursor {
  readonly version: number;
  readonly query: string;
  readonly passed: number;
  readonly lastKey: Tuple;
}

export function encodeCursor({ version, query, passed, lastKey }: Cursor): string {
  return encodeKey([version, query, passed, ...lastKey]).toString('base64url');
}

function valuesOf(text: string): Value[] {
  try {
    return decodeKey(Buffer.from(text, 'base64url'));
  } catch {
    return [];
  }
}

export function decodeCursor(text: string, query: string, by: readonly DimensionSpec[]): Cursor {
  const [version, madeFor, passed, ...lastKey] = valuesOf(text);
  if (typeof madeFor === 'string' && madeFor !== query) {
    throw badInput(
      'after is a cursor of another query. Keep the filter, the range, by and orderBy the same on every page.',
    );
  }
  const fits = (value: Value, { type }: DimensionSpec): boolean =>
    value === null || (typeof value === 'string') === (type === 'String' || type === 'ID');
  const hasKey = lastKey.length === by.length && lastKey.every((value, position) => fits(value, by[position]));
  if (typeof version === 'number' && typeof passed === 'number' && passed >= 0 && hasKey)
    return { version, query, passed, lastKey };
  throw badInput("after is not a cursor. Pass the previous page's pageInfo.endCursor unchanged.");
}
