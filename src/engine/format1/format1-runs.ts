// Reads what format 1 stored differently: its runs, whose blocks each hold their own dictionaries, and its event ids,
// which had a key each. Its log records and all other records are valid in format 2 as they are.
import { readBlocks } from '../../catalog/blocks/run-reader.js';
import { IdempotencyRecords } from '../../catalog/dedup/idempotency-records.js';
import { KEYS } from '../../catalog/keys.js';
import { decodeRecord } from '../../catalog/records.js';
import type { Run } from '../../catalog/version/run.js';
import { decodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Store } from '../../store/store.js';

/** A list may name thousands of ids, and MongoDB reads whatever a commit deletes. */
const LISTS_PER_COMMIT = 100;

export const isFormat1 = (run: Run): boolean => run.tombstones === undefined;

/** Yields the data blocks of the run's first index, which has `run.layout`. */
export async function* readFormat1Blocks(store: Store, run: Run, blocksAtOnce: number): AsyncGenerator<Buffer[]> {
  // A table counted its data blocks, and not its directory.
  for (const { id, blocks } of run.indexes[0].tables as unknown as { id: number; blocks: number }[])
    yield* readBlocks(store, run.id, { id, length: blocks + 1 }, { first: 1, blocksAtOnce });
}

export const idKeys = (dataset: string, kind: 'id' | 'claim') =>
  prefixRange([...KEYS.idempotencyRecords, dataset, kind]);

/** Yields the ids that still count. One that a load wrote counts only if the load's claim was confirmed by its commit. */
export async function* readFormat1Ids(
  store: Store,
  dataset: string,
): AsyncGenerator<{ id: string; expiresMs: number }> {
  const claims = new IdempotencyRecords<true>(store, dataset, 'claim', 0);
  const isConfirmed = new Map<string, boolean>();
  for await (const [key, record] of store.scan(idKeys(dataset, 'id'))) {
    const { expiresMs, receipt } = decodeRecord<{ expiresMs: number; receipt: { claim?: string } }>(
      record,
      'an event id',
    );
    const { claim } = receipt;
    if (claim !== undefined && !isConfirmed.has(claim))
      isConfirmed.set(claim, (await claims.find([claim]))[0] === true);
    if (expiresMs > Date.now() && (claim === undefined || isConfirmed.get(claim)))
      yield { id: decodeKey(key).at(-1) as string, expiresMs };
  }
}

/** Deletes the lists that told when those keys were to expire. */
export async function deleteIdExpiries(store: Store): Promise<void> {
  let keys: Buffer[] = [];
  for await (const [key, record] of store.scan(prefixRange(KEYS.expiries))) {
    const { kind } = decodeRecord<{ kind: string }>(record, 'a list of receipts');
    if (kind === 'id' || kind === 'claim') keys.push(key);
    if (keys.length < LISTS_PER_COMMIT) continue;
    await store.commit({ remove: keys });
    keys = [];
  }
  await store.commit({ remove: keys });
}
