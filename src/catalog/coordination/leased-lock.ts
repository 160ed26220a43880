// Work that one process at a time should do. A duty is held for as long as the activity that took it is under way, so
// it expires with that process's lease.
import { encodeKey } from '../../model/values/key-codec.js';
import type { Catalog } from '../catalog.js';
import { KEYS } from '../keys.js';

/** Does `work` unless another process is at it or has newer definitions, which gives false. Callers take turns within their own process. */
export async function tryWithLock(catalog: Catalog, name: string, work: () => Promise<unknown>): Promise<boolean> {
  const { store } = catalog;
  if (!store.isShared) return work().then(() => true);
  const key = encodeKey([...KEYS.locks, name]);
  const [taker] = await store.getMany([key]);
  await catalog.refreshIfStale();
  if (catalog.isOutdated || (taker && catalog.isActive(taker.toString()))) return false;
  const activity = catalog.begin();
  try {
    const isOurs = await catalog.write({ expect: [[key, taker]], put: [[key, Buffer.from(activity.id)]] });
    if (isOurs) await work();
    return isOurs;
  } finally {
    activity.end();
  }
}
