// What the store remembers so that a retry adds nothing. Each receipt has a time after which it is forgotten.
import { randomUUID } from 'node:crypto';
import { encodeKey, prefixRange } from '../../model/values/key-codec.js';
import type { Entry, Store } from '../../store/store.js';
import type { ReadSet } from '../coordination/read-set.js';
import { KEYS } from '../keys.js';
import { decodeRecord, encodeRecord } from '../records.js';

/** 'progress' is the checkpoint of format 1. */
export type RecordKind = 'key' | 'file' | 'checkpoint' | 'progress' | 'id' | 'claim';

interface Stored<Receipt> {
  readonly expiresMs: number;
  readonly receipt: Receipt;
}

interface Expiry {
  readonly dataset: string;
  readonly kind: RecordKind;
  readonly names: readonly string[];
}

function idempotencyKey(dataset: string, kind: RecordKind, name: string): Buffer {
  return encodeKey([...KEYS.receipts, dataset, kind, name]);
}

/** One kind of receipt, of one dataset. */
export class IdempotencyRecords<Receipt> {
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

  /** With `readSet`, the commit that acts on the answer can check that it still holds. */
  async find(names: readonly string[], readSet?: ReadSet): Promise<(Receipt | undefined)[]> {
    if (names.length === 0) return [];
    const records = await (readSet ?? this.#store).getMany(names.map((name) => this.#keyOf(name)));
    const nowMs = Date.now();
    return records.map((record) => {
      const stored = record && decodeRecord<Stored<Receipt>>(record, 'a receipt');
      return stored && stored.expiresMs > nowMs ? stored.receipt : undefined;
    });
  }

  /** The entries that give each of `names` this receipt. They belong in the commit that they vouch for. */
  entries(names: readonly string[], receipt: Receipt): Entry[] {
    if (names.length === 0) return [];
    const expiresMs = Date.now() + this.#keepMs;
    const record = encodeRecord({ expiresMs, receipt } satisfies Stored<Receipt>);
    const expiry: Expiry = { dataset: this.#dataset, kind: this.#kind, names };
    return [
      ...names.map((name): Entry => [this.#keyOf(name), record]),
      [encodeKey([...KEYS.expiries, expiresMs, randomUUID()]), encodeRecord(expiry)],
    ];
  }
}

/** Deletes the receipts that have expired. Its cost follows their number, not the number that are kept. */
export async function forgetExpired(store: Store, signal: AbortSignal): Promise<void> {
  const nowMs = Date.now();
  const due = { start: encodeKey(KEYS.expiries), end: prefixRange([...KEYS.expiries, nowMs]).end };
  for await (const [expiryKey, record] of store.scan(due)) {
    if (signal.aborted) return;
    const { dataset, kind, names } = decodeRecord<Expiry>(record, 'a list of receipts');
    const keys = names.map((name) => idempotencyKey(dataset, kind, name));
    const found = await store.getMany(keys);
    // A name may have been given a new receipt since, or be given one right now.
    const expired = keys
      .map((key, index) => [key, found[index]] as const)
      .filter(([, stored]) => stored && decodeRecord<Stored<unknown>>(stored, 'a receipt').expiresMs <= nowMs);
    await store.commit({ expect: expired, remove: [...expired.map(([key]) => key), expiryKey] });
  }
}
