// A mutation stores its event ids in the commit that stores its events. A load has too many for one commit, so it
// writes them ahead under a claim, and they count only once the commit that publishes the load upholds that claim.
import pLimit from 'p-limit';
import { Receipts } from '../catalog/receipts.js';
import { quote, TallyError } from '../model/errors.js';
import type { Entry, Store } from '../store/store.js';
import { randomId } from './workshop.js';

const IDS_PER_TURN = 4096;

/** 'contested' means that a load which may yet fail has claimed it. */
export type IdState = 'new' | 'seen' | 'contested';

export function contestedId(id: string): TallyError {
  return new TallyError(
    'UNAVAILABLE',
    `The event id ${quote(id)} is in a load that is still running. Try again when it has ended.`,
  );
}

export class EventIds {
  /** Whoever looks ids up in order to store them does both in one turn. */
  readonly inTurn = pLimit(1);
  readonly #store: Store;
  readonly #ids: Receipts<{ readonly claim?: string }>;
  readonly #upheldClaims: Receipts<true>;
  readonly #openClaims = new Set<string>();

  constructor(store: Store, dataset: string, windowMs: number) {
    this.#store = store;
    this.#ids = new Receipts(store, dataset, 'id', windowMs);
    this.#upheldClaims = new Receipts(store, dataset, 'claim', windowMs);
  }

  async statesOf(ids: readonly (string | null)[], ownClaim?: string): Promise<Map<string, IdState>> {
    const names = [...new Set(ids)].filter((id) => id !== null);
    const receipts = await this.#ids.find(names);
    const claims = [...new Set(receipts.flatMap((receipt) => receipt?.claim ?? []))];
    // Read before the store is: a claim that is closed by now has had its commit, or never will.
    const wereOpen = claims.map((claim) => this.#openClaims.has(claim));
    const upheld = await this.#upheldClaims.find(claims);
    const stateOfClaim = new Map<string | undefined, IdState>([[undefined, 'seen']]);
    for (const [index, claim] of claims.entries()) {
      stateOfClaim.set(claim, upheld[index] || claim === ownClaim ? 'seen' : wereOpen[index] ? 'contested' : 'new');
    }
    return new Map(
      names.map((name, index) => [name, (receipts[index] && stateOfClaim.get(receipts[index].claim)) ?? 'new']),
    );
  }

  entries(ids: readonly string[]): Entry[] {
    return this.#ids.entries(ids, {});
  }

  openClaim(): string {
    const claim = randomId();
    this.#openClaims.add(claim);
    return claim;
  }

  /** Claims the ids that are new, and marks with 1 each row that is the first with its id, or has none. */
  async claim(ids: readonly (string | null)[], claim: string): Promise<Uint8Array> {
    const isFirst = new Uint8Array(ids.length);
    for (let start = 0; start < ids.length; start += IDS_PER_TURN) {
      const some = ids.slice(start, start + IDS_PER_TURN);
      await this.inTurn(async () => {
        const states = await this.statesOf(some, claim);
        const fresh: string[] = [];
        for (const [index, id] of some.entries()) {
          if (id !== null) {
            if (states.get(id) === 'contested') throw contestedId(id);
            if (states.get(id) === 'seen') continue;
            states.set(id, 'seen');
            fresh.push(id);
          }
          isFirst[start + index] = 1;
        }
        await this.#store.commit({ put: this.#ids.entries(fresh, { claim }) });
      });
    }
    return isFirst;
  }

  /** The entries that make a claim's ids count. */
  uphold(claim: string): Entry[] {
    return this.#upheldClaims.entries([claim], true);
  }

  closeClaim(claim: string): void {
    this.#openClaims.delete(claim);
  }
}
