// The dataset definitions that a store keeps.
import { generatedTypeNames, rootFieldNames } from '../model/schema/api-names.js';
import type { Dataset } from '../model/schema/dataset.js';
import { defaultDataset, parseDefinition } from '../model/schema/definition.js';
import { forbiddenChanges } from '../model/schema/definition-changes.js';
import { encodeKey } from '../model/values/key-codec.js';
import type { Store } from '../store/store.js';
import { badInput, corrupted } from '../util/errors.js';
import { KEYS, ROOT_KEY, slotKey } from './keys.js';
import { decodeRecord, decodeStateRecord, encodeRecord, encodeStateRecord } from './records.js';
import { datasetRootOf, loggedIn, type Root, readState, type State } from './version/state.js';

interface StoredDefinitions {
  /** In the order in which the store first held them. */
  readonly sdls: readonly string[];
  /** Whether the user gave none. Until it holds an event, such a dataset gives way to the first that is given. */
  readonly isAssumed: boolean;
}

export interface Definitions {
  /** The store's first dataset comes first. */
  readonly datasets: readonly Dataset[];
  readonly revision: number;
}

/** Where the definitions come from when a store is opened. */
export interface DefinitionSource {
  readonly given?: readonly Dataset[];
  /** Called for a new store when none is given. If it has no answer either, the default dataset is used. */
  readonly infer?: () => Promise<Dataset | undefined>;
  /** They are checked against the store's, but not kept. */
  readonly isPreview?: boolean;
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

function merge(held: readonly Dataset[], given: readonly Dataset[], isFixed: (name: string) => boolean): Dataset[] {
  const datasets = new Map(held.map((dataset) => [dataset.name, dataset]));
  for (const dataset of given) {
    const before = datasets.get(dataset.name);
    const changes = before && isFixed(dataset.name) ? forbiddenChanges(before, dataset) : [];
    if (changes.length > 0) {
      throw badInput(
        `The definition of ${dataset.name} differs from the one in the store: ${changes.join('; ')}. ` +
          'A dataset that has events, or that another process serves, can only gain nullable dimensions, measures and indexes. ' +
          'Undo the change, or export the events and load them into a new store.',
      );
    }
    datasets.set(dataset.name, dataset);
  }
  return [...datasets.values()];
}

function hasEvents({ root, slots }: State, name: string): boolean {
  const { runs, flushed } = datasetRootOf(root.value, name);
  return runs > 0 || slots.some(({ value }, slot) => loggedIn(value, name) > (flushed[slot] ?? 0));
}

/** The store's datasets, after taking in and saving whatever `source` brings. */
export async function settleDefinitions(store: Store, source: DefinitionSource): Promise<Definitions> {
  const key = encodeKey(KEYS.definitions);
  for (;;) {
    const state = await readState(store);
    const { root, slots } = state;
    const [bytes, rootNow] = await store.getMany([key, ROOT_KEY]);
    if (rootNow && decodeStateRecord<Root>(rootNow, 'the root record').revision !== root.value.revision) continue;
    const stored = bytes && decodeRecord<StoredDefinitions>(bytes, 'the record of definitions');
    if (!stored && root.value.revision > 0) throw corrupted('its definitions are missing');
    const isInUse = store.isShared && slots.some(({ value }) => value.holder !== null);
    const isUntouched = root.value.changes === 0 && slots.every(({ value }) => value.logged.length === 0);
    const isNew = !stored || (stored.isAssumed && isUntouched && !isInUse);
    const held = isNew ? [] : parseDefinition(stored.sdls.join('\n'), 'The stored definition');
    const given = source.given ?? (isNew ? [(await source.infer?.()) ?? defaultDataset()] : []);
    const datasets = merge(held, given, (name) => isInUse || hasEvents(state, name));
    checkGeneratedNames(datasets);
    const sdls = datasets.map(({ sdl }) => sdl);
    const record = encodeRecord({ sdls, isAssumed: !source.given && (stored?.isAssumed ?? true) });
    if (source.isPreview || bytes?.equals(record)) return { datasets, revision: root.value.revision };
    const revision = root.value.revision + (stored?.sdls.join() === sdls.join() ? 0 : 1);
    const landed = await store.commit({
      expect: [
        [key, bytes],
        [ROOT_KEY, root.record],
        // What is allowed only while nobody else is there must fail if somebody has come.
        ...(isInUse ? [] : slots.map((slot, number) => [slotKey(number), slot.record] as const)),
      ],
      put: [
        [key, record],
        [ROOT_KEY, encodeStateRecord({ ...root.value, revision })],
      ],
    });
    if (landed) return { datasets, revision };
  }
}
