// Types that are the same for every dataset.
import { GraphQLBoolean, GraphQLInt, GraphQLList, GraphQLObjectType, GraphQLString } from 'graphql';
import type { Ingested } from '../../../ingest/dataset-writer.js';
import type { ChangeResult } from '../../../ingest/delete/change-request.js';
import { WEEKDAYS } from '../../../model/time/calendar.js';
import { CURSOR_LIFE_MS } from '../../../query/paging/cursor-versions.js';
import type { Page } from '../../../query/paging/page.js';
import type { Plan } from '../../../query/query-execution.js';
import type { DatasetSummary, SegmentSummary } from '../../../query/result/summary.js';
import type { Context } from '../context.js';
import { enumOf, listOf, required } from './helpers.js';
import { ID, SafeInt, Timestamp } from './scalars.js';

export const GranularityType = enumOf('Granularity', "The unit of a series' buckets, on the clock of its time zone.", {
  MILLISECOND: 'A thousandth of a second.',
  SECOND: 'A second.',
  MINUTE: 'A minute.',
  HOUR: 'An hour. One that the clocks repeat makes two buckets.',
  DAY: 'A calendar day, which has 23 or 25 hours when the clocks change.',
  WEEK: 'Seven calendar days, from `weekStart`.',
  MONTH: 'A calendar month.',
  QUARTER: 'Three months, from January, April, July or October.',
  YEAR: 'A calendar year.',
});

export const WeekdayType = enumOf(
  'Weekday',
  'The first day of a week.',
  Object.fromEntries(WEEKDAYS.map((day) => [day, `Weeks begin on ${day[0]}${day.slice(1).toLowerCase()}.`])),
);

const SegmentType = new GraphQLObjectType<SegmentSummary>({
  name: 'Segment',
  description: 'An immutable part of a dataset: one range of partition keys in one time chunk.',
  fields: {
    id: {
      type: required(ID),
      description:
        'Opaque, and unique in the store. It may change when events are removed or the segment is rewritten.',
    },
    timestampFrom: { type: Timestamp, description: 'The time of its first event.' },
    timestampTo: { type: Timestamp, description: 'The end of the stored step of its last event.' },
    partitionOn: {
      type: required(listOf(GraphQLString)),
      description: 'The dimensions that make up its partition key, in order.',
    },
    hashed: {
      type: required(GraphQLBoolean),
      description: 'Whether its partition key begins with a hash of those dimensions, written as `#` and hex digits.',
    },
    lower: {
      type: GraphQLString,
      description: 'The least partition key that it may hold, or null if there is no bound.',
    },
    upper: {
      type: GraphQLString,
      description: 'The partition key that all of its keys are less than, or null if there is no bound.',
    },
    lowerValues: {
      type: new GraphQLList(GraphQLString),
      description: 'The values that `lower` joins with commas. A missing one is null.',
    },
    upperValues: { type: new GraphQLList(GraphQLString), description: 'The same for `upper`.' },
    rows: {
      type: required(SafeInt),
      description: 'Its rows. Without an event id, events equal in time and dimensions share one.',
    },
    events: { type: required(SafeInt), description: 'Its events.' },
    bytes: { type: required(SafeInt), description: 'Its stored size, over all indexes.' },
  },
});

export const PlanType = new GraphQLObjectType<Plan, Context>({
  name: 'Plan',
  description: 'What it took to answer the fields beside this one, or `total` if there are none.',
  fields: {
    index: {
      type: required(GraphQLString),
      description: 'The sort order of the index or rollup that was read: its dimensions, then the time.',
    },
    segmentsTotal: { type: required(SafeInt), description: "The dataset's segments." },
    segmentsMatched: { type: required(SafeInt), description: 'The segments that were left after pruning.' },
    segments: {
      type: required(listOf(SegmentType)),
      description: 'The segments that `segmentsMatched` counts.',
    },
    blocksRead: { type: required(SafeInt), description: 'The data blocks that were read, from the cache too.' },
  },
});

export const PageInfoType = new GraphQLObjectType<Page>({
  name: 'PageInfo',
  description: 'Where a page of groups or events lies.',
  fields: {
    hasNextPage: { type: required(GraphQLBoolean), description: 'Whether more follow.' },
    hasPreviousPage: { type: required(GraphQLBoolean), description: 'Whether any came before.' },
    startCursor: { type: GraphQLString, description: "The cursor of the page's first item. Null on an empty page." },
    endCursor: {
      type: GraphQLString,
      description: `Pass it as \`after\` for the next page. It pins this version of the data for ${CURSOR_LIFE_MS / 60_000} minutes. Null on an empty page.`,
    },
  },
});

const version = {
  type: required(ID),
  description: 'The version of the data. It is opaque, and changes with every write.',
};

export const DatasetType = new GraphQLObjectType<DatasetSummary, Context>({
  name: 'Dataset',
  description: 'What a dataset holds.',
  fields: {
    name: { type: required(GraphQLString), description: 'The name of its type.' },
    version,
    total: { type: required(SafeInt), description: 'All its events.' },
    first: { type: Timestamp, description: 'The time of its first event, or null if it has none.' },
    last: { type: Timestamp, description: 'The time of its last event, or null if it has none.' },
    completeFrom: {
      type: Timestamp,
      description:
        'The instant from which counts are whole. Earlier events are refused, and may have been dropped. Null if nothing expires.',
    },
    closedBefore: {
      type: Timestamp,
      description: 'No write may change a count before this instant. Null until `close` sets it.',
    },
    segments: {
      type: required(listOf(SegmentType)),
      description: 'Its segments. The latest mutations are counted, but in none yet.',
    },
  },
});

export const OnErrorType = enumOf('OnError', 'What a bad event does to its mutation.', {
  FAIL: 'The mutation fails, and stores nothing.',
  SKIP: 'The event is listed in `rejected`, and the others are stored.',
});

const RejectedEventType = new GraphQLObjectType({
  name: 'RejectedEvent',
  description: 'A bad event that was left out.',
  fields: {
    index: { type: required(GraphQLInt), description: 'Its position in `events`, from 0.' },
    message: { type: required(GraphQLString), description: 'What is wrong with it, and what to do.' },
  },
});

export const IngestResultType = new GraphQLObjectType<Ingested>({
  name: 'IngestResult',
  description: 'What `ingest` stored.',
  fields: {
    accepted: { type: required(SafeInt), description: 'The events that were added.' },
    duplicates: {
      type: required(SafeInt),
      description: 'The events that were left out, because their key or id was seen before.',
    },
    conflicts: {
      type: required(listOf(ID)),
      description: 'Up to 100 ids of duplicates that differ from the stored event. `amend` would store them.',
    },
    rejected: {
      type: required(listOf(RejectedEventType)),
      description: 'With `onError: SKIP`, the bad events.',
      resolve: ({ rejected }) => rejected ?? [],
    },
    version,
  },
});

export const ChangeResultType = new GraphQLObjectType<ChangeResult>({
  name: 'ChangeResult',
  description: 'What a change did, or in a dry run would do. A retry with the same key does nothing.',
  fields: {
    removed: { type: required(SafeInt), description: 'The events that were removed.' },
    added: { type: required(SafeInt), description: 'The events that were added.' },
    version,
  },
});
