// The layout of a local store's data folder.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { badInput } from '../util/errors.js';

export function databaseDirOf(dataDir: string): string {
  return join(dataDir, 'rocksdb');
}

export function scratchRootOf(dataDir: string): string {
  return join(dataDir, 'scratch');
}

export function hasStore(dataDir: string): boolean {
  return existsSync(databaseDirOf(dataDir));
}

/** Rejects a folder that has a `scratch` subfolder but no store, because opening a store would delete its contents. */
export function checkDataFolder(dataDir: string): void {
  if (hasStore(dataDir) || !existsSync(scratchRootOf(dataDir))) return;
  throw badInput(`${dataDir} is no store, and its "scratch" would be overwritten. Name a new folder with --data.`);
}
