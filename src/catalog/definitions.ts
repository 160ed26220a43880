// The dataset definitions that a store keeps.
import { generatedTypeNames, rootFieldNames } from '../model/api-names.js';
import type { Dataset } from '../model/dataset.js';
import { defaultDataset, parseDefinition } from '../model/definition.js';
import { forbiddenChanges } from '../model/definition-changes.js';
import { badInput, corrupted } from '../model/errors.js';
import { encodeKey } from '../model/key-codec.js';
import type { Store } from '../store/store.js';
import { KEYS } from './keys.js';
import { decodeRecord, encodeRecord } from './records.js';
import { readRoot } from './recovery.js';

interface StoredDefinitions {
  /** In the order in which the store first held them. */
  readonly sdls: readonly string[];
  /** Whether the user gave none. Until it holds an event, such a dataset gives way to the first that is given. */
  readonly isAssumed: boolean;
}

/** Where the definitions come from when a store is opened. */
export interface DefinitionSource {
  readonly given?: readonly Dataset[];
  /** Called for a new store when none is given. If it has no answer either, the default dataset is used. */
  readonly infer?: () => Promise<Dataset | undefined>;
}

function checkGeneratedNames(datasets: readonly Dataset[]): void {
  const ourNames = ['loads', 'IntFilter', 'LongFilter', 'StringFilter', 'IDFilter', 'BooleanFilter', 'LoadOptions'];
  const owners = new Map(ourNames.map((name) => [name, 'tallyql']));
  for (const [index, { name }] of datasets.entries()) {
    for (const generated of [...generatedTypeNames(name), ...Object.values(rootFieldNames(name, index === 0))]) {
      const owner = owners.get(generated);
      if (owner)
        throw badInput(`The dataset ${name} needs the name ${generated}, which ${owner} has. Rename the dataset.`);
      owners.set(generated, name);
    }
  }
}

function merge(held: readonly Dataset[], given: readonly Dataset[], hasEvents: (name: string) => boolean): Dataset[] {
  const datasets = new Map(held.map((dataset) => [dataset.name, dataset]));
  for (const dataset of given) {
    const before = datasets.get(dataset.name);
    const changes = before && hasEvents(dataset.name) ? forbiddenChanges(before, dataset) : [];
    if (changes.length > 0) {
      throw badInput(
        `The definition of ${dataset.name} differs from the one in the store: ${changes.join('; ')}. ` +
          'A dataset with events can only gain nullable dimensions, measures and indexes. ' +
          'Undo the change, or export the events and load them into a new store.',
      );
    }
    datasets.set(dataset.name, dataset);
  }
  return [...datasets.values()];
}

/** The store's datasets, first one first, after taking in and saving whatever `source` brings. */
export async function settleDefinitions(store: Store, source: DefinitionSource): Promise<Dataset[]> {
  const key = encodeKey(KEYS.definitions);
  const [bytes] = await store.getMany([key]);
  const stored = bytes && decodeRecord<StoredDefinitions>(bytes, 'the record of definitions');
  const { root } = await readRoot(store);
  if (!stored && root.version > 0) throw corrupted('its definitions are missing');
  const isNew = !stored || (stored.isAssumed && root.version === 0);
  const held = isNew ? [] : parseDefinition(stored.sdls.join('\n'), 'The stored definition');
  const given = source.given ?? (isNew ? [(await source.infer?.()) ?? defaultDataset()] : []);
  const datasets = merge(held, given, (name) => root.tallies.some(([dataset]) => dataset === name));
  checkGeneratedNames(datasets);
  const settled: StoredDefinitions = { sdls: datasets.map(({ sdl }) => sdl), isAssumed: isNew && !source.given };
  const record = encodeRecord(settled);
  if (!bytes?.equals(record)) await store.commit({ put: [[key, record]] });
  return datasets;
}
