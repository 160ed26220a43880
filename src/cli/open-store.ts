// Opens the store that a command's flags name.
import { readFile } from 'node:fs/promises';
import { Engine, type EngineOptions } from '../engine/engine.js';
import type { StoreLocation } from '../engine/store-location.js';
import { type Dataset, fieldsOf } from '../model/schema/dataset.js';
import { parseDefinition } from '../model/schema/definition.js';
import { namesOf } from '../model/schema/layout.js';
import { badInput, pluralize } from '../util/errors.js';
import { limitsOf } from './flags/limit-flags.js';
import type { StoreFlags } from './flags/store-flags.js';
import { tell } from './output.js';

export async function readDefinitions(path: string): Promise<Dataset[]> {
  const bytes = await readFile(path).catch(({ code }) => {
    throw badInput(`Cannot read the definition ${path} (${code}). Check the path given to --schema.`);
  });
  return parseDefinition(new TextDecoder().decode(bytes), path);
}

export interface OpenOptions extends Omit<EngineOptions, 'dataDir' | 'definitions'> {
  readonly infer?: (scratchRoot: string) => Promise<Dataset | undefined>;
  /** Uses the given definitions without saving them, for commands that must change nothing. */
  readonly isPreview?: boolean;
}

export function locationOf({ data, store }: StoreFlags): StoreLocation {
  return { dataDir: data, storeUrl: store };
}

const leftOutNotice = (dataset: string, fields: readonly string[]): string =>
  `The definition of ${dataset} leaves out ${fields.join(', ')}. The store keeps those values. If a field has a new name, mark it @renamedFrom.`;

/** Opens the store, runs `use`, and closes the store. A store that a failed command made is removed, so that it cannot answer zero. */
export async function withStore<Result>(
  flags: StoreFlags,
  { infer, isPreview, mustExist, ...options }: OpenOptions,
  use: (engine: Engine, dataset: Dataset) => Promise<Result>,
): Promise<Result> {
  const given = flags.schema === undefined ? undefined : await readDefinitions(flags.schema);
  const engine = await Engine.open({
    ...locationOf(flags),
    mustExist: mustExist && !given,
    definitions: { given, infer, isPreview },
    limits: limitsOf(flags),
    compactsInBackground: false,
    onFailure: (error) => tell(`Background work failed: ${(error as Error).message}`),
    onMigration: tell,
    onExpiry: ({ dataset, events, before }) =>
      tell(`The retention of ${dataset} dropped ${pluralize(events, 'event')} from before ${before}.`),
    ...options,
  });
  for (const dataset of given ? engine.datasets : []) {
    const hidden = namesOf(fieldsOf(dataset).filter(({ isHidden }) => isHidden));
    if (hidden.length > 0) tell(leftOutNotice(dataset.name, hidden));
  }
  let isWanted = false;
  try {
    const result = await use(
      engine,
      engine.dataset(flags.dataset ?? (given?.length === 1 ? given[0].name : undefined)),
    );
    isWanted = !isPreview;
    return result;
  } finally {
    await engine.close({ discardsIfNew: !isWanted });
  }
}
