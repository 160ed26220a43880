// Reads the dataset definitions kept in a store, and merges in those given when it is opened.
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
  /** Each dataset's SDL, in the order in which the datasets were added. */
  readonly sdls: readonly string[];
  /** True if the definition is inferred or the default. The user's own replaces it if the store is still unused. */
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
  /** Called for a new store when no definition is given. If it returns undefined, the default dataset is used. */
  readonly infer?: () => Promise<Dataset | undefined>;
  /** If true, the definitions are checked against the stored ones but not saved. */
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

function merge(existing: readonly Dataset[], given: readonly Dataset[], isFixed: (name: string) => boolean): Dataset[] {
  const datasets = new Map(existing.map((dataset) => [dataset.name, dataset]));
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

/** Merges the definitions from `source` into the stored ones, saves the result and returns it. */
export async function settleDefinitions(store: Store, source: DefinitionSource): Promise<Definitions> {
  const key = encodeKey(KEYS.definitions);
  for (;;) {
    const state = await readState(store);
    const { root, slots } = state;
    const [bytes, latestRoot] = await store.getMany([key, ROOT_KEY]);
    if (latestRoot && decodeStateRecord<Root>(latestRoot, 'the root record').revision !== root.value.revision) continue;
    const stored = bytes && decodeRecord<StoredDefinitions>(bytes, 'the record of definitions');
    if (!stored && root.value.revision > 0) throw corrupted('its definitions are missing');
    const isInUse = store.isShared && slots.some(({ value }) => value.holder !== null);
    const isUntouched = root.value.changes === 0 && slots.every(({ value }) => value.logged.length === 0);
    const isNew = !stored || (stored.isAssumed && isUntouched && !isInUse);
    const existing = isNew ? [] : parseDefinition(stored.sdls.join('\n'), 'The stored definition');
    const given = source.given ?? (isNew ? [(await source.infer?.()) ?? defaultDataset()] : []);
    const datasets = merge(existing, given, (name) => isInUse || hasEvents(state, name));
    checkGeneratedNames(datasets);
    const sdls = datasets.map(({ sdl }) => sdl);
    const record = encodeRecord({ sdls, isAssumed: !source.given && (stored?.isAssumed ?? true) });
    if (source.isPreview || bytes?.equals(record)) return { datasets, revision: root.value.revision };
    const revision = root.value.revision + (stored?.sdls.join() === sdls.join() ? 0 : 1);
    const isCommitted = await store.commit({
      expect: [
        [key, bytes],
        [ROOT_KEY, root.record],
        // Some changes are allowed only while no other process has the store open, so fail if one has joined since.
        ...(isInUse ? [] : slots.map((slot, number) => [slotKey(number), slot.record] as const)),
      ],
      put: [
        [key, record],
        [ROOT_KEY, encodeStateRecord({ ...root.value, revision })],
      ],
    });
    if (isCommitted) return { datasets, revision };
  }
}
