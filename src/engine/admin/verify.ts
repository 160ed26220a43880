// Checks a store's integrity: the checksum of every record and block, and the event counts of every index.
import { describeBlock } from '../../catalog/blocks/block-cache.js';
import { readTableBlocks } from '../../catalog/blocks/run-reader.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ALL_BUT_BLOCKS, KEYS } from '../../catalog/keys.js';
import type { Index, Run, Table } from '../../catalog/version/run.js';
import { Block } from '../../columnar/encoding/block.js';
import { verifyChecksum } from '../../columnar/encoding/bytes.js';
import { narrowLayout } from '../../model/schema/layout.js';
import { decodeKey } from '../../model/values/key-codec.js';
import type { Store } from '../../store/store.js';
import { corrupted, isCorruption } from '../../util/errors.js';
import { sumEvents } from '../../util/lists.js';

const BLOCKS_AT_ONCE = 64;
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

/** Checks each block against its checksum and the directory. Returns the table's event count. */
async function verifyTable(store: Store, run: Run, index: Index, table: Table): Promise<number> {
  const layout = narrowLayout(run.layout, index.on);
  let directory: Block | undefined;
  let number = 0;
  for await (const blocks of readTableBlocks(store, run, table, { first: 0, blocksAtOnce: BLOCKS_AT_ONCE })) {
    for (const bytes of blocks) {
      const subject = describeBlock(run.id, table.id, number);
      const block = new Block(bytes, layout, subject);
      const row = number++ - 1;
      const agrees = directory
        ? directory.countIn(row, row + 1) === block.countIn(0, block.length) &&
          directory.ticks.at(row) === block.ticks.at(0) &&
          directory.dimensions.every((column, level) => column.valueAt(row) === block.dimensions[level].valueAt(0))
        : block.length === table.blocks + 1;
      if (!agrees) throw corrupted(`${subject} is not the block that belongs there`);
      directory ??= block;
    }
  }
  return directory?.countIn(0, table.blocks) ?? 0;
}

async function verifyIndex(store: Store, run: Run, index: Index): Promise<void> {
  let events = 0;
  for (const table of index.tables) events += await verifyTable(store, run, index, table);
  if (events !== run.events)
    throw corrupted(`an index of run ${run.id} has ${events} events, and the run ${run.events}`);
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
      for (const run of runs.all) {
        for (const index of run.indexes) {
          found.blocks += index.tables.reduce((sum, { blocks }) => sum + blocks + 1, 0);
          await verifyIndex(store, run, index).catch(recordProblem);
        }
      }
    }
    return found;
  } finally {
    ref.release();
  }
}
