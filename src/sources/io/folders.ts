// Reads values from folders named `key=value`, in which Hive, Spark and DuckDB keep their partition columns.
import { unescape as percentDecode } from 'node:querystring';
import { looseName } from '../columns/columns.js';

const HIVE_NULL = '__HIVE_DEFAULT_PARTITION__';

/** The keys and values that a file's path gives. A null value is empty, as in CSV. */
export type FolderValues = readonly (readonly [key: string, value: string])[];

/** `path` is absolute, in POSIX or Windows form. If two folders have the same key, the inner one wins. */
export function folderValuesOf(path: string): FolderValues {
  const byKey = new Map<string, readonly [string, string]>();
  for (const folder of path.split(path.startsWith('/') ? '/' : /[\\/]/).slice(0, -1)) {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(folder)?.map((part) => percentDecode(part)) ?? [];
    // Names that begin with "__" are reserved for the columns of exports.
    if (key === undefined || key.startsWith('__')) continue;
    byKey.set(looseName(key), [key, value === HIVE_NULL ? '' : value]);
  }
  return [...byKey.values()];
}

/** Whether a path below a folder, with `/` between its parts, is left out of that folder's files. */
export const isHidden = (path: string): boolean => /(?:^|\/)(?:_|\.(?!\.?\/))/.test(path);

/** The values of an archive's own path, and then those of a path within it. */
export function withInnerFolders(outer: FolderValues = [], inner: FolderValues): FolderValues {
  return [...outer.filter(([key]) => !inner.some(([other]) => isSameKey(key, other))), ...inner];
}

/** Whether some key has different values in `a` and `b`. */
export function foldersConflict(a: FolderValues = [], b: FolderValues = []): boolean {
  return a.some(([key, value]) => b.some(([otherKey, otherValue]) => otherValue !== value && isSameKey(key, otherKey)));
}

export function isSameFolders(a: FolderValues = [], b: FolderValues = []): boolean {
  return a.length === b.length && a.every(([key, value], index) => b[index][0] === key && b[index][1] === value);
}

export function describeFolders(folders: FolderValues): string {
  return folders.map((pair) => pair.join('=')).join('/');
}

function isSameKey(a: string, b: string): boolean {
  return a === b || looseName(a) === looseName(b);
}
