import { blockKey } from '../../catalog/blocks/block-cache.js';
import { readTableBlocks } from '../../catalog/blocks/run-reader.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ALL_BUT_BLOCKS, KEYS } from '../../catalog/keys.js';
import { decodeEdit } from '../../catalog/version/journal.js';
import { decodeRun, type Run } from '../../catalog/version/run.js';
import { verifyChecksum } from '../../columnar/encoding/bytes.js';
import { decodeKey } from '../../model/values/key-codec.js';
import type { Entry } from '../../store/store.js';
import { writeArchive } from './archive.js';

const BLOCKS_AT_ONCE = 256;

/** Every record but blocks from one instant, and then the blocks of that instant's runs, which the pin keeps. */
async function* entriesOf(catalog: Catalog): AsyncGenerator<Entry> {
  const { store } = catalog;
  // A scan can pass over damaged records, and a copy without some event ids would let their events count twice.
  await store.checkFiles?.();
  const ref = catalog.retain();
  try {
    const runs: Run[] = [];
    const removed = new Set<string>();
    for await (const [key, value] of store.scan(ALL_BUT_BLOCKS, { isSnapshot: true })) {
      const [kind] = decodeKey(key);
      if (kind === KEYS.runs[0]) runs.push(decodeRun(value));
      if (kind === KEYS.edits[0]) for (const id of decodeEdit(value).removed) removed.add(id);
      yield [key, value];
    }
    for (const run of runs.filter(({ id }) => !removed.has(id))) {
      for (const table of run.indexes.flatMap(({ tables }) => tables)) {
        let number = 0;
        for await (const blocks of readTableBlocks(store, run, table, { first: 0, blocksAtOnce: BLOCKS_AT_ONCE })) {
          for (const block of blocks) {
            // A backup of damage would be found out only when it is needed.
            verifyChecksum(block, `a block of run ${run.id}`);
            yield [blockKey(run.id, table.id, number++), block];
          }
        }
      }
    }
  } catch (error) {
    throw await ref.explain(error);
  } finally {
    ref.release();
  }
}

/** A consistent copy of the store, with its retry keys, taken while it is in use. */
export function backUp(catalog: Catalog): AsyncGenerator<Buffer> {
  return writeArchive(entriesOf(catalog));
}
