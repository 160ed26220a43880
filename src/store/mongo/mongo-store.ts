import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AnyBulkWriteOperation,
  type ClientSession,
  type Collection,
  type MongoClient,
  MongoError,
  MongoErrorLabel,
  MongoNetworkError,
  MongoServerError,
  MongoServerSelectionError,
} from 'mongodb';
import type { KeyRange } from '../../model/values/key-codec.js';
import type { TallyError } from '../../util/errors.js';
import { randomId } from '../../util/random.js';
import type { Commit, Entry, Store } from '../store.js';
import { type Cluster, connect, type MongoLocation } from './cluster.js';
import { type Item, idOf, idRange, isPart, itemsOf, joinParts, partIdsOf, verdict } from './items.js';
import { endSessions, endStalledTransactions, STALL_MS } from './stalled-transactions.js';

/** Longer than an election takes. */
const PATIENCE_MS = 45_000;
const BACK_OFF_MS_MAX = 250;
/** Keeps a command below MongoDB's 16 MB, even if every key is a long event id. */
const IDS_AT_ONCE = 500;
const DUPLICATE_KEY = 11000;
/** The driver's own list of errors after which a read may be tried again, and those of a range that has moved. */
const PASSING_CODES = new Set([6, 7, 89, 91, 133, 134, 175, 189, 262, 9001, 10107, 11600, 11602, 13388, 13435, 13436]);

function mayPass(error: unknown): boolean {
  if (error instanceof MongoNetworkError || error instanceof MongoServerSelectionError) return true;
  if (!(error instanceof MongoError)) return false;
  const { TransientTransactionError, RetryableWriteError } = MongoErrorLabel;
  const isLabelled = error.hasErrorLabel(TransientTransactionError) || error.hasErrorLabel(RetryableWriteError);
  return isLabelled || PASSING_CODES.has(error.code as number);
}

const isDuplicate = (error: unknown): boolean => error instanceof MongoServerError && error.code === DUPLICATE_KEY;

function replacing(item: Item): AnyBulkWriteOperation<Item> {
  return { replaceOne: { filter: { _id: item._id }, replacement: item, upsert: true } };
}

/** Thrown inside an attempt that is known to have changed nothing. */
class NotLanded extends Error {}

/** Waits before another attempt. False if there is to be none. */
async function backOff(error: unknown, attempts: number, sinceMs: number): Promise<boolean> {
  if (!(error instanceof NotLanded || mayPass(error)) || performance.now() - sinceMs > PATIENCE_MS) return false;
  await sleep(Math.random() * Math.min(BACK_OFF_MS_MAX, 2 ** (attempts + 2)));
  return true;
}

export class MongoStore implements Store {
  readonly isShared = true;
  readonly #client: MongoClient;
  readonly #items: Collection<Item>;
  readonly #explain: (error: unknown, action: string) => TallyError;
  /** The latest time of the cluster that any answer has shown. */
  #seen: Pick<ClientSession, 'clusterTime' | 'operationTime'> = {};

  static async open(place: MongoLocation): Promise<MongoStore> {
    return new MongoStore(await connect(place));
  }

  private constructor({ client, items, explain }: Cluster) {
    this.#client = client;
    this.#items = items;
    this.#explain = explain;
  }

  getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]> {
    if (keys.length === 0) return Promise.resolve([]);
    return this.#persist('read the store', async (session) => {
      const ids = keys.map(idOf);
      const found = await this.#find(ids, session);
      const values: (Buffer | undefined)[] = [];
      for (const id of ids) values.push(await this.#valueOf(found.get(id), session));
      return values;
    });
  }

  async *scan(range: KeyRange, { isSnapshot = false } = {}): AsyncIterable<Entry> {
    const session = this.#startSession();
    const readConcern = isSnapshot ? 'snapshot' : 'majority';
    let _id: object = idRange(range);
    try {
      for (let attempt = 0, sinceMs = performance.now(); ; attempt++) {
        try {
          for await (const item of this.#items.find({ _id }, { session, readConcern, sort: { _id: 1 } })) {
            this.#remember(session);
            const value = isPart(item) ? undefined : await this.#valueOf(item, session);
            if (value) yield [Buffer.from(item._id, 'hex'), value];
            [_id, sinceMs] = [{ ...idRange(range), $gt: item._id }, performance.now()];
          }
          return;
        } catch (error) {
          // A plain scan goes on where it broke off. A snapshot cannot.
          if (isSnapshot || !(await backOff(error, attempt, sinceMs))) throw this.#explain(error, 'read the store');
        }
      }
    } finally {
      await this.#endSession(session);
    }
  }

  async putMany(entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const writes = entries.flatMap(itemsOf).map(replacing);
    await this.#persist('write to the store', (session) => this.#items.bulkWrite(writes, { session, ordered: false }));
  }

  async deleteRange(range: KeyRange): Promise<void> {
    await this.#persist('write to the store', (session) =>
      this.#items.deleteMany({ _id: idRange(range) }, { session }),
    );
  }

  commit(change: Commit): Promise<boolean> {
    return this.#persist('write to the store', async (session) => {
      const id = randomId();
      session.startTransaction({ readConcern: { level: 'snapshot' } });
      try {
        if (!(await this.#stage(change, id, session))) return false;
      } catch (error) {
        // Another transaction has inserted a key since ours began. The next attempt will see it.
        throw isDuplicate(error) ? new NotLanded() : error;
      }
      try {
        await session.commitTransaction();
      } catch (cause) {
        await endSessions(this.#client, [session.id]);
        if (!(await this.#settle(id))) throw new NotLanded('the commit did not land', { cause });
      }
      return true;
    });
  }

  /** MongoDB reuses freed space by itself. */
  async reclaim(): Promise<void> {}

  close(): Promise<void> {
    return this.#client.close();
  }

  /** False if an expectation fails. */
  async #stage({ expect = [], put = [], remove = [] }: Commit, id: string, session: ClientSession): Promise<boolean> {
    const found = await this.#find([...expect.map(([key]) => key), ...remove].map(idOf), session);
    const absent = new Set<string>();
    for (const [key, expected] of expect) {
      const value = await this.#valueOf(found.get(idOf(key)), session);
      if (expected ? !value?.equals(expected) : value) return false;
      if (!expected) absent.add(idOf(key));
    }
    const items = new Map(put.flatMap(itemsOf).map((item) => [item._id, item]));
    const doomed = remove
      .flatMap((key) => found.get(idOf(key)) ?? [])
      .flatMap((item) => [item._id, ...partIdsOf(item)]);
    // Transactions conflict only where both write, so what is merely expected must be written too, and so must
    // a value that stays the same.
    for (const [key] of expect) {
      const _id = idOf(key);
      if (items.has(_id)) continue;
      items.set(_id, found.get(_id) ?? { _id });
      if (absent.has(_id)) doomed.push(_id);
    }
    const kept = new Set(put.map(([key]) => idOf(key)));
    const writes = [...items.values()].map((item) =>
      absent.has(item._id) ? { insertOne: { document: item } } : replacing({ ...item, commit: id }),
    );
    await this.#items.bulkWrite([...writes, { insertOne: { document: verdict(id, true) } }], {
      session,
      ordered: false,
    });
    const removed = doomed.filter((_id) => !kept.has(_id));
    if (removed.length > 0) await this.#items.deleteMany({ _id: { $in: removed } }, { session });
    return true;
  }

  /**
   * Whether a commit that threw has landed. The transaction inserts its own verdict, so inserting the opposite one
   * either fails or makes sure that the transaction never lands. Then the verdict is read.
   */
  #settle(id: string): Promise<boolean> {
    return this.#persist('learn whether a write has landed', async (session) => {
      const refusal = verdict(id, false);
      await this.#items.insertOne(refusal, { session }).catch((error) => isDuplicate(error) || Promise.reject(error));
      const settled = await this.#items.findOne({ _id: refusal._id }, { session });
      if (!settled) throw new NotLanded('the verdict has not reached a majority yet');
      return settled.hasLanded === true;
    });
  }

  async #find(ids: readonly string[], session: ClientSession): Promise<Map<string, Item>> {
    const found = new Map<string, Item>();
    for (let start = 0; start < ids.length; start += IDS_AT_ONCE) {
      const some = ids.slice(start, start + IDS_AT_ONCE);
      // Without a size, the first batch would stop at 101 documents and cost a second round trip.
      const cursor = this.#items.find({ _id: { $in: some } }, { session, batchSize: some.length + 1 });
      for (const item of await cursor.toArray()) found.set(item._id, item);
    }
    return found;
  }

  async #valueOf(item: Item | undefined, session: ClientSession): Promise<Buffer | undefined> {
    return item?.parts ? joinParts(item, await this.#find(partIdsOf(item), session)) : item?.value;
  }

  /** Does `attempt`, and again after failures that may pass. It must be safe to repeat. */
  async #persist<Result>(action: string, attempt: (session: ClientSession) => Promise<Result>): Promise<Result> {
    const startMs = performance.now();
    for (let attempts = 0, stalls = 1; ; attempts++) {
      const session = this.#startSession();
      let failure: unknown;
      try {
        return await attempt(session);
      } catch (error) {
        failure = error;
      } finally {
        await this.#endSession(session);
      }
      if (!(await backOff(failure, attempts, startMs))) throw this.#explain(failure, action);
      if (performance.now() - startMs < stalls * STALL_MS) continue;
      stalls++;
      await endStalledTransactions(this.#client);
    }
  }

  /**
   * Each operation follows all that this process has seen. A read on one shard then waits for a transaction that has
   * shown on another, and time does not go back after a failover.
   */
  #startSession(): ClientSession {
    const session = this.#client.startSession({ causalConsistency: true });
    const { clusterTime, operationTime } = this.#seen;
    if (clusterTime) session.advanceClusterTime(clusterTime);
    if (operationTime) session.advanceOperationTime(operationTime);
    return session;
  }

  #remember({ clusterTime, operationTime }: ClientSession): void {
    if (operationTime && !this.#seen.operationTime?.greaterThanOrEqual(operationTime))
      this.#seen = { clusterTime, operationTime };
  }

  /** This also aborts a transaction that is still open. */
  #endSession(session: ClientSession): Promise<void> {
    this.#remember(session);
    return session.endSession();
  }
}
