// Resolves file paths, folders, globs, addresses in S3 and `-` (standard input) into inputs.

import { createReadStream, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { glob, isDynamicPattern } from 'tinyglobby';
import { badInput } from '../../util/errors.js';
import { unreadable } from '../errors.js';
import { isS3Address } from '../s3/address.js';
import { s3Inputs } from '../s3/objects.js';
import type { Input } from '../split.js';
import { folderValuesOf } from './folders.js';
import { checkNoLakeTable, type FoundFile } from './lake-tables.js';

const READ_BYTES = 1 << 20;
/** Spark, Hadoop and others leave markers such as `_SUCCESS` and `_temporary/` beside their data. */
const MARKERS = ['**/_*', '**/_*/**'];

export async function fileInput(path: string, name: string = path): Promise<Input> {
  const stats = await stat(path).catch((error) => Promise.reject(unreadable(error, name)));
  if (stats.isDirectory()) throw badInput(`${name}: This is a folder. Name a file in it.`);
  async function* open(): AsyncGenerator<Buffer> {
    try {
      yield* createReadStream(path, { highWaterMark: READ_BYTES });
    } catch (error) {
      throw unreadable(error, name);
    }
  }
  const input = { name, folders: folderValuesOf(resolve(path)), open };
  // A pipe has a path too, but can be read only once.
  return stats.isFile() ? { ...input, path: resolve(path), sizeBytes: stats.size } : input;
}

/** The files in a folder or matching a glob, sorted by name. Any other pattern is returned as a file path. */
export async function pathsOf(pattern: string): Promise<string[]> {
  const stats: Stats | undefined = await stat(pattern).catch(() => undefined);
  if (stats?.isDirectory()) {
    const paths = await glob('**', { cwd: pattern, ignore: MARKERS });
    if (paths.length === 0) throw badInput(`${pattern}: The folder holds no files to load. Check the path.`);
    return paths.sort().map((path) => join(pattern, path));
  }
  if (stats || !isDynamicPattern(pattern)) return [pattern];
  const paths = await glob(pattern, { absolute: resolve(pattern) === pattern, expandDirectories: false });
  if (paths.length === 0) throw badInput(`${pattern}: No file matches. Check the pattern.`);
  return paths.sort();
}

/** Inputs in the order of their patterns, and by name within each. A file that matches twice is read once. */
export async function findInputs(patterns: readonly string[]): Promise<Input[]> {
  const inputs = new Map<string, Input>();
  const found: FoundFile[] = [];
  for (const pattern of patterns) {
    if (pattern === '-') {
      inputs.set(pattern, { name: 'standard input', open: () => process.stdin });
      continue;
    }
    if (isS3Address(pattern)) {
      for (const input of await s3Inputs(pattern)) inputs.set(input.name, input);
      continue;
    }
    for (const path of await pathsOf(pattern)) {
      if (!inputs.has(resolve(path))) inputs.set(resolve(path), await fileInput(path));
      found.push({ path: resolve(path), name: path, isNamed: path === pattern });
    }
  }
  await checkNoLakeTable(found);
  return [...inputs.values()];
}
