// A range scan that detects corruption. The binding disables checksums for iterators, so a damaged key could hide its
// entry or expose an older value. Point reads do verify checksums, so reading each scanned key again verifies the
// blocks that the scan read.
import type { Database } from 'level-rocksdb';
import type { KeyRange } from '../../model/values/key-codec.js';
import { corrupted } from '../../util/errors.js';
import type { Entry } from '../store.js';

const BATCH_BYTES = 2 ** 20;
const BATCH_ENTRIES = 256;

/** Runs `work` while nothing is being written. */
export type WithWriteLock = (work: () => Promise<void>) => Promise<void>;

/** Throws if an iterator still finds a key that a point read does not, which means that the key is damaged. */
async function checkDeleted(database: Database, key: Buffer): Promise<void> {
  const [value] = await database.getMany([key]);
  if (value) return;
  for await (const _entry of database.iterator({ gte: key, lt: Buffer.concat([key, Buffer.of(0)]) }))
    throw corrupted("a key in one of RocksDB's tables is not as it was written");
}

export async function* checkedScan(
  database: Database,
  { start, end }: KeyRange,
  withWriteLock: WithWriteLock,
): AsyncGenerator<Entry> {
  let batch: Entry[] = [];
  let bytes = 0;
  const takeChecked = async (): Promise<Entry[]> => {
    const entries = batch;
    [batch, bytes] = [[], 0];
    const values = await database.getMany(entries.map(([key]) => key));
    // These were most likely deleted after the scan began, but they may be damaged.
    const absent = entries.filter((_entry, index) => !values[index]);
    for (const [key] of absent) await withWriteLock(() => checkDeleted(database, key));
    return entries;
  };
  for await (const entry of database.iterator({ gte: start, lt: end, highWaterMark: BATCH_BYTES })) {
    batch.push(entry);
    bytes += entry[1].length;
    if (batch.length >= BATCH_ENTRIES || bytes >= BATCH_BYTES) yield* await takeChecked();
  }
  if (batch.length > 0) yield* await takeChecked();
}
