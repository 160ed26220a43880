// Looks up a dataset's columns in JSON records, by exact or loose name.
import { ambiguousColumns, looseName } from '../columns/columns.js';
import { isJsonObject, type JsonObject } from './json-records.js';

const KEYS_CACHED_MAX = 10_000;

/**
 * Makes a function that finds `column` in a record, whose keys may differ from other records'. `claimed` holds the
 * exact names of all wanted columns, which are never loose matches for another column.
 */
export function columnFinder(column: string, claimed: ReadonlySet<string>): (record: JsonObject) => unknown {
  const target = looseName(column);
  const looseNames = new Map<string, string>();
  const search = (object: JsonObject, prefix: string, found: [string, unknown][]): typeof found => {
    for (const key in object) {
      const path = prefix + key;
      let loose = looseNames.get(path);
      if (loose === undefined) {
        loose = looseName(path);
        if (looseNames.size < KEYS_CACHED_MAX) looseNames.set(path, loose);
      }
      if (loose === target) {
        if (path === column || !claimed.has(path)) found.push([path, object[key]]);
      } else if (target[loose.length] === '.' && target.startsWith(loose) && isJsonObject(object[key])) {
        search(object[key], `${path}.`, found);
      }
    }
    return found;
  };
  return (record) => {
    if (Object.hasOwn(record, column)) return record[column];
    const found = search(record, '', []);
    if (found.length <= 1) return found[0]?.[1];
    const exact = found.filter(([path]) => path === column);
    if (exact.length === 1) return exact[0][1];
    throw ambiguousColumns(
      column,
      found.map(([path]) => path),
    );
  };
}
