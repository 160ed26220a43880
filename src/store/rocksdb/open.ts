// Opens a RocksDB database, after checking it read-only for lost data. Opening for writing deletes the old log and
// every table that the manifest does not list, which after damage may be the only copy of some events.
import './binding.js';
import { mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import level, { type Database } from 'level-rocksdb';
import { corrupted, TallyError } from '../../util/errors.js';
import { COUNT_FILE, readCommitMarkers, readCountFile } from './commit-count.js';
import { explain, isLockHeld } from './errors.js';
import { isSafeToOpen, isTableIntact } from './table-file.js';

/** Opening verifies at most this many bytes of tables, to bound startup time. `verify` checks them all. */
const CHECKED_BYTES_MAX = 16 * 2 ** 20;
const OPTIONS = {
  keyEncoding: 'binary',
  valueEncoding: 'binary',
  // Blocks are bit-packed already, and cached above this layer.
  compression: false,
  cacheSize: 0,
  // With a smaller buffer, RocksDB compacts a load's blocks while the load still needs the CPU.
  writeBufferSize: 64 * 2 ** 20,
  createIfMissing: false,
};

const openWith = (folder: string, options: object): Promise<Database> =>
  promisify(level)(folder, { ...OPTIONS, ...options });

/** Smallest first, because small tables tend to be the newest and to hold the current records. */
export function liveTables(database: Database): { readonly name: string; readonly bytes: number }[] {
  return [...database.db.db.getProperty('rocksdb.sstables').matchAll(/^ (\d+):(\d+)\[/gm)]
    .map(([, number, bytes]) => ({ name: `${number.padStart(6, '0')}.sst`, bytes: Number(bytes) }))
    .sort((a, b) => a.bytes - b.bytes);
}

/** RocksDB checks that its tables exist only with `paranoid_checks`, which the binding turns off. */
async function findLostTable(database: Database, folder: string): Promise<string | undefined> {
  let bytesSoFar = 0;
  for (const { name, bytes } of liveTables(database)) {
    const path = join(folder, name);
    const size = await stat(path).then(
      (stats) => stats.size,
      (error) => (error.code === 'ENOENT' ? 0 : Promise.reject(error)),
    );
    if (size < bytes) return `its table ${name} is missing or cut short`;
    bytesSoFar += bytes;
    if (bytesSoFar <= CHECKED_BYTES_MAX && !(await isTableIntact(path))) return `its table ${name} fails its checksum`;
  }
  return undefined;
}

async function findLostCommits(database: Database, acknowledged: number): Promise<string | undefined> {
  const markers = await readCommitMarkers(database);
  const last = markers.at(-1) ?? 0;
  if (markers.length > 1) return `it has lost commit ${markers[0] + 1} of ${last}, and perhaps more`;
  return last < acknowledged ? `it holds only the first ${last} of its ${acknowledged} commits` : undefined;
}

async function findLoss(folder: string, names: readonly string[]): Promise<string | undefined> {
  for (const name of names) {
    if (name.endsWith('.sst') && !(await isSafeToOpen(join(folder, name))))
      return `its table ${name} fails its checksum`;
  }
  const acknowledged = readCountFile(folder);
  if (acknowledged === undefined) return `${COUNT_FILE} fails its checksum, so lost commits would not show`;
  const database = await openWith(folder, { readOnly: true });
  try {
    return (await findLostTable(database, folder)) ?? (await findLostCommits(database, acknowledged));
  } finally {
    await database.close();
  }
}

async function checkNothingLost(folder: string, names: readonly string[]): Promise<void> {
  const loss = await findLoss(folder, names);
  if (!loss) return;
  throw new TallyError(
    'DATA_CORRUPTED',
    `The store is damaged: ${loss}. Nothing was changed. Restore it from a backup. Or, to go on with what is left, ` +
      `keep a copy of the folder, delete ${join(folder, COUNT_FILE)}, and run tallyql verify.`,
  );
}

/** Probes the lock without writing: RocksDB takes the lock first, and only then fails on `errorIfExists`. */
async function checkUnlocked(folder: string): Promise<void> {
  await openWith(folder, { errorIfExists: true }).catch((error) => isLockHeld(error) && Promise.reject(error));
}

export async function openDatabase(folder: string): Promise<Database> {
  try {
    await mkdir(folder, { recursive: true });
    const names = await readdir(folder);
    const isNew = !names.some((name) => name === COUNT_FILE || /\.(sst|log)$/.test(name));
    if (!isNew && !names.includes('CURRENT')) throw corrupted(`${join(folder, 'CURRENT')} is missing`);
    if (names.includes(COUNT_FILE)) {
      await checkNothingLost(folder, names).catch(async (error) => {
        // A read-only open takes no lock, and a database that another process is writing can look damaged.
        await checkUnlocked(folder);
        throw error;
      });
    }
    return await openWith(folder, { createIfMissing: isNew });
  } catch (error) {
    if (!isLockHeld(error)) throw explain(error, 'open the store');
    throw new TallyError(
      'UNAVAILABLE',
      `The store in ${folder} is in use by another process. Stop that one, go through its server with --url, or choose another --data folder.`,
    );
  }
}
