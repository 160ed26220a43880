// What `load` and `serve FILE` share.
import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { Engine } from '../engine/engine.js';
import { RejectsFile } from '../engine/rejects-file.js';
import { MEMORY_MIB_DEFAULT, MEMORY_MIB_MIN, withinMemory } from '../engine/settings.js';
import type { LoadOptions, LoadRequest, LoadResult } from '../ingest/load/request.js';
import type { Dataset, PartitionMethod } from '../model/dataset.js';
import { defaultDataset, parseDefinition } from '../model/definition.js';
import { badInput, figure } from '../model/errors.js';
import { fitsDataset, inspectInput } from '../sources/inspect.js';
import type { Input } from '../sources/split.js';
import { flag, list, oneOf, type StoreFlags, wholeNumber } from './flags.js';
import { limitsOf } from './limit-flags.js';
import { tell } from './output.js';
import { ProgressBar } from './progress-bar.js';

export interface LoadFlags extends StoreFlags, Omit<LoadOptions, 'by' | 'on'> {
  readonly partition?: PartitionMethod;
  readonly partitionOn?: string[];
  readonly rejects?: string;
  readonly memoryMb?: number;
}

export function engineSize({ memoryMb = MEMORY_MIB_DEFAULT, workers }: LoadFlags): ReturnType<typeof withinMemory> {
  return withinMemory(memoryMb, workers);
}

export const encodingFlag = () =>
  flag('--encoding <label>', 'the encoding of text files, such as windows-1252 (default: utf-8)');

export function addLoadFlags(command: Command): Command {
  const count = wholeNumber(1);
  return command
    .addOption(
      flag('--partition <method>', 'range, hash or dynamic (default: range)').argParser(
        oneOf('range', 'hash', 'dynamic'),
      ),
    )
    .addOption(flag('--partition-on <a,b>', 'the dimensions to partition on').argParser(list))
    .addOption(
      flag('--time-chunk <unit>', 'hour, day, month, year or all').argParser(
        oneOf('hour', 'day', 'month', 'year', 'all'),
      ),
    )
    .addOption(flag('--target-rows <n>', 'the rows that a segment should hold').argParser(count))
    .addOption(flag('--max-rows <n>', 'the rows that a segment may hold').argParser(count))
    .addOption(flag('--bounds <a,b,c>', 'rising "less than" values at which to cut segments').argParser(list))
    .addOption(
      flag('--split-above <n>', 'spread a key with more rows than this over several segments').argParser(count),
    )
    .addOption(flag('--sketch-k <n>', 'the size of the quantile sketch').argParser(count))
    .addOption(
      flag('--memory-mb <n>', `the memory to aim for, in MiB (default: ${MEMORY_MIB_DEFAULT})`).argParser(
        wholeNumber(MEMORY_MIB_MIN),
      ),
    )
    .addOption(flag('--workers <n>', 'worker threads').argParser(wholeNumber(1, 256)))
    .addOption(flag('--rejects <file>', 'write bad rows to this file, and load the rest'))
    .addOption(encodingFlag());
}

/** Where a stream of Parquet waits between inference and its load. */
const sampleDirOf = (scratchRoot: string): string => join(scratchRoot, 'sample');

/** For a new store: a definition that fits the first input, unless the default dataset does. It may swap that input for a replay. */
export async function inferDataset(
  inputs: Input[],
  flags: LoadFlags,
  signal: AbortSignal,
  scratchRoot: string,
): Promise<Dataset | undefined> {
  if (inputs.length === 0) return undefined;
  const options = {
    encoding: flags.encoding,
    limits: limitsOf(flags),
    signal,
    scratchDir: sampleDirOf(scratchRoot),
  };
  const checked = await fitsDataset(inputs[0], defaultDataset(), options);
  inputs[0] = checked.input;
  if (checked.fits) return undefined;
  const { sdl, input } = await inspectInput(inputs[0], options);
  inputs[0] = input;
  tell(
    `The store is new, so its dataset is inferred from ${input.name}. To change it, save this and pass it as --schema:\n\n${sdl}`,
  );
  return parseDefinition(sdl, 'The inferred definition')[0];
}

async function createRejects(path: string, inputs: readonly Input[]): Promise<RejectsFile> {
  const existing = await stat(path).catch(() => undefined);
  for (const input of existing ? inputs : []) {
    const { dev, ino } = input.path ? await stat(input.path) : { dev: undefined, ino: undefined };
    if (dev === existing?.dev && ino === existing?.ino)
      throw badInput(`--rejects would overwrite ${input.name}, which is being loaded. Name another file.`);
  }
  return RejectsFile.create(path, path, 'a');
}

export type Loader = (request: LoadRequest) => Promise<LoadResult>;

export function localLoader(engine: Engine, dataset: Dataset): Loader {
  return async (request) => {
    const { outcome } = await engine.loads.submit(engine.writer(dataset), request);
    return outcome.finally(() =>
      rm(sampleDirOf(engine.writer().services.scratchRoot), { recursive: true, force: true }),
    );
  };
}

export async function loadWithProgress(
  load: Loader,
  inputs: readonly Input[],
  flags: LoadFlags,
  signal: AbortSignal,
): Promise<LoadResult> {
  const { partition: by, partitionOn: on, timeChunk, targetRows, maxRows, bounds, splitAbove, sketchK } = flags;
  const { workers, publish, publishEvery, replace, key, dryRun, encoding } = flags;
  const rejects = flags.rejects === undefined ? undefined : await createRejects(flags.rejects, inputs);
  const bar = new ProgressBar();
  let published = 0;
  try {
    const result = await load({
      inputs,
      options: {
        by,
        on,
        timeChunk,
        targetRows,
        maxRows,
        bounds,
        splitAbove,
        sketchK,
        workers,
        publish,
        publishEvery,
        replace,
        key,
        dryRun,
        encoding,
      },
      signal,
      onNotice: (message) => bar.tell(message),
      onRejected: rejects?.write,
      onProgress: (progress) => {
        published = progress.eventsPublished;
        bar.update(progress);
      },
    });
    // A skipped file's bad rows are still missing from the store, so their list stays.
    if (result.skipped.length === 0) await rejects?.write([]);
    return result;
  } catch (error) {
    bar.stop();
    if (published > 0)
      tell(`${figure(published)} events were published before the load stopped. Run it again to resume after them.`);
    throw error;
  } finally {
    bar.stop();
    await rejects?.close();
  }
}

function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function describeResult(result: LoadResult, { replace, rejects }: LoadFlags): string {
  const { events, removed, duplicates, rejected, skipped, segments, dryRun } = result;
  return [
    dryRun
      ? `Dry run: it would add ${counted(events, 'event')}`
      : `Added ${counted(events, 'event')} in ${counted(segments, 'segment')}`,
    replace !== undefined && `replacing ${figure(removed)}`,
    duplicates > 0 && `leaving out ${counted(duplicates, 'duplicate')}`,
    skipped.length > 0 && `skipping ${counted(skipped.length, 'file')} already loaded`,
    rejects !== undefined &&
      (rejected > 0 || skipped.length === 0) &&
      `with ${counted(rejected, 'bad row')} set aside in ${rejects}`,
  ]
    .filter(Boolean)
    .join(', ')
    .concat('.');
}
