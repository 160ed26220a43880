// The binding turns checksums off for iterators, so a damaged key would hide its entry, or uncover an older value.
// A get does check them. Getting each scanned key therefore checks the blocks that the scan read.
import type { Database } from 'level-rocksdb';
import type { KeyRange } from '../../model/values/key-codec.js';
import { corrupted } from '../../util/errors.js';
import type { Entry } from '../store.js';

const BATCH_BYTES = 2 ** 20;
const BATCH_ENTRIES = 256;

/** Runs `work` while nothing is being written. */
export type Quietly = (work: () => Promise<void>) => Promise<void>;

/** A key that only iterators find is a damaged one. */
async function checkGone(database: Database, key: Buffer): Promise<void> {
  const [value] = await database.getMany([key]);
  if (value) return;
  for await (const _entry of database.iterator({ gte: key, lt: Buffer.concat([key, Buffer.of(0)]) }))
    throw corrupted("a key in one of RocksDB's tables is not as it was written");
}

export async function* checkedScan(
  database: Database,
  { start, end }: KeyRange,
  quietly: Quietly,
): AsyncGenerator<Entry> {
  let batch: Entry[] = [];
  let bytes = 0;
  const takeChecked = async (): Promise<Entry[]> => {
    const entries = batch;
    [batch, bytes] = [[], 0];
    const values = await database.getMany(entries.map(([key]) => key));
    // Most likely these were deleted after the scan began.
    const absent = entries.filter((_entry, index) => !values[index]);
    for (const [key] of absent) await quietly(() => checkGone(database, key));
    return entries;
  };
  for await (const entry of database.iterator({ gte: start, lt: end, highWaterMark: BATCH_BYTES })) {
    batch.push(entry);
    bytes += entry[1].length;
    if (batch.length >= BATCH_ENTRIES || bytes >= BATCH_BYTES) yield* await takeChecked();
  }
  if (batch.length > 0) yield* await takeChecked();
}
