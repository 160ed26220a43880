// The `Store` that several processes can share, backed by MongoDB. Each commit is one transaction.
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
import { type Item, idOf, idRange, isPart, itemsOf, joinParts, outcomeItem, partIdsOf } from './items.js';
import { endSessions, endStalledTransactions, STALL_MS } from './stalled-transactions.js';

/** How long to keep retrying. Longer than a replica set election takes. */
const RETRY_TIMEOUT_MS = 45_000;
const BACK_OFF_MS_MAX = 250;
/** Keeps a command below MongoDB's 16 MB, even if every key is a long event id. */
const IDS_AT_ONCE = 500;
const DUPLICATE_KEY = 11000;
/** The driver's retryable read errors, plus the errors for a range that has moved to another shard. */
const TRANSIENT_CODES = new Set([
  6, 7, 89, 91, 133, 134, 175, 189, 262, 9001, 10107, 11600, 11602, 13388, 13435, 13436,
]);

function isTransient(error: unknown): boolean {
  if (error instanceof MongoNetworkError || error instanceof MongoServerSelectionError) return true;
  if (!(error instanceof MongoError)) return false;
  const { TransientTransactionError, RetryableWriteError } = MongoErrorLabel;
  const isLabelled = error.hasErrorLabel(TransientTransactionError) || error.hasErrorLabel(RetryableWriteError);
  return isLabelled || TRANSIENT_CODES.has(error.code as number);
}

const isDuplicate = (error: unknown): boolean => error instanceof MongoServerError && error.code === DUPLICATE_KEY;

function upsert(item: Item): AnyBulkWriteOperation<Item> {
  return { replaceOne: { filter: { _id: item._id }, replacement: item, upsert: true } };
}

/** Thrown by an attempt that is safe to retry, because it is known to have changed nothing. */
class NotCommitted extends Error {}

/** Waits before the next attempt. Returns false if the error is permanent or the retry timeout has passed. */
async function backOff(error: unknown, attempts: number, sinceMs: number): Promise<boolean> {
  if (!(error instanceof NotCommitted || isTransient(error)) || performance.now() - sinceMs > RETRY_TIMEOUT_MS)
    return false;
  await sleep(Math.random() * Math.min(BACK_OFF_MS_MAX, 2 ** (attempts + 2)));
  return true;
}

export class MongoStore implements Store {
  readonly isShared = true;
  readonly #client: MongoClient;
  readonly #items: Collection<Item>;
  readonly #explain: (error: unknown, action: string) => TallyError;
  /** The latest cluster time seen in any response. */
  #seen: Pick<ClientSession, 'clusterTime' | 'operationTime'> = {};

  static async open(location: MongoLocation): Promise<MongoStore> {
    return new MongoStore(await connect(location));
  }

  private constructor({ client, items, explain }: Cluster) {
    this.#client = client;
    this.#items = items;
    this.#explain = explain;
  }

  getMany(keys: readonly Buffer[]): Promise<(Buffer | undefined)[]> {
    if (keys.length === 0) return Promise.resolve([]);
    return this.#withRetries('read the store', async (session) => {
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
            this.#recordClusterTime(session);
            const value = isPart(item) ? undefined : await this.#valueOf(item, session);
            if (value) yield [Buffer.from(item._id, 'hex'), value];
            [_id, sinceMs] = [{ ...idRange(range), $gt: item._id }, performance.now()];
          }
          return;
        } catch (error) {
          // A plain scan resumes after the last key it read. A snapshot scan cannot be resumed.
          if (isSnapshot || !(await backOff(error, attempt, sinceMs))) throw this.#explain(error, 'read the store');
        }
      }
    } finally {
      await this.#endSession(session);
    }
  }

  async putMany(entries: readonly Entry[]): Promise<void> {
    if (entries.length === 0) return;
    const items = entries.flatMap(itemsOf);
    await this.#withRetries('write to the store', async (session) => {
      try {
        // The keys are nearly always new, and MongoDB inserts documents in batches but upserts them one by one.
        await this.#items.insertMany(items, { session, ordered: false });
      } catch (error) {
        if (!isDuplicate(error)) throw error;
        await this.#items.bulkWrite(items.map(upsert), { session, ordered: false });
      }
    });
  }

  async deleteRange(range: KeyRange): Promise<void> {
    await this.#withRetries('write to the store', (session) =>
      this.#items.deleteMany({ _id: idRange(range) }, { session }),
    );
  }

  commit(change: Commit): Promise<boolean> {
    return this.#withRetries('write to the store', async (session) => {
      const id = randomId();
      session.startTransaction({ readConcern: { level: 'snapshot' } });
      try {
        if (!(await this.#writeInTransaction(change, id, session))) return false;
      } catch (error) {
        // Another transaction has inserted a key since ours began. The next attempt will see it.
        throw isDuplicate(error) ? new NotCommitted() : error;
      }
      try {
        await session.commitTransaction();
      } catch (cause) {
        await endSessions(this.#client, [session.id]);
        if (!(await this.#resolveOutcome(id))) throw new NotCommitted('the commit did not land', { cause });
      }
      return true;
    });
  }

  /** MongoDB reuses freed space by itself. */
  async reclaim(): Promise<void> {}

  close(): Promise<void> {
    return this.#client.close();
  }

  /**
   * Checks the expectations and makes the writes, inside the open transaction. Returns false if an expectation fails.
   */
  async #writeInTransaction(
    { expect = [], put = [], remove = [] }: Commit,
    id: string,
    session: ClientSession,
  ): Promise<boolean> {
    const found = await this.#find([...expect.map(([key]) => key), ...remove].map(idOf), session);
    const absent = new Set<string>();
    for (const [key, expected] of expect) {
      const value = await this.#valueOf(found.get(idOf(key)), session);
      if (expected ? !value?.equals(expected) : value) return false;
      if (!expected) absent.add(idOf(key));
    }
    const items = new Map(put.flatMap(itemsOf).map((item) => [item._id, item]));
    const toDelete = remove
      .flatMap((key) => found.get(idOf(key)) ?? [])
      .flatMap((item) => [item._id, ...partIdsOf(item)]);
    // MongoDB transactions conflict only on documents that both modify. So every expected key is written too, and each
    // write carries the commit id so that it modifies the document even if the value is the same.
    for (const [key] of expect) {
      const _id = idOf(key);
      if (items.has(_id)) continue;
      items.set(_id, found.get(_id) ?? { _id });
      if (absent.has(_id)) toDelete.push(_id);
    }
    const kept = new Set(put.map(([key]) => idOf(key)));
    const writes = [...items.values()].map((item) =>
      absent.has(item._id) ? { insertOne: { document: item } } : upsert({ ...item, commit: id }),
    );
    await this.#items.bulkWrite([...writes, { insertOne: { document: outcomeItem(id, true) } }], {
      session,
      ordered: false,
    });
    const removed = toDelete.filter((_id) => !kept.has(_id));
    if (removed.length > 0) await this.#items.deleteMany({ _id: { $in: removed } }, { session });
    return true;
  }

  /**
   * Determines whether a commit that threw was applied. The transaction inserts an outcome document, so inserting a
   * negative outcome under the same id either fails as a duplicate or stops the transaction from ever committing. The
   * stored outcome is then final.
   */
  #resolveOutcome(id: string): Promise<boolean> {
    return this.#withRetries('learn whether a write has landed', async (session) => {
      const aborted = outcomeItem(id, false);
      await this.#items.insertOne(aborted, { session }).catch((error) => isDuplicate(error) || Promise.reject(error));
      const outcome = await this.#items.findOne({ _id: aborted._id }, { session });
      if (!outcome) throw new NotCommitted('the verdict has not reached a majority yet');
      return outcome.hasLanded === true;
    });
  }

  async #find(ids: readonly string[], session: ClientSession): Promise<Map<string, Item>> {
    const found = new Map<string, Item>();
    for (let start = 0; start < ids.length; start += IDS_AT_ONCE) {
      const batch = ids.slice(start, start + IDS_AT_ONCE);
      // Without `batchSize`, the first batch would stop at 101 documents and cost a second round trip.
      const cursor = this.#items.find({ _id: { $in: batch } }, { session, batchSize: batch.length + 1 });
      for (const item of await cursor.toArray()) found.set(item._id, item);
    }
    return found;
  }

  async #valueOf(item: Item | undefined, session: ClientSession): Promise<Buffer | undefined> {
    return item?.parts ? joinParts(item, await this.#find(partIdsOf(item), session)) : item?.value;
  }

  /** Runs `attempt`, retrying after transient failures. It must be safe to repeat. */
  async #withRetries<Result>(action: string, attempt: (session: ClientSession) => Promise<Result>): Promise<Result> {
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
   * Starts a session that is causally after everything this process has seen. A read on one shard then waits for a
   * transaction that is already visible on another, and reads do not go back in time after a failover.
   */
  #startSession(): ClientSession {
    const session = this.#client.startSession({ causalConsistency: true });
    const { clusterTime, operationTime } = this.#seen;
    if (clusterTime) session.advanceClusterTime(clusterTime);
    if (operationTime) session.advanceOperationTime(operationTime);
    return session;
  }

  #recordClusterTime({ clusterTime, operationTime }: ClientSession): void {
    if (operationTime && !this.#seen.operationTime?.greaterThanOrEqual(operationTime))
      this.#seen = { clusterTime, operationTime };
  }

  /** This also aborts a transaction that is still open. */
  #endSession(session: ClientSession): Promise<void> {
    this.#recordClusterTime(session);
    return session.endSession();
  }
}
