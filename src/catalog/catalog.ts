import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Rows } from '../columnar/rows.js';
import type { Dataset } from '../model/schema/dataset.js';
import { layoutOf } from '../model/schema/layout.js';
import type { Commit, Entry, Store } from '../store/store.js';
import { isCorruption, TallyError } from '../util/errors.js';
import { randomId } from '../util/random.js';
import type { Outcome } from './coordination/lease.js';
import { type ReadSet, ReadSetConflict } from './coordination/read-set.js';
import type { Definitions } from './definitions.js';
import { logKey } from './keys.js';
import { CatalogView, type KnownState } from './version/catalog-view.js';
import { type Edit, planEdit } from './version/edit.js';
import { datasetVersionOf, type Manifest } from './version/manifest.js';
import { manifestOf } from './version/replay.js';
import { loggedIn, type Replacement, type State, type WriterSlot } from './version/state.js';
import { type VersionRef, VersionRefs } from './version/version-refs.js';
import { appendToHead, encodeLogRecord, LiveBatch } from './wal/head.js';
import { furthest, isWithin } from './wal/positions.js';

const POLL_MS = 50;

/** Work that other processes can see is under way. It ends at the latest with its process's lease. */
export interface Activity {
  readonly id: string;
  /** Aborts if the lease is lost. */
  readonly signal: AbortSignal;
  end(): void;
}

interface Events {
  /** That dataset's events or runs have changed. */
  change: [dataset: string];
  /** A generation is no longer read. */
  release: [];
  /** Older versions must no longer be read: they hold erased events, or were pinned under a lease that is lost. */
  forget: [];
  failure: [error: unknown];
}

/** The current version of a store, and the one way to change it. */
export class Catalog extends EventEmitter<Events> {
  readonly store: Store;
  readonly #view: CatalogView;
  readonly #revision: number;
  readonly #refs = new VersionRefs(() => this.emit('release'));
  readonly #mutex = pLimit(1);
  #isClosed = false;

  static async open(store: Store, { datasets, revision }: Definitions, leaseMs: number): Promise<Catalog> {
    return new Catalog(store, await CatalogView.open(store, datasets, leaseMs), revision);
  }

  private constructor(store: Store, view: CatalogView, revision: number) {
    super();
    // Each subscription listens for changes.
    this.setMaxListeners(0);
    this.store = store;
    this.#view = view;
    this.#revision = revision;
    view.onMove = (before) => this.#tellOfMove(before);
  }

  get current(): Manifest {
    return this.#view.known.manifest;
  }

  get state(): State {
    return this.#view.known.state;
  }

  /** Whether another process has changed the definitions. Rewriting rows would then drop their new fields. */
  get isOutdated(): boolean {
    return this.state.root.value.revision !== this.#revision;
  }

  /** The oldest generation that any process may still read. */
  get oldestRead(): number {
    return Math.min(this.#oldestReadHere, ...this.#otherSlots.map(({ oldestRead }) => oldestRead));
  }

  /** Oldest first. */
  get replacements(): Replacement[] {
    return this.state.root.value.replacements.filter(({ activity }) => this.isActive(activity));
  }

  checkUpToDate(): void {
    if (this.isOutdated)
      throw new TallyError('UNAVAILABLE', 'The definitions in the store have changed. Restart this tallyql.');
  }

  /** Takes in what others committed more than `ageMs` ago. Undefined if there can be nothing new. */
  refreshIfStale(ageMs?: number): Promise<void> | undefined {
    return this.#view.refreshIfStale(ageMs);
  }

  /** Waits for something that this process or another will bring about. */
  async until(isMet: () => boolean | Promise<boolean>, signal: AbortSignal): Promise<void> {
    while (!(await isMet())) {
      signal.throwIfAborted();
      await sleep(POLL_MS);
      await this.refreshIfStale();
    }
  }

  /** Pins the current version, or an older one that is still pinned. */
  retain(manifest = this.current): VersionRef {
    const { signal } = this.#view.known.lease;
    const explain = async (error: unknown): Promise<unknown> => {
      if (!isCorruption(error) || !this.store.isShared) return error;
      await this.refreshIfStale();
      return signal.reason ?? error;
    };
    return { manifest, release: this.#refs.retain(manifest.generation), explain };
  }

  /** Keeps the current version readable for the length of `work`. */
  async reading<Result>(work: (manifest: Manifest) => Promise<Result>): Promise<Result> {
    const { manifest, release, explain } = this.retain();
    try {
      return await work(manifest);
    } catch (error) {
      throw await explain(error);
    } finally {
      release();
    }
  }

  /** Others learn of it with the next commit. */
  begin(): Activity {
    const { activities, signal } = this.#view.known.lease;
    const id = randomId();
    activities.add(id);
    const end = (): void => {
      if (activities.delete(id) && this.store.isShared && !this.#isClosed)
        this.write({}).catch((error) => this.emit('failure', error));
    };
    return { id, signal, end };
  }

  isActiveHere(activity: string): boolean {
    return this.#view.known.lease.activities.has(activity);
  }

  isActive(activity: string): boolean {
    return this.isActiveHere(activity) || this.#otherSlots.some(({ activities }) => activities.includes(activity));
  }

  /** Whether the store knows that the activity has ended, so that no commit of its can still land. */
  isFenced(activity: string): boolean {
    return !this.isActive(activity) && !this.#view.known.lease.written.activities.includes(activity);
  }

  /** Commits records that change no count, and renews the lease. False if an expectation failed. */
  write(change: Commit, signal?: AbortSignal): Promise<boolean> {
    return this.#mutex(async () => {
      for (;;) {
        signal?.throwIfAborted();
        const outcome = await this.#try(change);
        if (outcome !== 'stale') return outcome === 'landed';
      }
    });
  }

  /** Logs live events, with records that vouch for them. Once it resolves, they are durable and visible. */
  append(dataset: Dataset, rows: Rows, records: readonly Entry[], readSet: ReadSet): Promise<void> {
    const { name } = dataset;
    const layout = layoutOf(dataset);
    const record = encodeLogRecord(rows, layout);
    return this.#mutex(async () => {
      if (this.#view.isInDoubt) await this.#view.refresh();
      const { slot, written } = this.#view.known.lease;
      const recordId = { slot, position: loggedIn(written, name) + 1 };
      const outcome = await this.#try(
        { expect: readSet.expectations, put: [[logKey(name, slot, recordId.position), record], ...records] },
        { logged: [...written.logged.filter(([other]) => other !== name), [name, recordId.position]] },
      );
      if (outcome !== 'landed') throw new ReadSetConflict();
      await this.#view.apply((known) => {
        const held = datasetVersionOf(known.manifest, name);
        if (isWithin(recordId, held.logged)) return known;
        const batch = new LiveBatch(rows, layout, [{ ...recordId, rows: rows.length, bytes: record.length }]);
        const logged = furthest(held.logged, [...Array(slot).fill(0), recordId.position]);
        const datasetVersion = { ...held, head: appendToHead(held.head, batch), logged };
        return {
          ...known,
          manifest: manifestOf(known.state, new Map(known.manifest.datasets).set(name, datasetVersion)),
        };
      });
    });
  }

  /**
   * Changes runs. Once it resolves, the edit is durable and visible. `make` is called with what is then current, and
   * again whenever another process gets in first. Gives the edit that landed.
   */
  commit<Made extends Edit>(make: () => Made): Promise<Made> {
    return this.#mutex(async () => {
      await this.refreshIfStale();
      for (;;) {
        const edit = make();
        if (edit.flush || edit.remove || edit.begins) this.checkUpToDate();
        const { record } = this.state.root;
        const { change, applyTo } = planEdit(this.#view.known, edit, this.replacements);
        const outcome = await this.#try(change);
        if (outcome === 'landed') {
          edit.readSet?.wrote(change.put ?? []);
          await this.#view.apply(applyTo);
          return edit;
        }
        if (outcome === 'refused') await this.#view.refresh();
        if (outcome === 'refused' && this.state.root.record.equals(record)) throw new ReadSetConflict();
      }
    });
  }

  /** Waits for commits, and gives up the lease. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#mutex(() => this.#view.known.lease.leave().catch((error) => void this.emit('failure', error)));
  }

  get #otherSlots(): WriterSlot[] {
    const { lease, state } = this.#view.known;
    return lease.othersIn(state);
  }

  get #oldestReadHere(): number {
    return Math.min(this.#refs.oldest, this.current.generation);
  }

  async #try(change: Commit, slot?: Partial<WriterSlot>): Promise<Outcome> {
    try {
      const outcome = await this.#view.known.lease.commit(change, { ...slot, oldestRead: this.#oldestReadHere });
      if (outcome === 'stale') await this.#view.refresh();
      return outcome;
    } catch (error) {
      this.#view.isInDoubt = true;
      throw error;
    }
  }

  #tellOfMove({ lease, manifest, state }: KnownState): void {
    if (this.state.root.value.erasedAt > state.root.value.erasedAt || lease !== this.#view.known.lease)
      this.emit('forget');
    if (this.current === manifest) return;
    for (const [name, datasetVersion] of this.current.datasets)
      if (datasetVersion !== datasetVersionOf(manifest, name)) this.emit('change', name);
    if (this.current.generation > manifest.generation) this.emit('release');
  }
}
