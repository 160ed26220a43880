// Reads snapshots and their runs, and keeps what it has read until a snapshot is made, changed or dropped.
import { LRUCache } from 'lru-cache';
import type { Dataset } from '../../model/schema/dataset.js';
import { badInput, corrupted, quote } from '../../util/errors.js';
import { andThen, type PromiseOrValue } from '../../util/promise-or-value.js';
import type { Catalog } from '../catalog.js';
import { type DatasetVersion, datasetVersionOf, EMPTY_DATASET_VERSION } from '../version/manifest.js';
import { RunList } from '../version/run-list.js';
import { readSnapshotRuns, readSnapshots, runIdsOf, type Snapshot } from './snapshot.js';

const VERSIONS_KEPT = 64;

export class SnapshotReader {
  readonly #catalog: Catalog;
  readonly #datasets: readonly Dataset[];
  readonly #versions = new LRUCache<string, DatasetVersion>({ max: VERSIONS_KEPT });
  #known: { readonly at: number; readonly snapshots: readonly Snapshot[] } | undefined;

  constructor(catalog: Catalog, datasets: readonly Dataset[]) {
    this.#datasets = datasets;
    this.#catalog = catalog.on('forget', () => this.#versions.clear());
  }

  /** The generation of the last change to any snapshot. */
  get changedAt(): number {
    return this.#catalog.state.root.value.snapshotsAt ?? 0;
  }

  /** As of this process's view, or newer. The oldest comes first. */
  list(): PromiseOrValue<readonly Snapshot[]> {
    const at = this.changedAt;
    if (at === 0) return [];
    return this.#known?.at === at ? this.#known.snapshots : this.#read(at);
  }

  named(name: string): PromiseOrValue<Snapshot> {
    return andThen(this.list(), (snapshots) => {
      const snapshot = snapshots.find((candidate) => candidate.name === name);
      if (snapshot) return snapshot;
      throw badInput(
        `There is no snapshot ${quote(name)}. Check its name, which the query snapshots gives to a token without pins.`,
      );
    });
  }

  /** A version from before `snapshot` was read must be retained. */
  versionOf(snapshot: Snapshot, dataset: string): PromiseOrValue<DatasetVersion> {
    const key = JSON.stringify([snapshot.name, snapshot.generation, dataset]);
    return this.#versions.get(key) ?? this.#readVersion(snapshot, dataset, key);
  }

  async #read(at: number): Promise<readonly Snapshot[]> {
    const catalog = this.#catalog;
    const snapshots = (await readSnapshots(catalog.store)).sort((a, b) => a.createdMs - b.createdMs);
    await catalog.refreshIfStale();
    // No checksum would show that a whole record is missing.
    if (this.changedAt === at && snapshots.length < (catalog.state.root.value.snapshots ?? 0))
      throw corrupted('the record of a snapshot is missing');
    this.#known = { at, snapshots };
    return snapshots;
  }

  /** Runs that are still current are shared with the current version, and so are their cached blocks. */
  async #readVersion(snapshot: Snapshot, dataset: string, key: string): Promise<DatasetVersion> {
    const { store, current } = this.#catalog;
    const ids = new Set(runIdsOf(snapshot, dataset));
    const shared = datasetVersionOf(current, dataset).runs.withLevels.filter(({ id }) => ids.delete(id));
    const defined = this.#datasets.find(({ name }) => name === dataset) as Dataset;
    const runs = new RunList([...shared, ...(await readSnapshotRuns(store, defined, [...ids]))]);
    const { droppedBeforeMs } = snapshot.datasets.find(({ name }) => name === dataset) ?? {};
    const version = { ...EMPTY_DATASET_VERSION, runs, droppedBeforeMs };
    this.#versions.set(key, version);
    return version;
  }
}
