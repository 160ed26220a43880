// Keeps a process in step with the others on a shared store, and frees the lanes of those that have gone silent.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Catalog } from './catalog.js';
import { laneKey } from './keys.js';
import { encodeRecord } from './records.js';
import { freed } from './state.js';

/**
 * A lease expires once another process has made this many beats without seeing it renewed. Counting beats needs no
 * shared clock, and an outage that silences everyone costs nobody a lease.
 */
const BEATS_PER_LEASE = 5;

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

/** Runs until `signal` aborts. */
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
      if (value.holder === null || beats !== BEATS_PER_LEASE) continue;
      // Its last transaction may still hold the record, and our own beats must not wait for that.
      catalog.store
        .commit({ expect: [[laneKey(lane), record]], put: [[laneKey(lane), encodeRecord(freed(value))]] })
        .catch((error) => {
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
