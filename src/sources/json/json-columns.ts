// Finds in JSON records the values that a dataset wants.
import { ambiguousColumns, looseName } from '../columns/columns.js';
import { isJsonObject, type JsonObject } from './json-records.js';

const KEYS_REMEMBERED_MAX = 10_000;

/** Finds a column in records, whose keys may differ from one to the next. `claimed` are the columns wanted as spelt. */
export function columnFinder(column: string, claimed: ReadonlySet<string>): (record: JsonObject) => unknown {
  const target = looseName(column);
  const looseNames = new Map<string, string>();
  const search = (object: JsonObject, prefix: string, found: [string, unknown][]): typeof found => {
    for (const key in object) {
      const path = prefix + key;
      let loose = looseNames.get(path);
      if (loose === undefined) {
        loose = looseName(path);
        if (looseNames.size < KEYS_REMEMBERED_MAX) looseNames.set(path, loose);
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
