// Implements the `load` mutation, which reads files on the server and is confined to the import folder.
import { realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { RejectsFile } from '../../engine/admin/rejects-file.js';
import type { LoadRecord } from '../../ingest/load/load-history.js';
import type { LoadOptions } from '../../ingest/load/request.js';
import type { Dataset, PartitionMethod } from '../../model/schema/dataset.js';
import { fileInput, pathsOf } from '../../sources/io/inputs.js';
import { checkNoLakeTable, type FoundFile } from '../../sources/io/lake-tables.js';
import { isS3Address } from '../../sources/s3/address.js';
import { s3Inputs } from '../../sources/s3/objects.js';
import type { Input } from '../../sources/split.js';
import { badInput, quote, TallyError } from '../../util/errors.js';
import type { Operation } from './context.js';

interface ImportOptions extends Omit<LoadOptions, 'by' | 'on'> {
  readonly partition?: PartitionMethod;
  readonly partitionOn?: readonly string[];
  readonly rejects?: string;
}

function outside(name: string): Error {
  return new TallyError('FORBIDDEN', `${quote(name)} is outside the import folder. Name a file under --import-dir.`);
}

function checkInside(folder: string, path: string, name: string): string {
  const inner = relative(folder, path);
  if (inner.split(sep)[0] !== '..' && !isAbsolute(inner)) return path;
  throw outside(name);
}

/** Checks each path twice: as written, so that nothing outside the folder is touched, and after resolving symlinks. */
async function findImports(folder: string, patterns: readonly string[]): Promise<Input[]> {
  const hideFolder = (error: unknown): never => {
    throw error instanceof TallyError ? new TallyError(error.code, error.message.replaceAll(folder + sep, '')) : error;
  };
  const inputs = new Map<string, Input>();
  const found: FoundFile[] = [];
  for (const pattern of patterns) {
    if (isS3Address(pattern)) throw outside(pattern);
    const written = checkInside(folder, resolve(folder, pattern), pattern);
    for (const match of await pathsOf(written).catch(hideFolder)) {
      const { path, folders } = await fileInput(match).catch(hideFolder);
      if (!path) throw badInput(`${quote(pattern)} is not a regular file. Name one that is.`);
      const target = checkInside(folder, await realpath(path), pattern);
      const name = relative(folder, path);
      inputs.set(name, { ...(await fileInput(target, name)), folders });
      found.push({ path, name, isNamed: match === written });
    }
  }
  await checkNoLakeTable(found);
  return [...inputs.values()];
}

/** A name is relative to the prefix, or is a whole address under it. */
async function findS3Imports(prefix: string, names: readonly string[]): Promise<Input[]> {
  const folder = prefix.replace(/\/?$/, '/');
  const inputs = new Map<string, Input>();
  for (const name of names) {
    const address = isS3Address(name) ? name : folder + (name === '.' ? '' : name);
    if (!`${address}/`.startsWith(folder) || address.split('/').includes('..')) throw outside(name);
    for (const input of await s3Inputs(address.startsWith(folder) ? address : folder)) inputs.set(input.name, input);
  }
  return [...inputs.values()];
}

async function createRejects(folder: string, name: string): Promise<RejectsFile> {
  const path = checkInside(folder, resolve(folder, name), name);
  const parent = await realpath(dirname(path)).catch(() => dirname(path));
  return RejectsFile.create(checkInside(folder, join(parent, basename(path)), name), name, 'ax');
}

export async function startImport(
  { access, options: { importDir } }: Operation,
  dataset: Dataset,
  files: readonly string[],
  given: object,
): Promise<LoadRecord> {
  const submit = access.loader();
  if (!importDir) {
    throw new TallyError(
      'FORBIDDEN',
      'This server reads no files of its own. Start it with --import-dir, or use tallyql load --url.',
    );
  }
  if (files.length === 0) throw badInput('files is empty. Name at least one.');
  const { partition, partitionOn, rejects, ...options }: ImportOptions = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null),
  );
  const isInS3 = isS3Address(importDir);
  if (isInS3 && rejects !== undefined)
    throw badInput('rejects cannot be written to S3. Leave it out, or use tallyql load --url with --rejects.');
  const folder = isInS3 ? importDir : await realpath(importDir);
  const inputs = await (isInS3 ? findS3Imports : findImports)(folder, files);
  const rejectsFile = rejects === undefined ? undefined : await createRejects(folder, rejects);
  try {
    const { record, outcome } = submit(dataset.name, {
      inputs,
      options: { ...options, by: partition, on: partitionOn },
      onRejected: rejectsFile?.write,
    });
    // The client learns of a failure from the load's record, so the rejection is ignored here.
    outcome.finally(() => rejectsFile?.close()).catch(() => undefined);
    return record;
  } catch (error) {
    await rejectsFile?.close();
    throw error;
  }
}
