// Restores a backup into an empty store.
import { Catalog } from '../../catalog/catalog.js';
import { settleDefinitions } from '../../catalog/definitions.js';
import { checkFormatRecord, claimForRestore, FORMAT_RECORD, FORMAT_VERSION } from '../../catalog/format.js';
import { ALL_KEYS, FORMAT_KEY, slotKey } from '../../catalog/keys.js';
import { encodeStateRecord } from '../../catalog/records.js';
import { freed, readState } from '../../catalog/version/state.js';
import type { Entry, Store } from '../../store/store.js';
import { badInput, corrupted, TallyError } from '../../util/errors.js';
import { migrate } from '../format1/migrate.js';
import { DEFAULT_SETTINGS } from '../settings.js';
import { openStore, type StoreLocation, scratchRootFor } from '../store-location.js';
import { readArchive } from './archive.js';
import { type Verified, verifyStore } from './verify.js';

const BYTES_PER_WRITE = 4 * 2 ** 20;

/**
 * Writes every entry except the format version, which it returns. Until the caller writes one, the "restoring" marker
 * in its place stops other processes from opening the store.
 */
async function copyIn(store: Store, entries: AsyncIterable<Entry>): Promise<number> {
  let format: Buffer | undefined;
  let batch: Entry[] = [];
  let bytes = 0;
  for await (const [key, value] of entries) {
    if (key.equals(FORMAT_KEY)) format = value;
    else batch.push([key, value]);
    bytes += key.length + value.length;
    if (bytes < BYTES_PER_WRITE) continue;
    await store.putMany(batch);
    [batch, bytes] = [[], 0];
  }
  await store.putMany(batch);
  if (!format) throw corrupted('its format version is missing');
  return checkFormatRecord(format);
}

/** Their holders were using the original store, not this copy. */
async function freeSlots(store: Store): Promise<void> {
  const { slots } = await readState(store);
  await store.commit({ put: slots.map(({ value }, slot) => [slotKey(slot), encodeStateRecord(freed(value))]) });
}

async function verifyCopy(store: Store): Promise<Verified> {
  const catalog = await Catalog.open(store, await settleDefinitions(store, {}), DEFAULT_SETTINGS.leaseMs);
  const verified = await verifyStore(catalog).finally(() => catalog.close());
  if (verified.problems.length > 0) throw new TallyError('DATA_CORRUPTED', verified.problems[0]);
  return verified;
}

/** Fills an empty store from a backup, migrates it if it is of an older format, and verifies it. On any failure the store is left empty. */
export async function restore(
  location: StoreLocation,
  chunks: AsyncIterable<Buffer>,
  name: string,
  onMigration: (message: string) => void = () => undefined,
): Promise<Verified> {
  const store = await openStore(location);
  try {
    if (!(await claimForRestore(store)))
      throw badInput('The store is not empty. Restore into a new --data folder or --store.');
    try {
      const format = await copyIn(store, readArchive(chunks, name));
      await freeSlots(store);
      if (format < FORMAT_VERSION) {
        onMigration(
          `The backup has format ${format}. The store gets format ${FORMAT_VERSION}, which the earlier release cannot open.`,
        );
        const options = {
          settings: DEFAULT_SETTINGS,
          scratchRoot: scratchRootFor(store, location),
          onFailure: () => undefined,
        };
        await migrate(store, options, onMigration, true);
      }
      const verified = await verifyCopy(store);
      await store.commit({ put: [[FORMAT_KEY, FORMAT_RECORD]] });
      return verified;
    } catch (error) {
      await store.deleteRange(ALL_KEYS).catch(() => undefined);
      throw error;
    }
  } finally {
    await store.close();
  }
}
