// Consumes one Kafka topic for as long as the server runs. Of the servers that share a store, one consumes under a
// leased lock while the others watch the offsets, ready to take over.
import { setTimeout as sleep } from 'node:timers/promises';
import { tryWithLock } from '../../catalog/coordination/leased-lock.js';
import type { KafkaAddress } from '../../sources/kafka/address.js';
import type { PartitionRange, Topic } from '../../sources/kafka/topic.js';
import { pluralize, TallyError } from '../../util/errors.js';
import { importOptional } from '../../util/optional.js';
import type { DatasetWriter } from '../dataset-writer.js';
import type { Events } from '../live/event-input.js';
import { Offsets, type Reject } from './offsets.js';
import { type Advance, eventsOf, OffsetsMoved, type Progress, storeMessages } from './store-messages.js';

const POLL_MS = 1000;
const RETRY_MS = { first: 100, max: 5000 };

export interface PartitionStatus {
  readonly partition: number;
  /** The next to be stored. */
  readonly offset: number;
  readonly endOffset: number;
  readonly lag: number;
  readonly rejected: number;
}

export interface SourceStatus {
  readonly name: string;
  readonly topic: string;
  readonly dataset: string;
  readonly isConsuming: boolean;
  readonly error: string | undefined;
  /** Empty until the broker has been reached. */
  readonly partitions: readonly PartitionStatus[];
  /** What this process has stored, and left out for its ids. */
  readonly added: number;
  readonly duplicates: number;
}

/** Takes the fields and the message of a log line. */
export type OnProblem = (fields: object, message: string) => void;

const leadersOf = (ranges: readonly PartitionRange[]): string =>
  ranges.map(({ partition, leader }) => `${partition}:${leader}`).join();

export class Consumer {
  readonly address: KafkaAddress;
  readonly writer: DatasetWriter;
  readonly offsets: Offsets;
  readonly #onProblem: OnProblem;
  readonly #stopping = new AbortController();
  readonly #running: Promise<void>;
  readonly #ranges = new Map<number, PartitionRange>();
  readonly #records: Progress['records'] = new Map();
  /** Why a partition is not read. It lasts until a restart, since a log that was cut back grows past the offset again. */
  readonly #halts = new Map<number, string>();
  readonly #totals = { added: 0, duplicates: 0 };
  #isConsuming = false;
  #error: string | undefined;
  #retryMs = RETRY_MS.first;

  /** It does not wait for the broker. */
  static async start(writer: DatasetWriter, address: KafkaAddress, onProblem: OnProblem): Promise<Consumer> {
    const load = () => import('../../sources/kafka/topic.js');
    const { Topic, configOf } = await importOptional(load, 'Kafka', 'kafkajs lz4-napi snappyjs');
    const config = await configOf(address);
    return new Consumer(writer, address, onProblem, (signal) => new Topic(address, config, signal));
  }

  private constructor(
    writer: DatasetWriter,
    address: KafkaAddress,
    onProblem: OnProblem,
    connect: (signal: AbortSignal) => Topic,
  ) {
    this.writer = writer;
    this.address = address;
    this.offsets = new Offsets(writer.services.catalog.store, writer.dataset.name, address.name);
    this.#onProblem = (fields, message) => onProblem({ source: address.name, ...fields }, message);
    this.#running = this.#run(connect);
  }

  get status(): SourceStatus {
    const { name, topic } = this.address;
    const partitions = [...this.#ranges.values()].map(({ partition, start, end }) => {
      const { next: offset = start, rejected = 0 } = this.#records.get(partition) ?? {};
      return { partition, offset, endOffset: end, lag: Math.max(0, end - offset), rejected };
    });
    const error = this.#error ?? ([...this.#halts.values()].join(' ') || undefined);
    const dataset = this.writer.dataset.name;
    return { name, topic, dataset, isConsuming: this.#isConsuming, error, partitions, ...this.#totals };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#running;
  }

  async #run(connect: (signal: AbortSignal) => Topic): Promise<void> {
    const { signal: stopping } = this.#stopping;
    while (!stopping.aborted) {
      const connection = new AbortController();
      const disconnect = (): void => connection.abort();
      stopping.addEventListener('abort', disconnect);
      try {
        await this.#consumeOrWatch(connect(connection.signal), connection);
      } catch (error) {
        if (!stopping.aborted && !(error instanceof OffsetsMoved)) this.#fail(error as Error);
      }
      disconnect();
      stopping.removeEventListener('abort', disconnect);
      await sleep(this.#retryMs, undefined, { signal: stopping }).catch(() => {});
      this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MS.max);
    }
  }

  #fail(error: Error): void {
    const message = error instanceof TallyError ? error.message : "An internal error occurred. See the server's log.";
    if (message !== this.#error)
      this.#onProblem(error instanceof TallyError ? { error: message } : { err: error }, 'source failed');
    this.#error = message;
  }

  /** Ends when the connection should be made anew. */
  async #consumeOrWatch(topic: Topic, connection: AbortController): Promise<void> {
    const { catalog } = this.writer.services;
    const lock = `kafka ${this.writer.dataset.name} ${this.address.name}`;
    // A server that cannot reach the broker must not hold the lock.
    for (await this.#look(topic); ; await this.#look(topic)) {
      if (await tryWithLock(catalog, lock, () => this.#consume(topic, connection))) return;
      catalog.checkUpToDate();
      this.#error = undefined;
      await sleep(POLL_MS, undefined, { signal: connection.signal });
    }
  }

  /** Learns what the store has, and then what the broker has, so that no stored offset can be ahead of a sound log. */
  async #look(topic: Topic): Promise<{ ranges: PartitionRange[]; progress: Progress }> {
    const partitions = (await topic.describe()).partitions.map(({ partition }) => partition);
    const stored = await this.offsets.read(partitions);
    const { clusterId, partitions: described } = await topic.describe();
    for (const [at, partition] of partitions.entries()) this.#records.set(partition, stored[at]);
    const ranges = described.filter(({ partition }) => partitions.includes(partition));
    for (const range of ranges) this.#ranges.set(range.partition, range);
    const other = stored.find((record) => record && record.clusterId !== clusterId);
    if (other) {
      throw new TallyError(
        'CONFLICT',
        `The stored offsets of ${this.address.name} are those of the cluster ${other.clusterId}, and this is ${clusterId}. Check the address. To read this topic from its start, add ?name= with a new name.`,
      );
    }
    return { ranges, progress: { offsets: this.offsets, clusterId, records: this.#records } };
  }

  async #consume(topic: Topic, connection: AbortController): Promise<void> {
    const { signal } = connection;
    const { ranges, progress } = await this.#look(topic);
    // Where a partition began is stored at once, or messages that come and expire during a stop would not be missed.
    const unread = ranges.filter(({ partition }) => !this.#records.get(partition));
    if (unread.length > 0)
      await this.#skip(
        progress,
        unread.map(({ partition, start }) => ({ partition, messages: [], next: start })),
      );
    for (const range of ranges) await this.#checkOffset(range, progress);
    const readable = ranges.filter(({ partition }) => !this.#halts.has(partition));
    const leaders = [...new Set(readable.map(({ leader }) => leader))];
    const loops = [
      this.#untilLeadersChange(topic, ranges, signal),
      ...leaders.map((leader) =>
        this.#read(
          topic,
          readable.filter((range) => range.leader === leader),
          progress,
          signal,
        ),
      ),
    ];
    this.#isConsuming = true;
    if (leaders.length === 0) this.#error = undefined;
    try {
      await Promise.race(loops);
    } finally {
      connection.abort();
      await Promise.allSettled(loops);
      this.#isConsuming = false;
    }
  }

  /** Halts a partition whose stored offset the broker does not have, unless the address says to go on. */
  async #checkOffset({ partition, start, end }: PartitionRange, progress: Progress): Promise<void> {
    const next = this.#records.get(partition)?.next ?? start;
    if (this.#halts.has(partition) || (next >= start && next <= end)) return;
    const missed = `Kafka deleted the offsets ${next} to ${start - 1} of partition ${partition} before they were read, so up to ${pluralize(start - next, 'message')} went uncounted.`;
    if (next < start && this.address.skipsMissing)
      return this.#skip(progress, [{ partition, messages: [], next: start, gap: { offset: next, reason: missed } }]);
    const error =
      next < start
        ? `${missed} Load those events from elsewhere, and restart with ?skipMissing=true.`
        : `Partition ${partition} ends at offset ${end}, but was read up to ${next}. The topic was made anew, or has lost messages. To read it from its start, restart with ?name= and a new name.`;
    this.#halts.set(partition, error);
    this.#onProblem({ error }, 'source failed');
  }

  /** Also keeps the lag current while commits are slow. */
  async #untilLeadersChange(topic: Topic, ranges: readonly PartitionRange[], signal: AbortSignal): Promise<void> {
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const { partitions } = await topic.describe();
      for (const range of partitions) if (this.#ranges.has(range.partition)) this.#ranges.set(range.partition, range);
      if (leadersOf(partitions) !== leadersOf(ranges)) return;
    }
  }

  /** Reads one broker's partitions. It runs only one fetch ahead of the store, so a slow store slows the reading. */
  async #read(topic: Topic, ranges: readonly PartitionRange[], progress: Progress, signal: AbortSignal): Promise<void> {
    const from = new Map(
      ranges.map(({ partition, start }) => [partition, this.#records.get(partition)?.next ?? start]),
    );
    const fetchNext = async (): Promise<[Advance[], Events] | undefined> => {
      const fetched = await topic.fetch(ranges[0].leader, from);
      for (const { partition, end } of fetched)
        this.#ranges.set(partition, { ...(this.#ranges.get(partition) as PartitionRange), end });
      const advances = fetched.filter(({ partition, next }) => next !== from.get(partition));
      for (const { partition, next } of advances) from.set(partition, next);
      return advances.length > 0 ? [advances, await eventsOf(this.writer, advances)] : undefined;
    };
    for (let ready = await fetchNext(); !signal.aborted; ) {
      const [stored, fetched] = await Promise.allSettled([ready && this.#store(progress, ...ready), fetchNext()]);
      if (stored.status === 'rejected') throw stored.reason;
      if (fetched.status === 'rejected') throw fetched.reason;
      [ready, this.#error, this.#retryMs] = [fetched.value, undefined, RETRY_MS.first];
    }
  }

  async #skip(progress: Progress, advances: readonly Advance[]): Promise<void> {
    await this.#store(progress, advances, await eventsOf(this.writer, advances));
  }

  async #store(progress: Progress, advances: readonly Advance[], events: Events): Promise<void> {
    const { accepted, duplicates, rejects } = await storeMessages(this.writer, progress, advances, events);
    this.#totals.added += accepted;
    this.#totals.duplicates += duplicates;
    if (rejects.length === 0) return;
    // A reason may quote an event's values, which the log must not have.
    const [{ partition, offset }]: Reject[] = rejects;
    this.#onProblem({ partition, offset, messages: rejects.length }, 'messages rejected');
  }
}
