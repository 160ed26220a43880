// Refuses files that belong to Delta, Iceberg or Hudi tables. Such tables keep files with deleted and rewritten rows,
// and only their logs say which files are current, so loading the files directly would overcount.
import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { badInput } from '../../util/errors.js';

const ICEBERG_MARKER = /\.metadata\.json(?:\.gz)?$|^version-hint\.te?xt$/;

export const LAKE_MARKER_FOLDERS = ['_delta_log', '.hoodie', 'metadata'];

export interface FoundFile {
  /** Absolute, with symbolic links unresolved. */
  readonly path: string;
  readonly name: string;
  /** True if the user named this file, and false if it was found through a folder or a glob. */
  readonly isNamed: boolean;
}

interface LakeTable {
  readonly folder: string;
  readonly kind: string;
}

function inLakeTable(name: string, kind: string): Error {
  return badInput(
    `${name}: The file is part of ${kind}, whose files may hold rows that were deleted or replaced. ` +
      "Export the table's live rows to Parquet or CSV outside its folder, and load those.",
  );
}

/** For an archive or a bucket, whose files are known only by their paths: refuses one that shows a table. */
export function checkNoLakeMarker(name: string, path: string): void {
  const parts = path.split('/');
  if (parts.includes('_delta_log')) throw inLakeTable(name, 'a Delta table');
  if (parts.includes('.hoodie')) throw inLakeTable(name, 'a Hudi table');
  if (parts.at(-2) === 'metadata' && ICEBERG_MARKER.test(parts.at(-1) as string))
    throw inLakeTable(name, 'an Iceberg table');
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

async function tableAt(folder: string): Promise<LakeTable | undefined> {
  if (await isFolder(join(folder, '_delta_log'))) return { folder, kind: 'a Delta table' };
  if (await isFolder(join(folder, '.hoodie'))) return { folder, kind: 'a Hudi table' };
  const names = await readdir(join(folder, 'metadata')).catch(() => []);
  return names.some((name) => ICEBERG_MARKER.test(name)) ? { folder, kind: 'an Iceberg table' } : undefined;
}

/** The nearest table at or above a folder. `known` caches the results, since many files share a folder. */
async function tableAround(folder: string, known: Map<string, LakeTable | undefined>): Promise<LakeTable | undefined> {
  if (!known.has(folder)) {
    const parent = dirname(folder);
    known.set(folder, (await tableAt(folder)) ?? (parent === folder ? undefined : await tableAround(parent, known)));
  }
  return known.get(folder);
}

/**
 * Allows one explicitly named file per table. Several are refused, since they may be a glob that the shell expanded.
 */
export async function checkNoLakeTable(files: readonly FoundFile[]): Promise<void> {
  const known = new Map<string, LakeTable | undefined>();
  const namedByTable = new Map<string, string>();
  for (const { path, name, isNamed } of files) {
    const target = await realpath(path).catch(() => path);
    // Check both ends of a symbolic link: it may point into a table, or from a table to data kept elsewhere.
    const table = (await tableAround(dirname(target), known)) ?? (await tableAround(dirname(path), known));
    if (!table) continue;
    if (!isNamed || (namedByTable.get(table.folder) ?? path) !== path) {
      // The error omits the table's folder, which may lie outside a server's import folder.
      throw inLakeTable(name, table.kind);
    }
    namedByTable.set(table.folder, path);
  }
}
