// Checks a store's integrity: the checksum of every record and block, and the event counts of every index.
import type { Catalog } from '../../catalog/catalog.js';
import { ALL_BUT_BLOCKS, KEYS } from '../../catalog/keys.js';
import { blockListsOf } from '../../catalog/version/run.js';
import { verifyChecksum } from '../../columnar/encoding/bytes.js';
import { decodeKey } from '../../model/values/key-codec.js';
import { isCorruption } from '../../util/errors.js';
import { sumEvents } from '../../util/lists.js';
import { checksOfRun } from './verify-run.js';

const PROBLEMS_MAX = 100;
/** Kinds of record that have no checksum. They hold a few plain bytes on which no count depends. */
const WITHOUT_CHECKSUM = new Set<unknown>([KEYS.format, KEYS.cancellations, KEYS.locks, KEYS.pendingRuns].flat());

export interface Verified {
  readonly events: number;
  readonly segments: number;
  readonly blocks: number;
  readonly records: number;
  /** At most `PROBLEMS_MAX` of them. */
  readonly problems: readonly string[];
}

/**
 * Reads everything from the store, bypassing the cache. Opening the catalog has already checked that no run or log
 * record is missing.
 */
export async function verifyStore(catalog: Catalog): Promise<Verified> {
  const { store } = catalog;
  const found = { events: 0, segments: 0, blocks: 0, records: 0, problems: [] as string[] };
  const ref = catalog.retain();
  const recordProblem = async (failure: unknown): Promise<void> => {
    const error = await ref.explain(failure);
    if (!isCorruption(error)) throw error;
    if (found.problems.length < PROBLEMS_MAX) found.problems.push(error.message);
  };
  const verifyRecords = async (): Promise<void> => {
    await store.checkFiles?.();
    for await (const [key, value] of store.scan(ALL_BUT_BLOCKS)) {
      found.records++;
      try {
        const [kind] = decodeKey(key);
        if (!WITHOUT_CHECKSUM.has(kind)) verifyChecksum(value, `a record of the kind "${kind}"`);
      } catch (error) {
        await recordProblem(error);
      }
    }
  };
  try {
    await verifyRecords().catch(recordProblem);
    for (const { runs, head } of ref.manifest.datasets.values()) {
      found.events += sumEvents([...runs.all, ...head]);
      found.segments += runs.segments;
      for (const run of runs.withRetired) {
        found.blocks += blockListsOf(run).reduce((sum, { length }) => sum + length, 0);
        for (const check of checksOfRun(store, run)) await check().catch(recordProblem);
      }
    }
    return found;
  } finally {
    ref.release();
  }
}
