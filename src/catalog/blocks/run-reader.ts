// Reads a run's blocks sequentially, bypassing the cache.

import type { Store } from '../../store/store.js';
import { corrupted } from '../../util/errors.js';
import type { Run, Table } from '../version/run.js';
import { blockKey, describeBlock } from './block-cache.js';

/** Yields a table's blocks in batches, starting at block `first`. Block 0 is the directory. */
export async function* readTableBlocks(
  store: Store,
  run: Run,
  table: Table,
  { first, blocksAtOnce }: { readonly first: number; readonly blocksAtOnce: number },
): AsyncGenerator<Buffer[]> {
  for (let start = first; start <= table.blocks; start += blocksAtOnce) {
    const length = Math.min(blocksAtOnce, table.blocks + 1 - start);
    const blocks = await store.getMany(Array.from({ length }, (_, index) => blockKey(run.id, table.id, start + index)));
    const missing = blocks.indexOf(undefined);
    if (missing >= 0) throw corrupted(`${describeBlock(run.id, table.id, start + missing)} is missing`);
    yield blocks as Buffer[];
  }
}

/** Yields the data blocks of the run's full index, which has every dimension and uses `run.layout`. */
export async function* readRunBlocks(store: Store, run: Run, blocksAtOnce: number): AsyncGenerator<Buffer[]> {
  for (const table of run.indexes[0].tables) yield* readTableBlocks(store, run, table, { first: 1, blocksAtOnce });
}
