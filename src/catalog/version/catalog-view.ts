import pLimit from 'p-limit';
import type { Dataset } from '../../model/schema/dataset.js';
import type { Store } from '../../store/store.js';
import { Lease } from '../coordination/lease.js';
import type { Manifest } from './manifest.js';
import { advanceManifest, readManifest } from './replay.js';
import { readState, type State } from './state.js';

export interface KnownState {
  readonly lease: Lease;
  readonly state: State;
  readonly manifest: Manifest;
}

/** The lease comes first, since it is what keeps the records in place while they are read. */
async function join(store: Store, datasets: readonly Dataset[], leaseMs: number): Promise<KnownState> {
  const lease = await Lease.take(store, leaseMs);
  try {
    const state = await readState(store);
    return { lease, state, manifest: await lease.renewDuring(() => readManifest(store, state, datasets)) };
  } catch (error) {
    await lease.leave().catch(() => undefined);
    throw error;
  }
}

/** What this process knows of the store. It only ever moves forward. */
export class CatalogView {
  known: KnownState;
  onMove: (before: KnownState) => void = () => undefined;
  /** Set when a commit threw, and so may have landed unseen. */
  isInDoubt = false;
  readonly #store: Store;
  readonly #datasets: readonly Dataset[];
  readonly #leaseMs: number;
  readonly #mutex = pLimit(1);
  #waitingRefresh: Promise<void> | undefined;
  /** When the last refresh that succeeded began. */
  #freshAtMs = -Infinity;

  static async open(store: Store, datasets: readonly Dataset[], leaseMs: number): Promise<CatalogView> {
    return new CatalogView(store, datasets, leaseMs, await join(store, datasets, leaseMs));
  }

  private constructor(store: Store, datasets: readonly Dataset[], leaseMs: number, known: KnownState) {
    this.#leaseMs = leaseMs;
    this.#store = store;
    this.#datasets = datasets;
    this.known = known;
  }

  /** Takes in what others committed more than `ageMs` ago. Undefined if there can be nothing new, to spare a wait. */
  refreshIfStale(ageMs = 0): Promise<void> | undefined {
    const isFresh = !this.#store.isShared || performance.now() - this.#freshAtMs < ageMs;
    return isFresh && !this.isInDoubt ? undefined : this.refresh();
  }

  /** Reads the store. Callers share a read, but never one that began before they called. */
  refresh(): Promise<void> {
    this.#waitingRefresh ??= this.#mutex(async () => {
      const startMs = performance.now();
      const wasInDoubt = this.isInDoubt;
      this.#waitingRefresh = undefined;
      this.#moveTo((await this.#follow()) ?? (await join(this.#store, this.#datasets, this.#leaseMs)));
      this.#freshAtMs = startMs;
      if (wasInDoubt) this.isInDoubt = false;
    });
    return this.#waitingRefresh;
  }

  /** Takes in a commit of our own without reading it back. A refresh may have done so already. */
  apply(change: (known: KnownState) => KnownState): Promise<void> {
    return this.#mutex(() => this.#moveTo(change(this.known)));
  }

  /** Undefined if the lease is lost, when the journal may no longer reach back to what we know. */
  async #follow(): Promise<KnownState | undefined> {
    const { lease, manifest } = this.known;
    const state = await readState(this.#store);
    if (!lease.isHeldIn(state)) return undefined;
    try {
      return { lease, state, manifest: await advanceManifest(this.#store, manifest, state, this.#datasets) };
    } catch (error) {
      if (lease.isHeldIn(await readState(this.#store))) throw error;
      return undefined;
    }
  }

  #moveTo(known: KnownState): void {
    const before = this.known;
    this.known = known;
    this.onMove(before);
  }
}
