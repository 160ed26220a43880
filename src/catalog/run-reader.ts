import { corrupted } from '../model/errors.js';
import type { Store } from '../store/store.js';
import { blockKey, describeBlock } from './block-cache.js';
import type { Run } from './run.js';

/** The data blocks that hold a run's rows with every dimension, in `run.layout`. They bypass the cache. */
export async function* readRunBlocks(store: Store, run: Run, blocksAtOnce: number): AsyncGenerator<Buffer[]> {
  for (const table of run.indexes[0].tables) {
    for (let first = 1; first <= table.blocks; first += blocksAtOnce) {
      const length = Math.min(blocksAtOnce, table.blocks + 1 - first);
      const blocks = await store.getMany(
        Array.from({ length }, (_, index) => blockKey(run.id, table.id, first + index)),
      );
      const missing = blocks.indexOf(undefined);
      if (missing >= 0) throw corrupted(`${describeBlock(run.id, table.id, first + missing)} is missing`);
      yield blocks as Buffer[];
    }
  }
}
