// Helpers for running several engines ("nodes") on one store, and for pausing them at chosen store operations.
import { onTestFinished } from 'vitest';
import { replaceEvents } from '../../src/ingest/delete/replace-events.js';
import { decodeKey } from '../../src/model/values/key-codec.js';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { interposed, Pause } from '../support/interposed-store.js';
import { scratchFolder, TestStore, times } from '../support/store.js';

export const users = (count, timestamp = 0) => times(count, (userId) => ({ timestamp, userId }));
export const replace = (node, request) => replaceEvents(node.engine.writer(), { events: [], ...request });

export const isOfKind = (key, [kind]) => key[0] !== 0 && decodeKey(key)[0] === kind;
export const writes = (kind) => (name, change) => name === 'commit' && change.put?.some(([key]) => isOfKind(key, kind));
export const writesBlocks = (name) => name === 'putMany';
export const removesRuns = (name, change) =>
  name === 'commit' && change.put?.some(([key, value]) => isOfKind(key, ['edit']) && !value.includes('"removed":[]'));

/** Creates one RocksDB store that stands in for a cluster. Returns a function that opens another `TestStore` on it. */
export async function newLocalStore() {
  const shared = await RocksDbStore.open(scratchFolder());
  onTestFinished(() => shared.close());
  const inPlaceOf = (own) => interposed(shared, () => undefined, { isShared: true, close: () => own.close() });
  return (options, wrap) => TestStore.open({ ...options, wrapStore: (own) => wrap(inPlaceOf(own)) });
}

/**
 * Opens `count` nodes. Each has a `pause`, and an `another(options)` that opens one more node. The option `wrap` wraps
 * that node's store.
 */
export function joinNodes(join, count, options) {
  const another = async ({ wrap = (store) => store, ...own } = {}) => {
    const pause = new Pause();
    const node = await join({ workers: 1, ...options, ...own }, (store) => wrap(interposed(store, pause.before)));
    onTestFinished(() => pause.resume());
    return Object.assign(node, { pause, another });
  };
  return Promise.all(times(count, () => another()));
}
