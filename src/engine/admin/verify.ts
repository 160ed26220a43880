// Checks a store's integrity: the checksum of every record and block, and the event counts of every index.
import type { Catalog } from '../../catalog/catalog.js';
import { ALL_BUT_BLOCKS, KEYS } from '../../catalog/keys.js';
import { blockListsOf, type Run } from '../../catalog/version/run.js';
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
  const verified = new Set<string>();
  const verifyRuns = async (runs: readonly Run[]): Promise<void> => {
    for (const run of runs.filter(({ id }) => !verified.has(id))) {
      verified.add(run.id);
      found.blocks += blockListsOf(run).reduce((sum, { length }) => sum + length, 0);
      for (const check of checksOfRun(store, run)) await check().catch(recordProblem);
    }
  };
  const verifySnapshots = async (): Promise<void> => {
    for (const snapshot of await catalog.snapshots.list())
      for (const { name } of snapshot.datasets)
        await verifyRuns((await catalog.snapshots.versionOf(snapshot, name)).runs.withLevels);
  };
  try {
    await verifyRecords().catch(recordProblem);
    for (const { runs, head } of ref.manifest.datasets.values()) {
      found.events += sumEvents([...runs.all, ...head]);
      found.segments += runs.segments;
      await verifyRuns(runs.withRetired);
    }
    await verifySnapshots().catch(recordProblem);
    return found;
  } finally {
    ref.release();
  }
}
