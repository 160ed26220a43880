// The heartbeat on a shared store: renews this process's lease, polls for other processes' commits, and frees the
// writer slots whose leases have expired.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../../store/store.js';
import type { Catalog } from '../catalog.js';
import { slotKey } from '../keys.js';
import { encodeStateRecord } from '../records.js';
import { freed, readState, type Stored, type WriterSlot } from '../version/state.js';
import { BEATS_PER_LEASE } from './lease.js';

/** A margin wide enough to cover the skew between reasonably synchronised clocks. */
const ABANDONED_AFTER_LEASES = 4;

function freeSlot(store: Store, slot: number, { value, record }: Stored<WriterSlot>): Promise<boolean> {
  return store.commit({ expect: [[slotKey(slot), record]], put: [[slotKey(slot), encodeStateRecord(freed(value))]] });
}

/**
 * Frees, at startup, slots that have long been idle by the wall clock, because a short-lived command exits before it
 * could count heartbeats. Freeing a slot too early is safe: its holder only loses work in progress.
 */
export async function freeAbandonedSlots(store: Store): Promise<void> {
  for (const [number, slot] of store.isShared ? (await readState(store)).slots.entries() : []) {
    const { holder, writtenMs, leaseMs } = slot.value;
    if (holder !== null && Date.now() - writtenMs > ABANDONED_AFTER_LEASES * leaseMs)
      await freeSlot(store, number, slot);
  }
}

async function repeat(
  catalog: Catalog,
  intervalMs: number,
  signal: AbortSignal,
  step: () => Promise<void> | undefined,
): Promise<void> {
  let isFailing = false;
  while (await sleep(intervalMs, true, { signal }).catch(() => false)) {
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
  /** How often to poll for other processes' commits, for subscriptions and for reads that allow staleness. */
  readonly pollMs: number;
}

/**
 * Runs until `signal` aborts. Another process's lease expires when it goes unrenewed for its whole duration, measured
 * in our own heartbeats. That needs no shared clock, and an outage that stops every process expires no lease.
 */
export async function runHeartbeat(
  catalog: Catalog,
  { leaseMs, pollMs }: HeartbeatSettings,
  signal: AbortSignal,
  onBeat: () => void,
): Promise<void> {
  const lastSeen: { beat: number; missedBeats: number }[] = [];
  const beat = async (): Promise<void> => {
    await catalog.write({});
    await catalog.refreshIfStale();
    for (const [slot, { value, record }] of catalog.state.slots.entries()) {
      const missedBeats = lastSeen[slot]?.beat === value.beat ? lastSeen[slot].missedBeats + 1 : 0;
      lastSeen[slot] = { beat: value.beat, missedBeats };
      if (value.holder === null || missedBeats !== Math.ceil((BEATS_PER_LEASE * value.leaseMs) / leaseMs)) continue;
      // Not awaited: the holder's last transaction may still lock the record, which must not delay our heartbeat.
      freeSlot(catalog.store, slot, { value, record }).catch((error) => {
        lastSeen[slot].missedBeats = 0;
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
