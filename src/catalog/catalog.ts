import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Dataset } from '../model/dataset.js';
import { isCorruption, TallyError } from '../model/errors.js';
import { randomId } from '../model/random-id.js';
import { layoutOf, type Rows } from '../model/rows.js';
import type { Commit, Entry, Store } from '../store/store.js';
import type { Definitions } from './definitions.js';
import { type Edit, planEdit } from './edit.js';
import { appendToHead, encodeLogRecord, LiveBatch } from './head.js';
import { logKey } from './keys.js';
import type { Outcome } from './lease.js';
import { holdingsOf, type Manifest } from './manifest.js';
import { Pins, type Snapshot } from './pins.js';
import { furthest, isWithin } from './positions.js';
import { manifestOf } from './replay.js';
import { Raced, type Sightings } from './sightings.js';
import { type Lane, loggedIn, type Replacement, type State } from './state.js';
import { type Picture, View } from './view.js';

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
  readonly #view: View;
  readonly #revision: number;
  readonly #pins = new Pins(() => this.emit('release'));
  readonly #inTurn = pLimit(1);
  #isClosed = false;

  static async open(store: Store, { datasets, revision }: Definitions, leaseMs: number): Promise<Catalog> {
    return new Catalog(store, await View.open(store, datasets, leaseMs), revision);
  }

  private constructor(store: Store, view: View, revision: number) {
    super();
    // Each subscription listens for changes.
    this.setMaxListeners(0);
    this.store = store;
    this.#view = view;
    this.#revision = revision;
    view.onMove = (before) => this.#tellOfMove(before);
  }

  get current(): Manifest {
    return this.#view.picture.manifest;
  }

  get state(): State {
    return this.#view.picture.state;
  }

  /** Whether another process has changed the definitions. Rewriting rows would then drop their new fields. */
  get isOutdated(): boolean {
    return this.state.root.value.revision !== this.#revision;
  }

  /** The oldest generation that any process may still read. */
  get oldestRead(): number {
    return Math.min(this.#oldestReadHere, ...this.#otherLanes.map(({ pinned }) => pinned));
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
  freshen(ageMs?: number): Promise<void> | undefined {
    return this.#view.freshen(ageMs);
  }

  /** Waits for something that this process or another will bring about. */
  async until(isMet: () => boolean | Promise<boolean>, signal: AbortSignal): Promise<void> {
    while (!(await isMet())) {
      signal.throwIfAborted();
      await sleep(POLL_MS);
      await this.freshen();
    }
  }

  /** Pins the current version, or an older one that is still pinned. */
  pin(manifest = this.current): Snapshot {
    const { signal } = this.#view.picture.lease;
    const explain = async (error: unknown): Promise<unknown> => {
      if (!isCorruption(error) || !this.store.isShared) return error;
      await this.freshen();
      return signal.reason ?? error;
    };
    return { manifest, release: this.#pins.pin(manifest.generation), explain };
  }

  /** Keeps the current version readable for the length of `work`. */
  async reading<Result>(work: (manifest: Manifest) => Promise<Result>): Promise<Result> {
    const { manifest, release, explain } = this.pin();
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
    const { activities, signal } = this.#view.picture.lease;
    const id = randomId();
    activities.add(id);
    const end = (): void => {
      if (activities.delete(id) && this.store.isShared && !this.#isClosed)
        this.write({}).catch((error) => this.emit('failure', error));
    };
    return { id, signal, end };
  }

  isActiveHere(activity: string): boolean {
    return this.#view.picture.lease.activities.has(activity);
  }

  isActive(activity: string): boolean {
    return this.isActiveHere(activity) || this.#otherLanes.some(({ activities }) => activities.includes(activity));
  }

  /** Whether the store knows that the activity has ended, so that no commit of its can still land. */
  isFenced(activity: string): boolean {
    return !this.isActive(activity) && !this.#view.picture.lease.written.activities.includes(activity);
  }

  /** Commits records that change no count, and renews the lease. False if an expectation failed. */
  write(change: Commit, signal?: AbortSignal): Promise<boolean> {
    return this.#inTurn(async () => {
      for (;;) {
        signal?.throwIfAborted();
        const outcome = await this.#try(change);
        if (outcome !== 'stale') return outcome === 'landed';
      }
    });
  }

  /** Logs live events, with records that vouch for them. Once it resolves, they are durable and visible. */
  append(dataset: Dataset, rows: Rows, records: readonly Entry[], sightings: Sightings): Promise<void> {
    const { name } = dataset;
    const layout = layoutOf(dataset);
    const record = encodeLogRecord(rows, layout);
    return this.#inTurn(async () => {
      if (this.#view.isInDoubt) await this.#view.refresh();
      const { lane, written } = this.#view.picture.lease;
      const place = { lane, position: loggedIn(written, name) + 1 };
      const outcome = await this.#try(
        { expect: sightings.expectations, put: [[logKey(name, lane, place.position), record], ...records] },
        { logged: [...written.logged.filter(([other]) => other !== name), [name, place.position]] },
      );
      if (outcome !== 'landed') throw new Raced();
      await this.#view.apply((picture) => {
        const held = holdingsOf(picture.manifest, name);
        if (isWithin(place, held.logged)) return picture;
        const batch = new LiveBatch(rows, layout, [{ ...place, rows: rows.length, bytes: record.length }]);
        const logged = furthest(held.logged, [...Array(lane).fill(0), place.position]);
        const holdings = { ...held, head: appendToHead(held.head, batch), logged };
        return {
          ...picture,
          manifest: manifestOf(picture.state, new Map(picture.manifest.datasets).set(name, holdings)),
        };
      });
    });
  }

  /**
   * Changes runs. Once it resolves, the edit is durable and visible. `make` is called with what is then current, and
   * again whenever another process gets in first. Gives the edit that landed.
   */
  commit<Made extends Edit>(make: () => Made): Promise<Made> {
    return this.#inTurn(async () => {
      await this.freshen();
      for (;;) {
        const edit = make();
        if (edit.seal || edit.remove || edit.begins) this.checkUpToDate();
        const { record } = this.state.root;
        const { change, applyTo } = planEdit(this.#view.picture, edit, this.replacements);
        const outcome = await this.#try(change);
        if (outcome === 'landed') {
          edit.sightings?.wrote(change.put ?? []);
          await this.#view.apply(applyTo);
          return edit;
        }
        if (outcome === 'refused') await this.#view.refresh();
        if (outcome === 'refused' && this.state.root.record.equals(record)) throw new Raced();
      }
    });
  }

  /** Waits for commits, and gives up the lease. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#inTurn(() => this.#view.picture.lease.leave().catch((error) => void this.emit('failure', error)));
  }

  get #otherLanes(): Lane[] {
    const { lease, state } = this.#view.picture;
    return lease.othersIn(state);
  }

  get #oldestReadHere(): number {
    return Math.min(this.#pins.oldest, this.current.generation);
  }

  async #try(change: Commit, lane?: Partial<Lane>): Promise<Outcome> {
    try {
      const outcome = await this.#view.picture.lease.commit(change, { ...lane, pinned: this.#oldestReadHere });
      if (outcome === 'stale') await this.#view.refresh();
      return outcome;
    } catch (error) {
      this.#view.isInDoubt = true;
      throw error;
    }
  }

  #tellOfMove({ lease, manifest, state }: Picture): void {
    if (this.state.root.value.erasedAt > state.root.value.erasedAt || lease !== this.#view.picture.lease)
      this.emit('forget');
    if (this.current === manifest) return;
    for (const [name, holdings] of this.current.datasets)
      if (holdings !== holdingsOf(manifest, name)) this.emit('change', name);
    if (this.current.generation > manifest.generation) this.emit('release');
  }
}
