// The GraphQL types for loads and their options.
import {
  GraphQLBoolean,
  GraphQLFloat,
  GraphQLInputObjectType,
  GraphQLInt,
  GraphQLObjectType,
  GraphQLString,
} from 'graphql';
import type { LoadRecord } from '../../../ingest/load/load-history.js';
import { enumOf, listOf, required } from './helpers.js';
import { ID, SafeInt, Timestamp } from './scalars.js';

const LoadStateType = enumOf('LoadState', 'How far a load has got.', {
  QUEUED: 'It waits for earlier loads.',
  RUNNING: 'It is under way.',
  SUCCEEDED: 'All of it is published.',
  FAILED: 'It stopped at an error. Only what it had published early remains.',
  CANCELLED: 'It was stopped. Only what it had published early remains.',
});

export const LoadType = new GraphQLObjectType<LoadRecord>({
  name: 'Load',
  description: 'One load of files.',
  fields: {
    id: { type: required(ID), description: 'What `cancelLoad` and `undoLoad` take.' },
    dataset: { type: required(GraphQLString), description: 'The dataset that it loads into.' },
    files: { type: required(listOf(GraphQLString)), description: 'Its files, up to the first hundred.' },
    created: {
      type: required(Timestamp),
      description: 'When it was asked for.',
      resolve: ({ createdMs }) => createdMs,
    },
    state: { type: required(LoadStateType), description: 'Whether it has ended, and how.' },
    phase: {
      type: GraphQLString,
      description: 'While it runs: reading, sketching, shuffling, merging, indexing or publishing.',
    },
    progress: {
      type: GraphQLFloat,
      description: 'The share that is done, from 0 to 1, if it is known.',
      resolve: ({ share }) => share,
    },
    events: {
      type: required(SafeInt),
      description: 'While it runs, the events read. Once it has ended, the events added.',
    },
    removed: {
      type: SafeInt,
      description: 'Once it has succeeded: the events that it replaced or amended.',
      resolve: ({ result }) => result?.removed,
    },
    duplicates: {
      type: SafeInt,
      description: 'Once it has succeeded: the events left out for their ids, or as already published.',
      resolve: ({ result }) => result?.duplicates,
    },
    conflicts: {
      type: SafeInt,
      description: 'Once it has succeeded: the duplicates that differ from the stored event with their id.',
      resolve: ({ result }) => result?.conflicts,
    },
    rejected: {
      type: SafeInt,
      description: 'Once it has succeeded: the bad rows set aside.',
      resolve: ({ result }) => result?.rejected,
    },
    skipped: {
      type: listOf(GraphQLString),
      description: 'Once it has succeeded: the files that were already loaded.',
      resolve: ({ result }) => result?.skipped,
    },
    dryRun: {
      type: GraphQLBoolean,
      description: 'Whether it only counts, and changes nothing.',
      resolve: ({ undoing, result }) => undoing === 'dryRun' || Boolean(result?.dryRun),
    },
    error: { type: GraphQLString, description: 'Why it failed, and what to do.' },
  },
});

const PartitionMethodType = enumOf('PartitionMethod', 'How rows are shared among the segments of a time chunk.', {
  RANGE: 'By ranges of the partition dimensions. Equality and ranges both prune.',
  HASH: 'By a hash of the partition dimensions. Only equality prunes.',
  DYNAMIC: 'As the rows come. Nothing but time prunes until compaction has run.',
});

const TimeChunkType = enumOf('TimeChunk', 'The span of time, in UTC, that no segment crosses.', {
  HOUR: 'An hour.',
  DAY: 'A day.',
  MONTH: 'A calendar month.',
  YEAR: 'A calendar year.',
  ALL: 'All time.',
});

const PublishType = enumOf('Publish', "When a load's events become visible.", {
  ATOMIC: 'All at once, at its end.',
  EARLY: 'In parts, as it goes. Run again, it resumes.',
});

export const LoadOptionsType = new GraphQLInputObjectType({
  name: 'LoadOptions',
  description: 'The flags of `tallyql load`.',
  fields: {
    partition: { type: PartitionMethodType, description: 'How rows are shared among segments.' },
    partitionOn: { type: listOf(GraphQLString), description: 'The dimensions to partition on.' },
    timeChunk: { type: TimeChunkType, description: 'The span of time that no segment crosses.' },
    targetRows: { type: GraphQLInt, description: 'The rows that a segment should hold.' },
    maxRows: { type: GraphQLInt, description: 'The rows that a segment may hold.' },
    bounds: {
      type: listOf(ID),
      description: 'Rising "less than" values of the first partition dimension, at which to cut.',
    },
    splitAbove: {
      type: GraphQLInt,
      description: 'A key with more rows than this may be spread over several segments.',
    },
    sketchK: { type: GraphQLInt, description: 'The size of the quantile sketch.' },
    workers: { type: GraphQLInt, description: "How many of the server's worker threads to use." },
    publish: { type: PublishType, description: 'When the events become visible.' },
    publishEvery: { type: GraphQLInt, description: 'With `EARLY`: the rows in each part.' },
    replace: { type: GraphQLString, description: 'A time range, as `FROM/TO`, whose events the files replace.' },
    amend: {
      type: GraphQLBoolean,
      description: 'Puts each event in the place of the stored one with its id, or adds it.',
    },
    expectRemoved: {
      type: GraphQLInt,
      description: 'With `replace` or `amend`: fails unless exactly this many events would go.',
    },
    key: {
      type: GraphQLString,
      description: 'Makes a retry add nothing, and lets a file be loaded again under a new key.',
    },
    dryRun: { type: GraphQLBoolean, description: 'Reads and counts, but changes nothing.' },
    rejects: {
      type: GraphQLString,
      description: 'A new file under the import folder, for bad rows. The rest are then loaded.',
    },
    encoding: { type: GraphQLString, description: 'The encoding of text files. By default, UTF-8.' },
    records: {
      type: GraphQLString,
      description: 'In JSON that wraps several lists: the path of the one with the events.',
    },
    sheet: { type: GraphQLString, description: 'In a workbook with several sheets of data: the one to read.' },
  },
});
