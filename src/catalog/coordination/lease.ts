// A process's lease on a writer slot. Every commit also rewrites the slot's record, on condition that the record is
// unchanged since this process last wrote it. This is the fence: once the slot has been freed, a process that was only
// paused can commit nothing more.
import { setMaxListeners } from 'node:events';
import type { Commit, Store } from '../../store/store.js';
import { limitExceeded, TallyError } from '../../util/errors.js';
import { randomId } from '../../util/random.js';
import { ROOT_KEY, slotKey } from '../keys.js';
import { decodeStateRecord, encodeStateRecord } from '../records.js';
import { FIRST_SLOT, freed, readState, type State, type Stored, type WriterSlot } from '../version/state.js';

const SLOTS_MAX = 256;
export const BEATS_PER_LEASE = 5;

function leaseLost(): TallyError {
  return new TallyError(
    'UNAVAILABLE',
    'This process was out of touch with the store for longer than its lease, so its work was given up. Try again.',
  );
}

/** 'refused': one of the change's own expectations failed. 'stale': the writer slot was not as expected. */
export type Outcome = 'committed' | 'refused' | 'stale';

export class Lease {
  readonly slot: number;
  readonly holder: string;
  /** The ids of the activities in progress. Changes reach the store with the next commit. */
  readonly activities = new Set<string>();
  readonly #store: Store;
  readonly #lost = new AbortController();
  #stored: Stored<WriterSlot>;
  #beat: number;

  /** Takes a free slot or adds one. An unshared store needs no write for this, so it opens even on a full disk. */
  static async take(store: Store, leaseMs: number): Promise<Lease> {
    const holder = randomId();
    for (;;) {
      const { root, slots } = await readState(store);
      if (!store.isShared) return new Lease(store, 0, holder, { ...slots[0], value: freed(slots[0].value) });
      const free = slots.findIndex(({ value }) => value.holder === null);
      const slot = free < 0 ? slots.length : free;
      if (slot >= SLOTS_MAX) throw limitExceeded(`${SLOTS_MAX} processes have this store open. Stop some of them.`);
      const value = { ...freed(slots[slot]?.value ?? FIRST_SLOT), holder, leaseMs, writtenMs: Date.now() };
      const record = encodeStateRecord(value);
      const rootUpdates = free < 0 ? [encodeStateRecord({ ...root.value, slots: slot + 1 })] : [];
      const isCommitted = await store.commit({
        expect: [[slotKey(slot), slots[slot]?.record], ...rootUpdates.map(() => [ROOT_KEY, root.record] as const)],
        put: [[slotKey(slot), record], ...rootUpdates.map((newRoot) => [ROOT_KEY, newRoot] as const)],
      });
      if (isCommitted) return new Lease(store, slot, holder, { value, record });
    }
  }

  private constructor(store: Store, slot: number, holder: string, stored: Stored<WriterSlot>) {
    this.#store = store;
    this.slot = slot;
    this.holder = holder;
    this.#stored = stored;
    this.#beat = stored.value.beat;
    setMaxListeners(0, this.#lost.signal);
  }

  /** Aborts when the lease is found to be lost. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** The slot's record as it was last written. */
  get written(): WriterSlot {
    return this.#stored.value;
  }

  isHeldIn({ slots }: State): boolean {
    if (this.#store.isShared && slots[this.slot]?.value.holder !== this.holder) this.#lost.abort(leaseLost());
    return !this.signal.aborted;
  }

  /** The slots that other processes hold. */
  othersIn({ slots }: State): WriterSlot[] {
    if (!this.#store.isShared) return [];
    return slots.map(({ value }) => value).filter(({ holder }) => holder !== null && holder !== this.holder);
  }

  /** Commits a change together with the updated slot record. Calls must not overlap. */
  async commit({ expect = [], put = [], remove }: Commit, slot: Partial<WriterSlot>): Promise<Outcome> {
    const key = slotKey(this.slot);
    const before = this.#stored.record;
    const value = {
      ...this.written,
      holder: this.holder,
      beat: ++this.#beat,
      writtenMs: Date.now(),
      activities: [...this.activities],
      ...slot,
    };
    const record = encodeStateRecord(value);
    const isCommitted = await this.#store.commit({
      expect: [...expect, [key, before]],
      put: [...put, [key, record]],
      remove,
    });
    const [found] = isCommitted ? [record] : await this.#store.getMany([key]);
    if (found?.equals(before)) return 'refused';
    const latest = isCommitted
      ? value
      : found && decodeStateRecord<WriterSlot>(found, `the record of slot ${this.slot}`);
    if (!found || latest?.holder !== this.holder) {
      this.#lost.abort(leaseLost());
      return 'stale';
    }
    // If the record is not this commit's, an earlier commit was applied even though it threw.
    this.#stored = { value: latest, record: found };
    return found.equals(record) ? 'committed' : 'stale';
  }

  /** Keeps renewing the lease while `work` runs. `work` must not commit. */
  async renewDuring<Result>(work: () => Promise<Result>): Promise<Result> {
    if (!this.#store.isShared) return work();
    let renewing: Promise<unknown> = Promise.resolve();
    const renew = (): void => {
      renewing = renewing.then(() => this.commit({}, {})).catch(() => undefined);
    };
    const timer = setInterval(renew, this.written.leaseMs / BEATS_PER_LEASE);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      await renewing;
    }
  }

  async release(): Promise<void> {
    if (this.#store.isShared && !this.signal.aborted) await this.commit({}, { ...freed(this.written) });
  }
}
