// Deduplicates events by id.
// A mutation stores its event ids in the commit that stores its events. A load has too many for one commit, so it
// writes them ahead under a claim, and they count only once the commit that publishes the load confirms that claim.
// A claim is an activity, so it lapses with the load or with its process.
import pLimit from 'p-limit';
import type { Activity, Catalog } from '../../catalog/catalog.js';
import { ReadSet } from '../../catalog/coordination/read-set.js';
import { IdempotencyRecords } from '../../catalog/dedup/idempotency-records.js';
import type { Entry } from '../../store/store.js';
import { quote, TallyError } from '../../util/errors.js';
import { withoutTenant } from '../live/event-input.js';

const IDS_PER_TURN = 4096;

/** 'contested' means that a load which may yet fail has claimed it. */
export type IdState = 'new' | 'seen' | 'contested';

export function contestedId(id: string): TallyError {
  return new TallyError(
    'UNAVAILABLE',
    `The event id ${quote(withoutTenant(id))} is in a load that is still running. Try again when it has ended.`,
  );
}

export class EventIds {
  /** Whoever looks ids up in order to store them does both in one turn. */
  readonly mutex = pLimit(1);
  readonly #catalog: Catalog;
  readonly #ids: IdempotencyRecords<{ readonly claim?: string }>;
  readonly #confirmedClaims: IdempotencyRecords<true>;

  constructor(catalog: Catalog, dataset: string, windowMs: number) {
    const { store } = catalog;
    this.#catalog = catalog;
    this.#ids = new IdempotencyRecords(store, dataset, 'id', windowMs);
    this.#confirmedClaims = new IdempotencyRecords(store, dataset, 'claim', windowMs);
  }

  async statesOf(ids: readonly (string | null)[], readSet: ReadSet, ownClaim?: string): Promise<Map<string, IdState>> {
    const names = [...new Set(ids)].filter((id) => id !== null);
    const records = await this.#ids.find(names, readSet);
    const claims = [...new Set(records.flatMap((record) => record?.claim ?? []))];
    if (claims.some((claim) => claim !== ownClaim)) await this.#catalog.refreshIfStale();
    // Read before the store is: a claim that is closed by now has had its commit, or the read set will catch it.
    const wereOpen = claims.map((claim) => this.#catalog.isActive(claim));
    const confirmed = await this.#confirmedClaims.find(claims, readSet);
    const stateOfClaim = new Map<string | undefined, IdState>([[undefined, 'seen']]);
    for (const [index, claim] of claims.entries()) {
      stateOfClaim.set(claim, confirmed[index] || claim === ownClaim ? 'seen' : wereOpen[index] ? 'contested' : 'new');
    }
    return new Map(
      names.map((name, index) => [name, (records[index] && stateOfClaim.get(records[index].claim)) ?? 'new']),
    );
  }

  entries(ids: readonly string[]): Entry[] {
    return this.#ids.entries(ids, {});
  }

  /** Claims the ids that are new, and marks with 1 each row that is the first with its id, or has none. */
  async claim(ids: readonly (string | null)[], claim: Activity): Promise<Uint8Array> {
    const isFirst = new Uint8Array(ids.length);
    for (let start = 0; start < ids.length; ) {
      const some = ids.slice(start, start + IDS_PER_TURN);
      const marks = await this.mutex(() => this.#claimSome(some, claim));
      if (!marks) continue;
      isFirst.set(marks, start);
      start += IDS_PER_TURN;
    }
    return isFirst;
  }

  /** The entries that make a claim's ids count. */
  confirm({ id }: Activity): Entry[] {
    return this.#confirmedClaims.entries([id], true);
  }

  /** Undefined if another process took one of the ids meanwhile. */
  async #claimSome(ids: readonly (string | null)[], claim: Activity): Promise<number[] | undefined> {
    const readSet = new ReadSet(this.#catalog.store);
    const states = await this.statesOf(ids, readSet, claim.id);
    const fresh: string[] = [];
    const marks = ids.map((id) => {
      if (id === null) return 1;
      if (states.get(id) === 'contested') throw contestedId(id);
      if (states.get(id) === 'seen') return 0;
      states.set(id, 'seen');
      fresh.push(id);
      return 1;
    });
    const change = { expect: readSet.expectations, put: this.#ids.entries(fresh, { claim: claim.id }) };
    return fresh.length === 0 || (await this.#catalog.write(change, claim.signal)) ? marks : undefined;
  }
}
