import { EventEmitter } from 'node:events';
import pLimit from 'p-limit';
import type { Dataset } from '../model/dataset.js';
import { TallyError } from '../model/errors.js';
import { encodeKey } from '../model/key-codec.js';
import { layoutOf, type Rows } from '../model/rows.js';
import type { Entry, Store } from '../store/store.js';
import { appendToHead, encodeLogRecord, LiveBatch } from './head.js';
import { KEYS } from './keys.js';
import { holdingsOf, type Manifest, rootOf } from './manifest.js';
import { encodeRecord } from './records.js';
import { readManifest, readRoot } from './recovery.js';
import { encodeRun, type Run } from './run.js';
import { Sweeper, unlistedKey } from './sweeper.js';

/** A run whose blocks are written. Without `asOf`, it takes the version that publishes it. */
export type NewRun = Omit<Run, 'asOf'> & { readonly asOf?: number };

/** One atomic change to one dataset. */
export interface Edit {
  readonly dataset: Dataset;
  readonly add?: readonly NewRun[];
  readonly remove?: readonly Run[];
  /** Live events to log. */
  readonly append?: Rows;
  /** Live batches whose events `add` now holds. */
  readonly sealed?: readonly LiveBatch[];
  /** Other records to write with it, given the version that it makes. */
  readonly records?: (version: number) => readonly Entry[];
}

/** A version that stays readable until it is released. */
export interface Snapshot {
  readonly manifest: Manifest;
  /** May be called more than once. */
  release(): void;
}

const ROOT_KEY = encodeKey(KEYS.root);
const MARK = Buffer.of(1);

/** The current version of a store, the one way to change it, and the older versions that are still being read. */
export class Catalog extends EventEmitter<{ change: [dataset: string]; failure: [error: unknown] }> {
  readonly store: Store;
  readonly sweeper: Sweeper;
  readonly #inTurn = pLimit(1);
  readonly #readersOfVersion = new Map<number, number>();
  /** Removed runs, oldest first, with the first version that lacks them. */
  #retired: { readonly version: number; readonly runId: string }[] = [];
  #manifest: Manifest;
  #rootRecord: Buffer;

  static async open(store: Store, datasets: readonly Dataset[]): Promise<Catalog> {
    const { bytes, root } = await readRoot(store);
    const catalog = new Catalog(store, await readManifest(store, root, datasets), bytes);
    catalog.#sweepInBackground(await catalog.sweeper.findOrphans());
    return catalog;
  }

  private constructor(store: Store, manifest: Manifest, rootRecord: Buffer) {
    super();
    // Each subscription listens for changes.
    this.setMaxListeners(0);
    this.store = store;
    this.sweeper = new Sweeper(store);
    this.#manifest = manifest;
    this.#rootRecord = rootRecord;
  }

  get current(): Manifest {
    return this.#manifest;
  }

  /** Pins the current version, or an older one that is still pinned. */
  pin(manifest = this.#manifest): Snapshot {
    const readers = this.#readersOfVersion;
    const { version } = manifest;
    readers.set(version, (readers.get(version) ?? 0) + 1);
    let isHeld = true;
    const release = (): void => {
      if (!isHeld) return;
      isHeld = false;
      const left = (readers.get(version) as number) - 1;
      if (left > 0) readers.set(version, left);
      else if (readers.delete(version)) this.#sweepRetired();
    };
    return { manifest, release };
  }

  /** Marks runs whose blocks are about to be written, so that they are swept if their commit never comes. */
  async announce(runIds: readonly string[]): Promise<void> {
    await this.store.commit({ put: runIds.map((runId) => [unlistedKey(runId), MARK]) });
  }

  /** The commit point. Once it resolves, with the new version, the edit is durable and visible. */
  commit(edit: Edit): Promise<number> {
    return this.#inTurn(() => this.#commit(edit));
  }

  async idle(): Promise<void> {
    await this.#inTurn(() => undefined);
    await this.sweeper.idle();
  }

  async #commit({ dataset, append, remove = [], sealed = [], ...edit }: Edit): Promise<number> {
    const version = this.#manifest.version + 1;
    const runKey = (run: Run): Buffer => encodeKey([...KEYS.runs, dataset.name, run.id]);
    const logKey = (logged: number): Buffer => encodeKey([...KEYS.log, dataset.name, logged]);
    const add = (edit.add ?? []).map((run) => ({ ...run, asOf: run.asOf ?? version }));
    const put: Entry[] = [
      ...add.map((run): Entry => [runKey(run), encodeRun(run)]),
      ...remove.map((run): Entry => [unlistedKey(run.id), MARK]),
      ...(edit.records?.(version) ?? []),
    ];
    const before = holdingsOf(this.#manifest, dataset.name);
    const runs = before.runs.edited(add, remove);
    const kept = before.head.filter((batch) => !sealed.includes(batch));
    let appended: LiveBatch | undefined;
    if (append?.length) {
      const layout = layoutOf(dataset);
      const record = encodeLogRecord(append, layout);
      put.push([logKey(version), record]);
      appended = new LiveBatch(append, layout, [version], record.length);
    }
    const manifestWith = (head: readonly LiveBatch[]): Manifest => ({
      version,
      datasets: new Map(this.#manifest.datasets).set(dataset.name, { runs, head }),
    });
    const rootRecord = encodeRecord(rootOf(manifestWith(appended ? [...kept, appended] : kept)));
    const landed = await this.store.commit({
      expect: [[ROOT_KEY, this.#rootRecord]],
      put: [...put, [ROOT_KEY, rootRecord]],
      remove: [
        ...add.map((run) => unlistedKey(run.id)),
        ...remove.map(runKey),
        ...sealed.flatMap(({ versions }) => versions.map(logKey)),
      ],
    });
    if (!landed)
      throw new TallyError('UNAVAILABLE', 'The store changed after a write that seemed to fail. Restart tallyql.');
    this.#rootRecord = rootRecord;
    // Batches are merged only now, since a seal may have claimed the last one while the write was under way.
    this.#manifest = manifestWith(appended ? appendToHead(kept, appended) : kept);
    for (const run of remove) this.#retired.push({ version, runId: run.id });
    this.#sweepRetired();
    this.emit('change', dataset.name);
    return version;
  }

  #sweepRetired(): void {
    if (this.#retired.length === 0) return;
    const oldestRead = Math.min(...this.#readersOfVersion.keys());
    this.#sweepInBackground(this.#retired.filter(({ version }) => version <= oldestRead).map(({ runId }) => runId));
    this.#retired = this.#retired.filter(({ version }) => version > oldestRead);
  }

  /** A sweep that fails costs only space, and is tried again when the store is next opened. */
  #sweepInBackground(runIds: readonly string[]): void {
    if (runIds.length > 0) this.sweeper.sweep(runIds).catch((error) => this.emit('failure', error));
  }
}
