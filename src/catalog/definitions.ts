// Reads the dataset definitions kept in a store, and merges in those given when it is opened.
import { isDeepStrictEqual } from 'node:util';
import { checkApiNames } from '../model/schema/api-names.js';
import { type Dataset, fieldsOf, roleOf, withFields } from '../model/schema/dataset.js';
import { defaultDataset, parseDefinition } from '../model/schema/definition.js';
import { redefine, storageOf } from '../model/schema/definition-changes.js';
import { encodeKey } from '../model/values/key-codec.js';
import type { Store } from '../store/store.js';
import { badInput, corrupted } from '../util/errors.js';
import { KEYS, ROOT_KEY, slotKey } from './keys.js';
import { decodeRecord, decodeStateRecord, encodeRecord, encodeStateRecord } from './records.js';
import { datasetRootOf, loggedIn, type Root, readState, type State } from './version/state.js';

interface StoredDefinitions {
  /** Each dataset's SDL, in the order in which the datasets were added. */
  readonly sdls: readonly string[];
  /** By dataset, its fields, if earlier definitions have made them other than its SDL says. */
  readonly fields?: Readonly<Record<string, Parameters<typeof withFields>[1]>>;
  /** True if the definition is inferred or the default. The user's own replaces it if the store is still unused. */
  readonly isAssumed: boolean;
}

export interface Definitions {
  /** The store's first dataset comes first. */
  readonly datasets: readonly Dataset[];
  readonly revision: number;
  /** True if the definition is inferred or the default. */
  readonly isAssumed?: boolean;
}

/** Where the definitions come from when a store is opened. */
export interface DefinitionSource {
  readonly given?: readonly Dataset[];
  /** Called for a new store when no definition is given. If it returns undefined, the default dataset is used. */
  readonly infer?: () => Promise<Dataset | undefined>;
  /** If true, the definitions are checked against the stored ones but not saved. */
  readonly isPreview?: boolean;
}

function datasetsOf({ sdls, fields = {} }: StoredDefinitions): Dataset[] {
  return parseDefinition(sdls.join('\n'), 'The stored definition').map((dataset) =>
    Object.hasOwn(fields, dataset.name) ? withFields(dataset, fields[dataset.name]) : dataset,
  );
}

function changedFieldsOf(datasets: readonly Dataset[]): StoredDefinitions['fields'] {
  const listOf = (dataset: Dataset) => fieldsOf(dataset).map((field) => ({ role: roleOf(dataset, field), field }));
  const changed = datasets.filter(
    (dataset) =>
      JSON.stringify(listOf(dataset)) !== JSON.stringify(listOf(parseDefinition(dataset.sdl, dataset.name)[0])),
  );
  return changed.length > 0 ? Object.fromEntries(changed.map((each) => [each.name, listOf(each)])) : undefined;
}

function merge(existing: readonly Dataset[], given: readonly Dataset[], isFixed: (name: string) => boolean): Dataset[] {
  const datasets = new Map(existing.map((dataset) => [dataset.name, dataset]));
  for (const after of given) {
    const before = datasets.get(after.name);
    const { dataset, refusals } =
      before && isFixed(after.name) ? redefine(before, after) : { dataset: after, refusals: [] };
    if (refusals.length > 0) {
      throw badInput(
        `The definition of ${after.name} differs from the one in the store, which has events or another server: ${refusals.join(' Also, ')}`,
      );
    }
    datasets.set(after.name, dataset);
  }
  return [...datasets.values()];
}

function hasEvents({ root, slots }: State, name: string): boolean {
  const { runs, retired = 0, flushed } = datasetRootOf(root.value, name);
  // Ids and snapshots outlive the events that they came from.
  const hasTraces =
    retired > 0 || (root.value.datasets.some((each) => each.name === name) && Boolean(root.value.snapshots));
  return runs > 0 || hasTraces || slots.some(({ value }, slot) => loggedIn(value, name) > (flushed[slot] ?? 0));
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
    const existing = isNew ? [] : datasetsOf(stored);
    const given = source.given ?? (isNew ? [(await source.infer?.()) ?? defaultDataset()] : []);
    const datasets = merge(existing, given, (name) => isInUse || hasEvents(state, name));
    checkApiNames(datasets);
    const sdls = datasets.map(({ sdl }) => sdl);
    const isAssumed = !source.given && (stored?.isAssumed ?? true);
    const record = encodeRecord({ sdls, fields: changedFieldsOf(datasets), isAssumed });
    if (source.isPreview || bytes?.equals(record)) return { datasets, revision: root.value.revision, isAssumed };
    // Running processes stop their background work at a new revision, so it is spared them where they can carry on.
    const isSame = isInUse
      ? isDeepStrictEqual(existing.map(storageOf), datasets.map(storageOf))
      : stored?.sdls.join() === sdls.join();
    const revision = root.value.revision + (isSame ? 0 : 1);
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
    if (isCommitted) return { datasets, revision, isAssumed };
  }
}
