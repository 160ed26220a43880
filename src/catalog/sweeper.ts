import pLimit from 'p-limit';
import { decodeKey, encodeKey, prefixRange } from '../model/key-codec.js';
import type { Store } from '../store/store.js';
import { KEYS } from './keys.js';

/** The key whose presence says that a run's blocks may be deleted once nobody reads them. */
export function unlistedKey(runId: string): Buffer {
  return encodeKey([...KEYS.unlisted, runId]);
}

/** Deletes the blocks of runs that were removed, or whose commit never came. */
export class Sweeper {
  readonly #store: Store;
  readonly #inTurn = pLimit(1);

  constructor(store: Store) {
    this.#store = store;
  }

  /** A commit that threw may have landed, so each run's mark is checked first. */
  sweep(runIds: readonly string[]): Promise<void> {
    return this.#inTurn(async () => {
      if (runIds.length === 0) return;
      const marks = await this.#store.getMany(runIds.map(unlistedKey));
      const unlisted = runIds.filter((_, index) => marks[index]);
      for (const runId of unlisted) await this.#store.deleteRange(prefixRange([...KEYS.blocks, runId]));
      await this.#store.commit({ remove: unlisted.map(unlistedKey) });
    });
  }

  /** What earlier processes left behind. Ask before anything else writes. */
  async findOrphans(): Promise<string[]> {
    const runIds: string[] = [];
    for await (const [key] of this.#store.scan(prefixRange(KEYS.unlisted)))
      runIds.push(decodeKey(key).at(-1) as string);
    return runIds;
  }

  idle(): Promise<void> {
    return this.sweep([]);
  }
}
