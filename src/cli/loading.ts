// Runs a load for `load` and `serve FILE`, and reports on it.
import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { RejectsFile } from '../engine/admin/rejects-file.js';
import type { Engine } from '../engine/engine.js';
import type { LoadRequest, LoadResult } from '../ingest/load/request.js';
import type { Dataset } from '../model/schema/dataset.js';
import { defaultDataset, parseDefinition } from '../model/schema/definition.js';
import { readFirstFile } from '../sources/infer/first-file.js';
import { fitsDataset, inspectInput } from '../sources/infer/inspect.js';
import type { Input } from '../sources/split.js';
import { badInput, formatCount, pluralize } from '../util/errors.js';
import { limitsOf } from './flags/limit-flags.js';
import type { LoadFlags } from './flags/load-flags.js';
import { tell } from './output.js';
import { ProgressBar } from './progress-bar.js';

/** Where streamed Parquet is spooled between schema inference and the load. */
const sampleDirOf = (scratchRoot: string): string => join(scratchRoot, 'sample');

/** What a new store takes from its first file. Without `dataset`, the default one fits. */
interface Inferred {
  readonly dataset?: Dataset;
  /** The list that the file's events were found in, which the load must read too. */
  readonly records?: string;
}

/** Sampling consumes a stream, so some of `inputs` may be replaced with inputs that replay them. */
async function inferFrom(
  inputs: Input[],
  flags: LoadFlags,
  signal: AbortSignal,
  scratchRoot: string,
): Promise<Inferred> {
  const { encoding, records, sheet } = flags;
  const options = { encoding, records, sheet, limits: limitsOf(flags), signal, scratchDir: sampleDirOf(scratchRoot) };
  const inferred = await readFirstFile(inputs, options, async (file): Promise<Inferred | undefined> => {
    const { fits, isEmpty, input } = await fitsDataset(file, defaultDataset(), options);
    if (isEmpty && (fits || inputs.length > 1)) return undefined;
    if (fits) return {};
    const inspected = await inspectInput(input, options);
    tell(
      `The store is new, so its dataset is inferred from ${input.name}. To change it, save this and pass it as --schema:\n\n${inspected.sdl}`,
    );
    return { dataset: parseDefinition(inspected.sdl, 'The inferred definition')[0], records: inspected.records };
  });
  return inferred ?? {};
}

/** The files of one command, from which a new store infers its dataset. */
export class FileLoad {
  readonly #inputs: Input[];
  readonly #signal: AbortSignal;
  #flags: LoadFlags;

  constructor(inputs: Input[], flags: LoadFlags, signal: AbortSignal) {
    this.#inputs = inputs;
    this.#flags = flags;
    this.#signal = signal;
  }

  readonly infer = async (scratchRoot: string): Promise<Dataset | undefined> => {
    const { dataset, records = this.#flags.records } = await inferFrom(
      this.#inputs,
      this.#flags,
      this.#signal,
      scratchRoot,
    );
    this.#flags = { ...this.#flags, records };
    return dataset;
  };

  run(loader: Loader): Promise<LoadResult> {
    return loadWithProgress(loader, this.#inputs, this.#flags, this.#signal);
  }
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
    const { outcome } = engine.loads.submit(engine.writer(dataset), request);
    return outcome.finally(() =>
      rm(sampleDirOf(engine.writer().services.scratchRoot), { recursive: true, force: true }),
    );
  };
}

async function loadWithProgress(
  load: Loader,
  inputs: readonly Input[],
  flags: LoadFlags,
  signal: AbortSignal,
): Promise<LoadResult> {
  const { partition: by, partitionOn: on, timeChunk, targetRows, maxRows, bounds, splitAbove, sketchK } = flags;
  const { workers, publish, publishEvery, replace, amend, expectRemoved, key, dryRun, encoding, records, sheet } =
    flags;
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
        amend,
        expectRemoved,
        key,
        dryRun,
        encoding,
        records,
        sheet,
      },
      signal,
      onNotice: (message) => bar.tell(message),
      onRejected: rejects?.write,
      onProgress: (progress) => {
        published = progress.eventsPublished;
        bar.update(progress);
      },
    });
    if (result.conflicts > 0) {
      bar.tell(
        `${pluralize(result.conflicts, 'duplicate')} had other content than the stored event with that id, which stays. ` +
          'To store what the files say, load them with --amend.',
      );
    }
    // Writing truncates the rejects file. Keep it if a file was skipped, as that file's bad rows are still not loaded.
    if (result.skipped.length === 0) await rejects?.write([]);
    return result;
  } catch (error) {
    bar.stop();
    if (published > 0)
      tell(`The load published ${pluralize(published, 'event')} before it stopped. Run it again to resume from there.`);
    throw error;
  } finally {
    bar.stop();
    await rejects?.close();
  }
}

export function describeResult(result: LoadResult, { replace, amend, rejects }: LoadFlags): string {
  const { events, removed, duplicates, rejected, skipped, segments, dryRun } = result;
  return [
    dryRun
      ? `Dry run: it would add ${pluralize(events, 'event')}`
      : `Added ${pluralize(events, 'event')} in ${pluralize(segments, 'segment')}`,
    (replace !== undefined || amend) && `replacing ${formatCount(removed)}`,
    duplicates > 0 && `leaving out ${pluralize(duplicates, replace === undefined ? 'duplicate' : 'voided event')}`,
    skipped.length > 0 && `skipping ${pluralize(skipped.length, 'file')} already loaded`,
    rejects !== undefined &&
      (rejected > 0 || skipped.length === 0) &&
      `with ${pluralize(rejected, 'bad row')} set aside in ${rejects}`,
  ]
    .filter(Boolean)
    .join(', ')
    .concat(result.undoable ? `. The load's id is ${result.id}.` : '.');
}
