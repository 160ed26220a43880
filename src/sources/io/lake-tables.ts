// Refuses the files of Delta, Iceberg and Hudi tables. Such a table keeps the files of deleted and rewritten rows, and
// only its log tells which are live, so reading the files as they lie would count too much.
import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { badInput } from '../../util/errors.js';

const ICEBERG_MARKER = /\.metadata\.json(?:\.gz)?$|^version-hint\.te?xt$/;

export interface FoundFile {
  /** Absolute, with its links not yet followed. */
  readonly path: string;
  readonly name: string;
  /** False of a file that a folder or a glob led to. */
  readonly isNamed: boolean;
}

interface LakeTable {
  readonly folder: string;
  readonly kind: string;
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

/** The nearest table at or above a folder. `known` keeps the answers, since files share their folders. */
async function tableAround(folder: string, known: Map<string, LakeTable | undefined>): Promise<LakeTable | undefined> {
  if (!known.has(folder)) {
    const parent = dirname(folder);
    known.set(folder, (await tableAt(folder)) ?? (parent === folder ? undefined : await tableAround(parent, known)));
  }
  return known.get(folder);
}

/** One file of a table passes if it was named. Several do not, since that is how a shell hands over a glob. */
export async function checkNoLakeTable(files: readonly FoundFile[]): Promise<void> {
  const known = new Map<string, LakeTable | undefined>();
  const namedByTable = new Map<string, string>();
  for (const { path, name, isNamed } of files) {
    const target = await realpath(path).catch(() => path);
    // A link may lead into a table, or out of one to where its data is kept.
    const table = (await tableAround(dirname(target), known)) ?? (await tableAround(dirname(path), known));
    if (!table) continue;
    if (!isNamed || (namedByTable.get(table.folder) ?? path) !== path) {
      // The table's own folder goes unnamed, since it may lie above a server's import folder.
      throw badInput(
        `${name}: The file is part of ${table.kind}, whose files may hold rows that were deleted or replaced. ` +
          "Export the table's live rows to Parquet or CSV outside its folder, and load those.",
      );
    }
    namedByTable.set(table.folder, path);
  }
}
