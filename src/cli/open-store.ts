import { readFile } from 'node:fs/promises';
import { Engine, type EngineOptions } from '../engine/engine.js';
import type { Place } from '../engine/place.js';
import type { Dataset } from '../model/dataset.js';
import { parseDefinition } from '../model/definition.js';
import { badInput, counted } from '../model/errors.js';
import { limitsOf } from './limit-flags.js';
import { tell } from './output.js';
import type { StoreFlags } from './store-flags.js';

export async function readDefinitions(path: string): Promise<Dataset[]> {
  const bytes = await readFile(path).catch(({ code }) => {
    throw badInput(`Cannot read the definition ${path} (${code}). Check the path given to --schema.`);
  });
  return parseDefinition(new TextDecoder().decode(bytes), path);
}

export interface OpenOptions extends Omit<EngineOptions, 'dataDir' | 'definitions'> {
  readonly infer?: (scratchRoot: string) => Promise<Dataset | undefined>;
  /** For a command that must change nothing, not even the definitions. */
  readonly isPreview?: boolean;
}

export function placeOf({ data, store }: StoreFlags): Place {
  return { dataDir: data, storeUrl: store };
}

/** Opens the store for the length of `use`. */
export async function withStore<Result>(
  flags: StoreFlags,
  { infer, isPreview, mustExist, ...options }: OpenOptions,
  use: (engine: Engine, dataset: Dataset) => Promise<Result>,
): Promise<Result> {
  const given = flags.schema === undefined ? undefined : await readDefinitions(flags.schema);
  const engine = await Engine.open({
    ...placeOf(flags),
    mustExist: mustExist && !given,
    definitions: { given, infer, isPreview },
    limits: limitsOf(flags),
    compactsInBackground: false,
    onFailure: (error) => tell(`Background work failed: ${(error as Error).message}`),
    onExpiry: ({ dataset, events, before }) =>
      tell(`The retention of ${dataset} dropped ${counted(events, 'event')} from before ${before}.`),
    ...options,
  });
  try {
    return await use(engine, engine.dataset(flags.dataset ?? (given?.length === 1 ? given[0].name : undefined)));
  } finally {
    await engine.close();
  }
}
