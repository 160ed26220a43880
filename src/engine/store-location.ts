// Opens the store at a location, either a local folder or MongoDB, and chooses its scratch folder.
import { rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { emptyIfUnused } from '../catalog/format.js';
import { blockKeyAt } from '../catalog/keys.js';
import { RocksDbStore } from '../store/rocksdb/rocksdb-store.js';
import type { Store } from '../store/store.js';
import { badInput } from '../util/errors.js';
import { randomId } from '../util/random.js';
import { checkDataFolder, databaseDirOf, hasStore, scratchRootOf } from './data-folder.js';

export interface StoreLocation {
  readonly dataDir: string;
  /** A MongoDB address, to be used in place of the folder. */
  readonly storeUrl?: string;
  /** How long an operation on MongoDB may take, with its retries. */
  readonly storeTimeoutMs?: number;
  /** Fail if there is no store, so that a mistyped location does not look like an empty store. */
  readonly mustExist?: boolean;
}

export async function openStore({ dataDir, storeUrl, storeTimeoutMs, mustExist }: StoreLocation): Promise<Store> {
  if (storeUrl !== undefined) {
    if (!/^mongodb(\+srv)?:\/\//.test(storeUrl))
      throw badInput('--store is not a MongoDB address. Write it like mongodb://router:27017/tallyql, or use --data.');
    const { MongoStore } = await import('../store/mongo/mongo-store.js');
    return MongoStore.open({ url: storeUrl, mustExist, keyAt: blockKeyAt }, storeTimeoutMs);
  }
  if (mustExist && !hasStore(dataDir))
    throw badInput(`There is no store in ${dataDir}. Name its folder with --data, or make one with tallyql load.`);
  checkDataFolder(dataDir);
  return RocksDbStore.open(databaseDirOf(dataDir));
}

/** Closes a store that this process made, and removes it unless it has been used. */
export async function closeAndDiscard(store: Store, { dataDir }: StoreLocation): Promise<void> {
  try {
    if (!(await emptyIfUnused(store)) || store.isShared) return;
    // While the store is open, no other process can have begun to use these.
    for (const folder of [scratchRootOf(dataDir), databaseDirOf(dataDir)])
      await rm(folder, { recursive: true, force: true });
    // This fails, as it should, if the folder holds anything else.
    await rmdir(dataDir);
  } catch {
    // The command's own failure is the one to report.
  } finally {
    await store.close();
  }
}

export function scratchRootFor({ isShared }: Store, { dataDir }: StoreLocation): string {
  return isShared ? join(tmpdir(), `tallyql-scratch-${randomId()}`) : scratchRootOf(dataDir);
}
