// The root field that shows the Kafka topics which a server reads.
import { GraphQLBoolean, GraphQLInt, GraphQLObjectType, GraphQLString } from 'graphql';
import type { PartitionStatus, SourceStatus } from '../../../ingest/kafka/consumer.js';
import { REJECTS_KEPT, type Reject } from '../../../ingest/kafka/offsets.js';
import { formatCount } from '../../../util/errors.js';
import type { Context } from '../context.js';
import { listOf, required } from './helpers.js';
import type { RootField } from './read-fields.js';
import { SafeInt, Timestamp } from './scalars.js';

const partition = { type: required(GraphQLInt), description: "The partition's number." };

const RejectType = new GraphQLObjectType<Reject>({
  name: 'KafkaReject',
  description: 'A message that was not counted.',
  fields: {
    partition,
    offset: { type: required(SafeInt), description: 'Its offset.' },
    at: { type: required(Timestamp), description: 'When it was read.', resolve: ({ atMs }) => atMs },
    reason: { type: required(GraphQLString), description: 'What is wrong with it, and what to do.' },
    text: { type: GraphQLString, description: 'Its value, up to 16 KiB.' },
  },
});

const PartitionType = new GraphQLObjectType<PartitionStatus>({
  name: 'KafkaPartition',
  description: 'How far one partition has been read.',
  fields: {
    partition,
    offset: { type: required(SafeInt), description: 'The next offset to be stored.' },
    endOffset: { type: required(SafeInt), description: 'The offset after its last committed message.' },
    lag: { type: required(SafeInt), description: 'The offsets between the two.' },
    rejected: { type: required(SafeInt), description: 'Its messages that were not counted.' },
  },
});

const totalOf = (figure: 'lag' | 'rejected', description: string) => ({
  type: SafeInt,
  description: `${description} Null until the broker has been reached.`,
  resolve: ({ partitions }: SourceStatus) =>
    partitions.length > 0 ? partitions.reduce((sum, status) => sum + status[figure], 0) : null,
});

const SourceType = new GraphQLObjectType<SourceStatus, Context>({
  name: 'KafkaSource',
  description: 'A topic that was given to `serve --kafka`.',
  fields: {
    name: { type: required(GraphQLString), description: 'What its offsets are stored under.' },
    topic: { type: required(GraphQLString), description: 'The topic.' },
    dataset: { type: required(GraphQLString), description: 'The dataset that it fills.' },
    consuming: {
      type: required(GraphQLBoolean),
      description: 'Whether this server reads it now. Of those that share a store, one does.',
      resolve: ({ isConsuming }) => isConsuming,
    },
    error: { type: GraphQLString, description: 'Why it, or a partition of it, is not being read, and what to do.' },
    lag: totalOf('lag', 'The offsets that are yet to be stored.'),
    rejected: totalOf('rejected', 'The messages that were not counted.'),
    partitions: { type: required(listOf(PartitionType)), description: 'Its partitions.' },
    rejects: {
      type: required(listOf(RejectType)),
      description: `Messages that were not counted, newest first. Each partition keeps its last ${formatCount(REJECTS_KEPT)}.`,
      args: {
        first: {
          type: GraphQLInt,
          defaultValue: 20,
          description: `How many to list, up to ${formatCount(REJECTS_KEPT)}.`,
        },
        partition: { type: GraphQLInt, description: 'Lists only those of this partition.' },
      },
      resolve: (source, { first, partition }, { operation }) =>
        operation.access.rejects(source, first ?? 20, partition ?? undefined),
    },
  },
});

export const sources: RootField = {
  type: required(listOf(SourceType)),
  description: 'The Kafka topics that this server reads, with their offsets, lag and rejects.',
  resolve: (_root, _args, { operation }) => operation.access.sources(),
};
