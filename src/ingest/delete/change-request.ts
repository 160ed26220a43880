// What the mutations that remove events have in common: their result, their retry key and their dry run.
import { checkOpen, firstOpenTick } from '../../catalog/closed-period.js';
import { ReadSet } from '../../catalog/coordination/read-set.js';
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { Scope } from '../../columnar/row-filter.js';
import type { Entry } from '../../store/store.js';
import type { DatasetWriter } from '../dataset-writer.js';
import { keyConflict, type RetryKeyRecord } from '../dedup/retry-keys.js';
import { scopeOfLevels } from '../gauges/level-runs.js';
import { checkRemoved } from './replacer.js';

export interface ChangeResult {
  readonly removed: number;
  readonly added: number;
  readonly version: number;
}

export function resultOf({ services }: DatasetWriter, removed: number, added: number): ChangeResult {
  return { removed, added, version: services.catalog.current.version };
}

/** One request's use of its retry key, if it has one. */
export class KeyUse {
  readonly readSet: ReadSet;
  /** What `isRetry` found. */
  earlier: RetryKeyRecord | undefined;
  readonly #writer: DatasetWriter;
  readonly #key: string | undefined;
  readonly #names: readonly string[];
  readonly #digest: string;

  /** `name` is the key as it is stored. `digest` is equal for equal requests. */
  constructor(
    writer: DatasetWriter,
    { key, name }: { key: string | undefined; name: string | undefined },
    digest: string,
  ) {
    this.readSet = new ReadSet(writer.services.catalog.store);
    this.#writer = writer;
    this.#key = key;
    this.#names = name ? [name] : [];
    this.#digest = digest;
  }

  /** Throws if another request has used the key. */
  async isRetry(): Promise<boolean> {
    const [earlier] = await this.#writer.keys.find(this.#names, this.readSet);
    this.earlier = earlier;
    if (earlier && earlier.digest !== this.#digest) throw keyConflict(this.#key as string);
    // The original must be visible here before it is acknowledged, whichever process made it.
    if (earlier) await this.#writer.services.catalog.refreshIfStale();
    return earlier !== undefined;
  }

  /** They belong in the request's commit. */
  entries(): Entry[] {
    return this.#writer.keys.entries(this.#names, { digest: this.#digest });
  }
}

/** For a dry run: the scope's events and kept levels, and the first one's tick if that is before `beforeTick`. */
export async function findRemovable(
  { services, dataset, reader }: DatasetWriter,
  scope: Scope,
  beforeTick = -Infinity,
): Promise<{ removed: number; firstTick: number }> {
  await services.catalog.refreshIfStale();
  return services.catalog.reading(async (manifest) => {
    let [removed, firstTick] = [0, Infinity];
    for (const run of [undefined, ...datasetVersionOf(manifest, dataset.name).runs.levels]) {
      const part = run ? scopeOfLevels(scope, run) : scope;
      const found = await reader.count(dataset, part, run);
      removed += found;
      if (found > 0 && scope.range.from < beforeTick)
        firstTick = Math.min(firstTick, await reader.firstTickOf(dataset, part, run));
    }
    return { removed, firstTick };
  });
}

/** The same number, for a removal that closed periods refuse. It throws what the removal would. */
export async function countRemovable(
  writer: DatasetWriter,
  scope: Scope,
  {
    expectRemoved,
    firstAddedTick = Infinity,
  }: { readonly expectRemoved?: number | null; readonly firstAddedTick?: number },
): Promise<number> {
  const { services, dataset } = writer;
  await services.catalog.refreshIfStale();
  const version = datasetVersionOf(services.catalog.current, dataset.name);
  const { removed, firstTick } = await findRemovable(writer, scope, firstOpenTick(dataset, version));
  checkRemoved(removed, expectRemoved);
  checkOpen(dataset, version, Math.min(firstAddedTick, firstTick));
  return removed;
}
