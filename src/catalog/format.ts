// Writes and checks the store's format version.
import type { Entry, Store } from '../store/store.js';
import { badInput, corrupted, TallyError } from '../util/errors.js';
import { ALL_KEYS, FORMAT_KEY, ROOT_KEY, slotKey } from './keys.js';
import { encodeStateRecord } from './records.js';
import { FIRST_ROOT, FIRST_SLOT, readState } from './version/state.js';

export const FORMAT_VERSION = 2;
const UNUSED_KEYS_MAX = 1000;
export const FORMAT_RECORD = Buffer.from(String(FORMAT_VERSION));

/** Stored in place of the format version during a restore, so that no other process opens the store. */
const RESTORING = Buffer.from('restoring');

export async function isEmpty(store: Store): Promise<boolean> {
  for await (const _entry of store.scan(ALL_KEYS)) return false;
  return true;
}

/** Reserves an empty store for a restore. Returns false if it is not empty. */
export async function claimForRestore(store: Store): Promise<boolean> {
  return (await isEmpty(store)) && store.commit({ expect: [[FORMAT_KEY, undefined]], put: [[FORMAT_KEY, RESTORING]] });
}

/** Empties a store that has no events, and that only one process has opened, which has left it. False if it is not so. */
export async function emptyIfUnused(store: Store): Promise<boolean> {
  const { root, slots } = await readState(store);
  const [{ value: slot, record }] = slots;
  // A folder's lock is its lease, so its slot is never marked as free.
  const isHeld = store.isShared && slot.holder !== null;
  if (slots.length > 1 || isHeld || slot.logged.length > 0 || root.value.changes > 0) return false;
  const expect = [[ROOT_KEY, root.record] as const, [slotKey(0), record] as const];
  const remove: Buffer[] = [];
  for await (const [key] of store.scan(ALL_KEYS)) if (remove.push(key) > UNUSED_KEYS_MAX) return false;
  // In one commit, since a store with keys and no format version could not be opened again.
  return store.commit({ expect, remove });
}

/** Returns the format version, which may be an older one. */
export function checkFormatRecord(record: Buffer): number {
  if (record.equals(RESTORING)) {
    throw new TallyError(
      'UNAVAILABLE',
      'A restore into this store has not finished. Wait for it, or delete the store and restore again.',
    );
  }
  const format = Number(record.toString());
  if (format > FORMAT_VERSION) {
    throw new TallyError(
      'UNAVAILABLE',
      `The store has format ${format}, and this tallyql reads formats up to ${FORMAT_VERSION}. Upgrade tallyql.`,
    );
  }
  if (!(Number.isInteger(format) && format >= 1)) throw corrupted('its format version is unreadable');
  return format;
}

/** Initialises an empty store, and rejects a store whose format this release cannot read. Returns the format. */
export async function checkFormat(store: Store, { mustExist = false } = {}): Promise<number> {
  if (await isEmpty(store)) {
    if (mustExist)
      throw badInput(
        'There is no store in that place, which is as a failed restore or first load leaves it. Run that again.',
      );
    const put: Entry[] = [
      [FORMAT_KEY, FORMAT_RECORD],
      [ROOT_KEY, encodeStateRecord(FIRST_ROOT)],
      [slotKey(0), encodeStateRecord(FIRST_SLOT)],
    ];
    await store.commit({ expect: [[FORMAT_KEY, undefined]], put });
  }
  const [record] = await store.getMany([FORMAT_KEY]);
  if (record) return checkFormatRecord(record);
  throw new TallyError(
    'UNAVAILABLE',
    'The store has data but no tallyql format version. Name another --data folder or --store.',
  );
}
