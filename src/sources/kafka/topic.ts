// A connection to one Kafka topic. It joins no consumer group, since the offsets are in the store.
import { setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';
import kafkajs, { type Cluster, type ISocketFactory, type KafkaConfig, type PartitionAssigner } from 'kafkajs';
import { badInput, TallyError } from '../../util/errors.js';
import type { KafkaAddress } from './address.js';
import { DECOMPRESSORS } from './codecs.js';
import { type Committed, committedFrom, type FetchedPartition } from './committed.js';

const READ_COMMITTED = 1;
/** KafkaJS decodes a response in one go, so a larger one would hold up queries. A broker sends a larger batch anyway. */
const FETCH_BYTES = 1 << 20;
const FETCH_WAIT_MS = 500;
const CONNECT_MS_MAX = 10_000;
const KEEP_ALIVE_MS = 60_000;

for (const name of ['Snappy', 'LZ4', 'ZSTD'] as const)
  kafkajs.CompressionCodecs[kafkajs.CompressionTypes[name]] = () => ({ decompress: DECOMPRESSORS[name] });

export interface PartitionRange {
  readonly partition: number;
  readonly leader: number;
  /** The first offset that the broker still has. */
  readonly start: number;
  /** The offset after the last committed message. */
  readonly end: number;
}

export interface Fetched extends Committed {
  readonly partition: number;
  readonly end: number;
}

interface Described {
  metadata(of: { topics: string[] }): Promise<{ clusterId?: string | null }>;
}

type Failure = Error & { readonly type?: string; readonly cause?: Failure };

function explain(error: Failure, address: KafkaAddress): TallyError {
  if (error.cause) return explain(error.cause, address);
  const { brokers, topic } = address;
  const { name, type, message } = error;
  if (type === 'UNKNOWN_TOPIC_OR_PARTITION')
    return badInput(`Kafka has no topic ${topic}. Check its name, or create it.`);
  if (type === 'TOPIC_AUTHORIZATION_FAILED')
    return new TallyError('FORBIDDEN', `Kafka denies access to ${topic}. Allow this user to describe and read it.`);
  if (name === 'KafkaJSSASLAuthenticationError' || type?.includes('SASL'))
    return new TallyError(
      'FORBIDDEN',
      `Kafka refuses the login (${message}). Check sasl, KAFKA_USERNAME and KAFKA_PASSWORD.`,
    );
  return new TallyError(
    'UNAVAILABLE',
    `Kafka at ${brokers.join(',')} cannot be read (${message}). If this lasts, check the address, tls and sasl.`,
  );
}

/** KafkaJS itself closes a socket only once its requests are answered. */
function socketsUntil(signal: AbortSignal): ISocketFactory {
  setMaxListeners(0, signal);
  return ({ host, port, ssl, onConnect }) => {
    const servername = /^[\d.]+$|:/.test(host) ? undefined : host;
    const options = { host, port, signal };
    const socket = ssl ? connectTls({ ...options, servername, ...ssl }, onConnect) : connect(options, onConnect);
    return socket.setKeepAlive(true, KEEP_ALIVE_MS);
  };
}

/** Reads the files that the address names. */
export async function configOf({ brokers, tls, sasl }: KafkaAddress): Promise<KafkaConfig> {
  const read = (path?: string): Promise<Buffer> | undefined =>
    path
      ? readFile(path).catch(({ code }) => {
          throw badInput(`--kafka: Cannot read ${path} (${code}). Check the path.`);
        })
      : undefined;
  return {
    clientId: 'tallyql',
    brokers: [...brokers],
    ssl: tls && { ca: await read(tls.ca), cert: await read(tls.cert), key: await read(tls.key) },
    sasl: sasl as KafkaConfig['sasl'],
    connectionTimeout: CONNECT_MS_MAX,
    // Enough to try each address once. The consumer does the waiting between attempts.
    retry: { retries: brokers.length, initialRetryTime: 50, maxRetryTime: 200 },
    logLevel: kafkajs.logLevel.NOTHING,
  };
}

export class Topic {
  readonly #address: KafkaAddress;
  #cluster!: Cluster;

  /** It connects on first use, and disconnects when `signal` aborts. */
  constructor(address: KafkaAddress, config: KafkaConfig, signal: AbortSignal) {
    this.#address = address;
    // An assigner is the one place where KafkaJS hands out its cluster, which can fetch without a group.
    const takeCluster = ({ cluster }: Parameters<PartitionAssigner>[0]) => {
      this.#cluster = cluster;
    };
    new kafkajs.Kafka({ ...config, socketFactory: socketsUntil(signal) }).consumer({
      groupId: 'unused',
      allowAutoTopicCreation: false,
      partitionAssigners: [takeCluster as unknown as PartitionAssigner],
    });
    signal.addEventListener('abort', () => void this.#cluster.disconnect().catch(() => {}));
  }

  /** Leaves out a partition that has no leader now. */
  describe(): Promise<{ clusterId: string | null; partitions: PartitionRange[] }> {
    const { topic } = this.#address;
    const cluster = this.#cluster;
    return this.#explained(async () => {
      await cluster.connect();
      await cluster.addTargetTopic(topic);
      await cluster.refreshMetadata();
      // Its types omit the argument, without which every topic is listed.
      const { clusterId } = await (cluster as unknown as Described).metadata({ topics: [topic] });
      const partitions = cluster
        .findTopicPartitionMetadata(topic)
        .filter(({ leader }) => leader >= 0)
        .map(({ partitionId, leader }) => ({ partition: partitionId, leader }))
        .sort((a, b) => a.partition - b.partition);
      const offsetsAt = async (fromBeginning: boolean): Promise<Map<number, number>> => {
        const [found] = await cluster.fetchTopicsOffset([{ topic, partitions, fromBeginning }]);
        return new Map(found?.partitions.map(({ partition, offset }) => [partition, Number(offset)]));
      };
      const [starts, ends] = [await offsetsAt(true), await offsetsAt(false)];
      return {
        clusterId: clusterId ?? null,
        partitions: partitions.map((led) => ({
          ...led,
          start: starts.get(led.partition) as number,
          end: ends.get(led.partition) as number,
        })),
      };
    });
  }

  /** `offsets` are by partition. If there is nothing to read, it waits a moment for new messages. */
  fetch(leader: number, offsets: ReadonlyMap<number, number>): Promise<Fetched[]> {
    return this.#explained(async () => {
      const broker = await this.#cluster.findBroker({ nodeId: String(leader) });
      const partitions = [...offsets].map(([partition, offset]) => ({
        partition,
        fetchOffset: String(offset),
        maxBytes: FETCH_BYTES,
      }));
      const { responses } = (await broker.fetch({
        isolationLevel: READ_COMMITTED,
        maxWaitTime: FETCH_WAIT_MS,
        maxBytes: FETCH_BYTES,
        topics: [{ topic: this.#address.topic, partitions }],
      })) as { responses: { partitions: FetchedPartition[] }[] };
      return responses
        .flatMap((response) => response.partitions)
        .map((fetched) => ({
          partition: fetched.partition,
          end: Number(fetched.lastStableOffset),
          ...committedFrom(offsets.get(fetched.partition) as number, fetched),
        }));
    });
  }

  async #explained<Result>(request: () => Promise<Result>): Promise<Result> {
    try {
      return await request();
    } catch (error) {
      throw explain(error as Failure, this.#address);
    }
  }
}
