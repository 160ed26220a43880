// Keeps a process in step with the others on a shared store, and frees the lanes of those that have gone silent.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../store/store.js';
import type { Catalog } from './catalog.js';
import { laneKey } from './keys.js';
import { BEATS_PER_LEASE } from './lease.js';
import { encodeRecord } from './records.js';
import { freed, type Lane, readState, type Stored } from './state.js';

/** Enough that clocks which are set at all cannot differ by as much. */
const ABANDONED_AFTER_LEASES = 4;

function free(store: Store, lane: number, { value, record }: Stored<Lane>): Promise<boolean> {
  return store.commit({ expect: [[laneKey(lane), record]], put: [[laneKey(lane), encodeRecord(freed(value))]] });
}

/**
 * A short command does not live to count beats, so a process that starts goes by the clock. Freeing a lane too early
 * would cost its holder work, and nothing more.
 */
export async function freeAbandonedLanes(store: Store): Promise<void> {
  for (const [number, lane] of store.isShared ? (await readState(store)).lanes.entries() : []) {
    const { holder, writtenMs, leaseMs } = lane.value;
    if (holder !== null && Date.now() - writtenMs > ABANDONED_AFTER_LEASES * leaseMs) await free(store, number, lane);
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
export async function keepInStep(
  catalog: Catalog,
  { leaseMs, pollMs }: HeartbeatSettings,
  signal: AbortSignal,
  onBeat: () => void,
): Promise<void> {
  const silences: { beat: number; beats: number }[] = [];
  const beat = async (): Promise<void> => {
    await catalog.write({});
    await catalog.freshen();
    for (const [lane, { value, record }] of catalog.state.lanes.entries()) {
      const beats = silences[lane]?.beat === value.beat ? silences[lane].beats + 1 : 0;
      silences[lane] = { beat: value.beat, beats };
      if (value.holder === null || beats !== Math.ceil((BEATS_PER_LEASE * value.leaseMs) / leaseMs)) continue;
      // Its last transaction may still hold the record, and our own beats must not wait for that.
      free(catalog.store, lane, { value, record }).catch((error) => {
        silences[lane].beats = 0;
        catalog.emit('failure', error);
      });
    }
    onBeat();
  };
  await Promise.all([
    repeat(catalog, leaseMs / BEATS_PER_LEASE, signal, beat),
    repeat(catalog, pollMs, signal, () => catalog.freshen(pollMs / 2)),
  ]);
}
