// The Kafka topics that a server reads.
import type { DatasetWriter } from '../ingest/dataset-writer.js';
import type { Consumer, OnProblem, SourceStatus } from '../ingest/kafka/consumer.js';
import { REJECTS_KEPT, type Reject } from '../ingest/kafka/offsets.js';
import type { KafkaAddress } from '../sources/kafka/address.js';
import { badInput, formatCount } from '../util/errors.js';

export class Consumers {
  readonly #all: Consumer[] = [];

  get statuses(): SourceStatus[] {
    return this.#all.map(({ status }) => status);
  }

  async start(writer: DatasetWriter, address: KafkaAddress, onProblem: OnProblem): Promise<void> {
    if (this.#find({ dataset: writer.dataset.name, name: address.name })) {
      throw badInput(
        `--kafka: ${address.name} is given twice for ${writer.dataset.name}. If they are topics of two clusters, give one another name with ?name=.`,
      );
    }
    const { Consumer } = await import('../ingest/kafka/consumer.js');
    this.#all.push(await Consumer.start(writer, address, onProblem));
  }

  /** Newest first. */
  async rejects(source: SourceStatus, first: number, only?: number): Promise<Reject[]> {
    if (first < 0 || first > REJECTS_KEPT)
      throw badInput(`first is ${first}. Give a number from 0 to ${formatCount(REJECTS_KEPT)}.`);
    const { offsets } = this.#find(source) as Consumer;
    let latest: Reject[] = [];
    for (const { partition, rejected } of source.partitions) {
      if (rejected === 0 || partition !== (only ?? partition)) continue;
      latest = [...latest, ...(await offsets.latestRejects(partition, first))]
        .sort((a, b) => b.atMs - a.atMs)
        .slice(0, first);
    }
    return latest;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#all.map((consumer) => consumer.stop()));
  }

  #find({ dataset, name }: Pick<SourceStatus, 'dataset' | 'name'>): Consumer | undefined {
    return this.#all.find(({ writer, address }) => writer.dataset.name === dataset && address.name === name);
  }
}
