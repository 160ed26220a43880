// A dataset's write fence: a record that every commit with new ids or with quotas rewrites. The store keeps no key for an
// id or a quota's figure, so a commit cannot expect those to be as it found them. A writer instead reads the fence, then
// looks them up, and commits only if the fence is unchanged.
//
// A process that writes without a pause would win every such race. So one that keeps losing writes a request for a turn
// in the fence, and the others wait for it. Only progress depends on that, never a count.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Catalog } from '../catalog/catalog.js';
import type { ReadSet } from '../catalog/coordination/read-set.js';
import { fenceKey } from '../catalog/keys.js';
import { decodeRecord, encodeRecord } from '../catalog/records.js';
import type { Entry } from '../store/store.js';
import { randomId } from '../util/random.js';

const LOSSES_BEFORE_A_TURN = 2;
/** Bounds the wait for a process that died during its turn. */
const TURN_MS_MAX = 2000;
const POLL_MS = 5;

interface Fence {
  readonly nonce: string;
  readonly isTurn?: boolean;
}

export class WriteFence {
  readonly #catalog: Catalog;
  readonly #key: Buffer;
  /** The turn that this process need not wait for: its own, or one that has lasted too long. */
  #ignoredTurn: string | undefined;

  constructor(catalog: Catalog, dataset: string) {
    this.#catalog = catalog;
    this.#key = fenceKey(dataset);
  }

  /** It belongs in every commit that stores new ids, or events under a quota. */
  entry(): Entry {
    return [this.#key, encodeRecord({ nonce: randomId() } satisfies Fence)];
  }

  /** Makes a commit on `readSet` fail if another such commit comes first. */
  async watch(readSet: ReadSet): Promise<void> {
    readSet.add(this.#key, await this.#readBetweenTurns());
  }

  /** Runs an attempt to commit, in a turn of its own if it follows several `losses`. Calls must not overlap. */
  async attempt<Result>(losses: number, work: () => Promise<Result>): Promise<Result> {
    const catalog = this.#catalog;
    if (losses < LOSSES_BEFORE_A_TURN || !catalog.store.isShared) return work();
    await this.#readBetweenTurns();
    this.#ignoredTurn = randomId();
    const turn: Entry = [this.#key, encodeRecord({ nonce: this.#ignoredTurn, isTurn: true } satisfies Fence)];
    await catalog.write({ put: [turn] });
    try {
      return await work();
    } finally {
      // A commit has ended the turn already, but an attempt may store nothing. If this fails, the turn times out.
      await catalog.write({ expect: [turn], put: [this.entry()] }).catch(() => undefined);
    }
  }

  async #readBetweenTurns(): Promise<Buffer | undefined> {
    const { store } = this.#catalog;
    for (const deadlineMs = performance.now() + TURN_MS_MAX; ; await sleep(POLL_MS)) {
      const [record] = await store.getMany([this.#key]);
      const fence = record && store.isShared ? decodeRecord<Fence>(record, 'the write fence') : undefined;
      if (!fence?.isTurn || fence.nonce === this.#ignoredTurn) return record;
      if (performance.now() < deadlineMs) continue;
      this.#ignoredTurn = fence.nonce;
      return record;
    }
  }
}
