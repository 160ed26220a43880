// Encodes and decodes paging cursors. A cursor is the tuple (version id, digest of the query, number of groups or events
// already returned, the key of the last one...), encoded as a key and then in base64url.
import type { VersionId } from '../../catalog/version/manifest.js';
import type { DimensionSpec } from '../../model/schema/layout.js';
import { decodeKey, encodeKey } from '../../model/values/key-codec.js';
import { isText, type Tuple, type Value } from '../../model/values/values.js';
import { badInput } from '../../util/errors.js';

export interface Cursor {
  readonly versionId: VersionId;
  readonly query: string;
  readonly passed: number;
  readonly lastKey: Tuple;
}

export function versionIdText({ generation, logged }: VersionId): string {
  // Drop trailing zeros: a writer slot that has logged nothing is the same as an absent one.
  return [generation, ...logged.slice(0, logged.findLastIndex(Boolean) + 1)].join('.');
}

export function encodeCursor({ versionId, query, passed, lastKey }: Cursor): string {
  return encodeKey([versionIdText(versionId), query, passed, ...lastKey]).toString('base64url');
}

function valuesOf(text: string): Value[] {
  try {
    return decodeKey(Buffer.from(text, 'base64url'));
  } catch {
    return [];
  }
}

export function decodeCursor(text: string, query: string, by: readonly Pick<DimensionSpec, 'type'>[]): Cursor {
  const [versionId, madeFor, passed, ...lastKey] = valuesOf(text);
  if (typeof madeFor === 'string' && madeFor !== query) {
    throw badInput(
      'after is a cursor of another query. Keep the filter, the range, asOf, having, the order and the gauges asked for the same on every page.',
    );
  }
  const fits = (value: Value, { type }: Pick<DimensionSpec, 'type'>): boolean =>
    value === null || (typeof value === 'string') === isText(type);
  const hasKey = lastKey.length === by.length && lastKey.every((value, position) => fits(value, by[position]));
  const isVersionId = typeof versionId === 'string' && /^\d{1,15}(\.\d{1,15})*$/.test(versionId);
  if (isVersionId && typeof passed === 'number' && passed >= 0 && hasKey) {
    const [generation, ...logged] = versionId.split('.').map(Number);
    return { versionId: { generation, logged }, query, passed, lastKey };
  }
  throw badInput("after is not a cursor. Pass the previous page's pageInfo.endCursor unchanged.");
}
