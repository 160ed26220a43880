// Reads a store's raw records, for assertions about what is stored.
import { decodeKey, prefixRange } from '../../src/model/values/key-codec.js';

/** Each record under a key prefix, as `{ tuple, key, value }`. */
export async function recordsUnder(store, ...prefix) {
  const records = [];
  for await (const [key, value] of store.scan(prefixRange(prefix))) records.push({ tuple: decodeKey(key), key, value });
  return records;
}

/** The ids of runs that have blocks in the store but are not in the current version. */
export async function orphanRuns({ catalog }) {
  const listed = new Set([...catalog.current.datasets.values()].flatMap(({ runs }) => runs.all.map(({ id }) => id)));
  const stored = new Set((await recordsUnder(catalog.store, 'b')).map(({ tuple }) => tuple[1]));
  return [...stored].filter((id) => !listed.has(id));
}
