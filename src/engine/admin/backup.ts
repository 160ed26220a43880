// Takes a consistent backup of a store while it is in use.
import { readBlocks } from '../../catalog/blocks/run-reader.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ALL_BUT_BLOCKS, blockKey, KEYS } from '../../catalog/keys.js';
import { decodeEdit } from '../../catalog/version/journal.js';
import { blockListsOf, decodeRun, type Run } from '../../catalog/version/run.js';
import { verifyChecksum } from '../../columnar/encoding/bytes.js';
import { decodeKey } from '../../model/values/key-codec.js';
import type { Entry } from '../../store/store.js';
import { writeArchive } from './archive.js';

const BLOCKS_AT_ONCE = 256;

/**
 * Yields a snapshot of all records other than blocks, then the blocks of that snapshot's runs. The version reference
 * keeps those blocks from being swept meanwhile.
 */
async function* entriesOf(catalog: Catalog): AsyncGenerator<Entry> {
  const { store } = catalog;
  // A scan can silently skip damaged records, and a backup that lacks retry keys would let retries count twice.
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
      for (const list of blockListsOf(run)) {
        let number = 0;
        for await (const blocks of readBlocks(store, run.id, list, { blocksAtOnce: BLOCKS_AT_ONCE })) {
          for (const block of blocks) {
            // Verify now, or a damaged block would be discovered only when the backup is restored.
            verifyChecksum(block, `a block of run ${run.id}`);
            yield [blockKey(run.id, list.id, number++), block];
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

/** Streams the backup file, which includes the idempotency records. */
export function backUp(catalog: Catalog): AsyncGenerator<Buffer> {
  return writeArchive(entriesOf(catalog));
}
