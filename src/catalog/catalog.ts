// The catalog: gives readers the current version of a store, and commits every change to it.
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { extentOf, type Rows } from '../columnar/rows.js';
import type { Dataset } from '../model/schema/dataset.js';
import { layoutOf } from '../model/schema/layout.js';
import type { Commit, Entry, Store } from '../store/store.js';
import { isCorruption, stopping, TallyError } from '../util/errors.js';
import { randomId } from '../util/random.js';
import { TwoLaneMutex } from '../util/two-lane-mutex.js';
import { firstOpenTick } from './closed-period.js';
import type { Outcome } from './coordination/lease.js';
import { type ReadSet, ReadSetConflict } from './coordination/read-set.js';
import { type DatasetChange, describeChange } from './dataset-change.js';
import type { Definitions } from './definitions.js';
import { logKey } from './keys.js';
import { SnapshotReader } from './snapshots/snapshot-reader.js';
import { CatalogView, type KnownState } from './version/catalog-view.js';
import { type Edit, planEdit } from './version/edit.js';
import { datasetVersionOf, type Manifest } from './version/manifest.js';
import { manifestOf } from './version/replay.js';
import { loggedIn, type Replacement, type State, type WriterSlot } from './version/state.js';
import { type VersionRef, VersionRefs } from './version/version-refs.js';
import { appendToHead, encodeLogRecord, LiveBatch } from './wal/head.js';
import { furthest, isWithin } from './wal/positions.js';

const POLL_MS = 50;

/** Work in progress that other processes can see. It ends when `end` is called or its process's lease is lost. */
export interface Activity {
  readonly id: string;
  /** Aborts if the lease is lost. */
  readonly signal: AbortSignal;
  end(): void;
}

interface Events {
  /** That dataset's events or runs have changed. */
  change: [dataset: string, change: DatasetChange];
  /** A generation may have lost its last reader, so the sweeper may have work to do. */
  release: [];
  /** Older versions must no longer be read: they hold erased events, or were retained under a lease that is lost. */
  forget: [];
  /** A snapshot was made, dropped or erased from. */
  snapshots: [];
  failure: [error: unknown];
}

export class Catalog extends EventEmitter<Events> {
  readonly store: Store;
  readonly snapshots: SnapshotReader;
  readonly #view: CatalogView;
  readonly #revision: number;
  readonly #refs = new VersionRefs(() => this.emit('release'));
  readonly #mutex = new TwoLaneMutex();
  #isClosed = false;
  #isReleased = false;

  static async open(store: Store, definitions: Definitions, leaseMs: number): Promise<Catalog> {
    return new Catalog(store, await CatalogView.open(store, definitions.datasets, leaseMs), definitions);
  }

  private constructor(store: Store, view: CatalogView, { datasets, revision }: Definitions) {
    super();
    // Each dataset's writer listens for changes.
    this.setMaxListeners(0);
    this.store = store;
    this.#view = view;
    this.#revision = revision;
    this.snapshots = new SnapshotReader(this, datasets);
    view.onAdvance = (before) => this.#emitChanges(before);
  }

  get current(): Manifest {
    return this.#view.known.manifest;
  }

  get state(): State {
    return this.#view.known.state;
  }

  /** Whether another process has added or widened a field, or changed what expires. A rewrite could then lose events. */
  get isOutdated(): boolean {
    return this.state.root.value.revision !== this.#revision;
  }

  /** The oldest generation that any process may still read. */
  get oldestRead(): number {
    return Math.min(this.#oldestReadHere, ...this.#otherSlots.map(({ oldestRead }) => oldestRead));
  }

  /** The replacements and erasures in progress in any process, oldest first. */
  get replacements(): Replacement[] {
    return this.state.root.value.replacements.filter(({ activity }) => this.isActive(activity));
  }

  checkUpToDate(): void {
    if (this.isOutdated)
      throw new TallyError('UNAVAILABLE', 'The definitions in the store have changed. Restart this tallyql.');
  }

  /**
   * Picks up other processes' commits, unless the view is under `ageMs` old. Returns undefined if no read is needed.
   */
  refreshIfStale(ageMs?: number): Promise<void> | undefined {
    return this.#view.refreshIfStale(ageMs);
  }

  /** Polls `isMet` until it is true, refreshing the view between attempts. */
  async until(isMet: () => boolean | Promise<boolean>, signal: AbortSignal): Promise<void> {
    while (!(await isMet())) {
      signal.throwIfAborted();
      await sleep(POLL_MS);
      await this.refreshIfStale();
    }
  }

  /**
   * Resolves once no other process can still append to its log without having seen the current generation. Each says
   * what it has seen with its next commit, which a heartbeat soon brings, or else loses its lease.
   */
  async untilSeenByAll(signal: AbortSignal): Promise<void> {
    const { generation } = this.current;
    await this.refreshIfStale();
    const holders = new Set(this.#otherSlots.map(({ holder }) => holder));
    const isBehind = (slot: WriterSlot): boolean => holders.has(slot.holder) && (slot.generation ?? 0) < generation;
    await this.until(() => !this.#otherSlots.some(isBehind), signal);
  }

  /** Takes a reference to the current version, or to an older one that is still retained. */
  retain(manifest = this.current): VersionRef {
    const { signal } = this.#view.known.lease;
    const explain = async (error: unknown): Promise<unknown> => {
      if (!isCorruption(error) || !this.store.isShared) return error;
      await this.refreshIfStale();
      return signal.reason ?? error;
    };
    return { manifest, release: this.#refs.retain(manifest.generation), explain };
  }

  /** Retains the current version while `work` runs. */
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

  /** Starts an activity. Other processes see it after this process's next commit. */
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

  /** Whether the activity's end is recorded in the store, so that none of its commits can still be applied. */
  isFenced(activity: string): boolean {
    return !this.isActive(activity) && !this.#view.known.lease.written.activities.includes(activity);
  }

  /** Commits records that change no count, and renews the lease. False if an expectation failed. */
  write(change: Commit, signal?: AbortSignal): Promise<boolean> {
    return this.#mutex.inTurn(async () => {
      for (;;) {
        signal?.throwIfAborted();
        const outcome = await this.#tryCommit(change);
        if (outcome !== 'stale') return outcome === 'committed';
      }
    });
  }

  /**
   * Appends live events to this process's log, in one commit with their idempotency `records`. Once it resolves, the
   * events are durable and visible.
   */
  append(dataset: Dataset, rows: Rows, records: readonly Entry[], readSet: ReadSet): Promise<void> {
    const { name } = dataset;
    const layout = layoutOf(dataset);
    const record = encodeLogRecord(rows, dataset);
    return this.#mutex.urgently(async () => {
      if (this.#view.isInDoubt) await this.#view.refresh();
      const { slot, written } = this.#view.known.lease;
      // The period was closed after the writer checked its events.
      if (extentOf(rows.ticks).min < firstOpenTick(dataset, datasetVersionOf(this.current, name)))
        throw new ReadSetConflict();
      const recordId = { slot, position: loggedIn(written, name) + 1 };
      const outcome = await this.#tryCommit(
        { expect: readSet.expectations, put: [[logKey(name, slot, recordId.position), record], ...records] },
        { logged: [...written.logged.filter(([other]) => other !== name), [name, recordId.position]] },
      );
      if (outcome !== 'committed') throw new ReadSetConflict();
      await this.#view.apply((known) => {
        const current = datasetVersionOf(known.manifest, name);
        if (isWithin(recordId, current.logged)) return known;
        const batch = new LiveBatch(rows, layout, [{ ...recordId, rows: rows.length, bytes: record.length }]);
        const logged = furthest(current.logged, [...Array(slot).fill(0), recordId.position]);
        const datasetVersion = { ...current, head: appendToHead(current.head, batch), logged };
        return {
          ...known,
          manifest: manifestOf(known.state, new Map(known.manifest.datasets).set(name, datasetVersion)),
        };
      });
    });
  }

  /**
   * Commits an edit to a dataset's runs, and returns it once it is durable and visible. `make` builds the edit from the
   * current state, and is called again whenever another process commits first. Later appends overtake it in `inTurn`.
   */
  commit<Made extends Edit>(make: () => Made, lane: keyof TwoLaneMutex = 'inTurn'): Promise<Made> {
    return this.#mutex[lane](async () => {
      await this.refreshIfStale();
      for (;;) {
        const edit = make();
        if (edit.flush || edit.remove || edit.begins) this.checkUpToDate();
        const { record } = this.state.root;
        const { change, applyTo } = planEdit(this.#view.known, edit, this.replacements);
        const outcome = await this.#tryCommit(change);
        if (outcome === 'committed') {
          edit.readSet?.afterCommit(change.put ?? []);
          await this.#view.apply(applyTo);
          return edit;
        }
        if (outcome === 'refused') await this.#view.refresh();
        if (outcome === 'refused' && this.state.root.record.equals(record)) throw new ReadSetConflict();
      }
    });
  }

  /** Waits for queued commits, then releases the lease. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#mutex.inTurn(() => {
      this.#isReleased = true;
      return this.#view.known.lease.release().catch((error) => void this.emit('failure', error));
    });
  }

  get #otherSlots(): WriterSlot[] {
    const { lease, state } = this.#view.known;
    return lease.othersIn(state);
  }

  get #oldestReadHere(): number {
    return Math.min(this.#refs.oldest, this.current.generation);
  }

  async #tryCommit(change: Commit, slot?: Partial<WriterSlot>): Promise<Outcome> {
    // The store may still be open, under a catalog with other definitions.
    if (this.#isReleased) throw stopping();
    try {
      const outcome = await this.#view.known.lease.commit(change, {
        ...slot,
        oldestRead: this.#oldestReadHere,
        generation: this.current.generation,
      });
      if (outcome === 'stale') await this.#view.refresh();
      return outcome;
    } catch (error) {
      this.#view.isInDoubt = true;
      throw error;
    }
  }

  #emitChanges(before: KnownState): void {
    const { lease, manifest, state } = before;
    const after = this.#view.known;
    if (this.state.root.value.erasedAt > state.root.value.erasedAt || lease !== after.lease) this.emit('forget');
    if (this.state.root.value.snapshotsAt !== state.root.value.snapshotsAt) this.emit('snapshots');
    if (this.current === manifest) return;
    for (const [name, datasetVersion] of this.current.datasets)
      if (datasetVersion !== datasetVersionOf(manifest, name))
        this.emit('change', name, describeChange(name, before, after));
    if (this.current.generation > manifest.generation) this.emit('release');
  }
}
