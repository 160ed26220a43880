// Idempotency records: the retry keys, event ids and loaded inputs that the store remembers so that a retry adds
// nothing. Each record has an expiry time.
import { randomUUID } from 'node:crypto';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import { batchesOf } from '../../store/batches.js';
import type { Entry, Store } from '../../store/store.js';
import type { ReadSet } from '../coordination/read-set.js';
import { KEYS } from '../keys.js';
import { decodeRecord, encodeRecord } from '../records.js';

/** 'progress' holds the load checkpoints that format 1 wrote. */
export type RecordKind = 'key' | 'file' | 'object' | 'checkpoint' | 'progress' | 'claim';

interface Stored<Value> {
  readonly expiresMs: number;
  readonly receipt: Value;
}

interface Expiry {
  readonly dataset: string;
  readonly kind: RecordKind;
  readonly names: readonly string[];
}

function idempotencyKey(dataset: string, kind: RecordKind, name: string): Buffer {
  return encodeKey([...KEYS.idempotencyRecords, dataset, kind, name]);
}

/** The idempotency records of one kind in one dataset. */
export class IdempotencyRecords<Value> {
  readonly #store: Store;
  readonly #dataset: string;
  readonly #kind: RecordKind;
  readonly #keepMs: number;

  constructor(store: Store, dataset: string, kind: RecordKind, keepMs: number) {
    this.#store = store;
    this.#dataset = dataset;
    this.#kind = kind;
    this.#keepMs = keepMs;
  }

  #keyOf(name: string): Buffer {
    return idempotencyKey(this.#dataset, this.#kind, name);
  }

  /** Looks up unexpired records. With `readSet`, the commit that acts on the result can check that it still holds. */
  async find(names: readonly string[], readSet?: ReadSet): Promise<(Value | undefined)[]> {
    if (names.length === 0) return [];
    const records = await (readSet ?? this.#store).getMany(names.map((name) => this.#keyOf(name)));
    const nowMs = Date.now();
    return records.map((record) => {
      const stored = record && decodeRecord<Stored<Value>>(record, 'a receipt');
      return stored && stored.expiresMs > nowMs ? stored.receipt : undefined;
    });
  }

  /** The entries that store `value` under each of `names`. Commit them together with the write that they record. */
  entries(names: readonly string[], value: Value): Entry[] {
    if (names.length === 0) return [];
    const expiresMs = Date.now() + this.#keepMs;
    const record = encodeRecord({ expiresMs, receipt: value } satisfies Stored<Value>);
    const expiry: Expiry = { dataset: this.#dataset, kind: this.#kind, names };
    return [
      ...names.map((name): Entry => [this.#keyOf(name), record]),
      [encodeKey([...KEYS.expiries, expiresMs, randomUUID()]), encodeRecord(expiry)],
    ];
  }
}

/** Deletes the expired records that one list names, and with the last of them the list. */
async function forgetListed(store: Store, [listKey, list]: Entry, nowMs: number): Promise<void> {
  const { dataset, kind, names } = decodeRecord<Expiry>(list, 'a list of receipts');
  const batches = batchesOf(names.map((name) => idempotencyKey(dataset, kind, name)));
  for (const keys of batches) {
    const found = await store.getMany(keys);
    // A name may have been written again since, or be written concurrently, so recheck it and delete conditionally.
    const expired = keys
      .map((key, index) => [key, found[index]] as const)
      .filter(([, stored]) => stored && decodeRecord<Stored<unknown>>(stored, 'a receipt').expiresMs <= nowMs);
    const remove = [...expired.map(([key]) => key), ...(keys === batches.at(-1) ? [listKey] : [])];
    if (!(await store.commit({ expect: expired, remove }))) return;
  }
}

/**
 * Deletes expired records. The cost is proportional to the number expired, not to the number stored. A list that fails
 * is left for the next call, and does not hold up those after it. The first such failure is thrown at the end.
 */
export async function forgetExpired(store: Store, signal: AbortSignal): Promise<void> {
  const nowMs = Date.now();
  const due = { start: encodeKey(KEYS.expiries), end: prefixRange([...KEYS.expiries, nowMs]).end };
  let failure: unknown;
  for await (const list of store.scan(due)) {
    if (signal.aborted) break;
    try {
      await forgetListed(store, list, nowMs);
    } catch (error) {
      failure ??= error;
    }
  }
  if (failure) throw failure;
}
