// What the store keeps of a Kafka source: each partition's next offset, and its latest rejected messages.
import type { ReadSet } from '../../catalog/coordination/read-set.js';
import { KEYS } from '../../catalog/keys.js';
import { decodeRecord, encodeRecord } from '../../catalog/records.js';
import { encodeKey } from '../../model/values/key-codec.js';
import type { Entry, Store } from '../../store/store.js';

/** For each partition. A newer one takes the key of the oldest. */
export const REJECTS_KEPT = 10_000;

export interface PartitionRecord {
  /** Offsets mean nothing in another cluster. */
  readonly clusterId: string | null;
  readonly next: number;
  /** How many messages have been rejected so far. */
  readonly rejected: number;
}

export interface Reject {
  readonly partition: number;
  readonly offset: number;
  readonly atMs: number;
  readonly reason: string;
  readonly text: string | null;
}

export class Offsets {
  readonly #store: Store;
  readonly #source: readonly string[];

  constructor(store: Store, dataset: string, name: string) {
    this.#store = store;
    this.#source = [dataset, name];
  }

  /** Undefined for a partition that has not been read yet. */
  async read(partitions: readonly number[], readSet?: ReadSet): Promise<(PartitionRecord | undefined)[]> {
    const records = await (readSet ?? this.#store).getMany(partitions.map((partition) => this.#key(partition)));
    return records.map((record) => record && decodeRecord(record, `an offset of ${this.#source[1]}`));
  }

  /** `record.rejected` includes `rejects`. */
  entries(partition: number, record: PartitionRecord, rejects: readonly Reject[]): Entry[] {
    const kept = rejects.slice(-REJECTS_KEPT);
    const first = record.rejected - kept.length;
    return [
      [this.#key(partition), encodeRecord(record)],
      ...kept.map((reject, at): Entry => [this.#rejectKey(partition, first + at), encodeRecord(reject)]),
    ];
  }

  /** Newest first. */
  async latestRejects(partition: number, count: number): Promise<Reject[]> {
    const [{ rejected = 0 } = {}] = await this.read([partition]);
    const length = Math.min(count, rejected, REJECTS_KEPT);
    const keys = Array.from({ length }, (_, back) => this.#rejectKey(partition, rejected - 1 - back));
    const records = await this.#store.getMany(keys);
    return records.flatMap((record) => (record ? decodeRecord<Reject>(record, 'a rejected message') : []));
  }

  #key(partition: number): Buffer {
    return encodeKey([...KEYS.offsets, ...this.#source, partition]);
  }

  #rejectKey(partition: number, number: number): Buffer {
    return encodeKey([...KEYS.rejects, ...this.#source, partition, number % REJECTS_KEPT]);
  }
}
