// Leased locks, for work that only one process at a time should do. A lock is held while the activity that took it is
// in progress, so it expires with that process's lease.
import { encodeKey } from '../../model/values/key-codec.js';
import type { Catalog } from '../catalog.js';
import { KEYS } from '../keys.js';

/**
 * Runs `work` under the lock. Returns false without running it if the lock is taken or the store has newer definitions.
 * Callers within one process must serialise their own calls.
 */
export async function tryWithLock(catalog: Catalog, name: string, work: () => Promise<unknown>): Promise<boolean> {
  const { store } = catalog;
  if (!store.isShared) return work().then(() => true);
  const key = encodeKey([...KEYS.locks, name]);
  const [holder] = await store.getMany([key]);
  await catalog.refreshIfStale();
  if (catalog.isOutdated || (holder && catalog.isActive(holder.toString()))) return false;
  const activity = catalog.begin();
  try {
    const isOurs = await catalog.write({ expect: [[key, holder]], put: [[key, Buffer.from(activity.id)]] });
    if (isOurs) await work();
    return isOurs;
  } finally {
    activity.end();
  }
}
