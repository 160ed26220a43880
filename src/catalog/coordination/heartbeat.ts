// Keeps a process in step with the others on a shared store, and frees the lanes of those that have gone silent.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../../store/store.js';
import type { Catalog } from '../catalog.js';
import { slotKey } from '../keys.js';
import { encodeStateRecord } from '../records.js';
import { freed, readState, type Stored, type WriterSlot } from '../version/state.js';
import { BEATS_PER_LEASE } from './lease.js';

/** Enough that clocks which are set at all cannot differ by as much. */
const ABANDONED_AFTER_LEASES = 4;

function free(store: Store, slot: number, { value, record }: Stored<WriterSlot>): Promise<boolean> {
  return store.commit({ expect: [[slotKey(slot), record]], put: [[slotKey(slot), encodeStateRecord(freed(value))]] });
}

/**
 * A short command does not live to count beats, so a process that starts goes by the clock. Freeing a lane too early
 * would cost its holder work, and nothing more.
 */
export async function freeAbandonedSlots(store: Store): Promise<void> {
  for (const [number, slot] of store.isShared ? (await readState(store)).slots.entries() : []) {
    const { holder, writtenMs, leaseMs } = slot.value;
    if (holder !== null && Date.now() - writtenMs > ABANDONED_AFTER_LEASES * leaseMs) await free(store, number, slot);
  }
}

async function repeat(
  catalog: Catalog,
  gapMs: number,
  signal: AbortSignal,
  step: () => Promise<void> | undefined,
): Promise<void> {
  let isFailing = false;
  while (await sleep(gapMs, true, { signal }).catch(() => false)) {
    try {
      await step();
      isFailing = false;
    } catch (error) {
      if (!isFailing) catalog.emit('failure', error);
      isFailing = true;
    }
  }
}

export interface HeartbeatSettings {
  readonly leaseMs: number;
  /** How often to look for the changes of others, for subscriptions and for reads that may be stale. */
  readonly pollMs: number;
}

/**
 * Runs until `signal` aborts. Another's lease expires once we have seen no renewal for as many of our beats as it
 * lasts. Counting beats needs no shared clock, and an outage that silences everyone costs nobody a lease.
 */
export async function runHeartbeat(
  catalog: Catalog,
  { leaseMs, pollMs }: HeartbeatSettings,
  signal: AbortSignal,
  onBeat: () => void,
): Promise<void> {
  const silences: { beat: number; beats: number }[] = [];
  const beat = async (): Promise<void> => {
    await catalog.write({});
    await catalog.refreshIfStale();
    for (const [slot, { value, record }] of catalog.state.slots.entries()) {
      const beats = silences[slot]?.beat === value.beat ? silences[slot].beats + 1 : 0;
      silences[slot] = { beat: value.beat, beats };
      if (value.holder === null || beats !== Math.ceil((BEATS_PER_LEASE * value.leaseMs) / leaseMs)) continue;
      // Its last transaction may still hold the record, and our own beats must not wait for that.
      free(catalog.store, slot, { value, record }).catch((error) => {
        silences[slot].beats = 0;
        catalog.emit('failure', error);
      });
    }
    onBeat();
  };
  await Promise.all([
    repeat(catalog, leaseMs / BEATS_PER_LEASE, signal, beat),
    repeat(catalog, pollMs, signal, () => catalog.refreshIfStale(pollMs / 2)),
  ]);
}
