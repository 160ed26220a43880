// The type that `getCount` returns, with its buckets and groups.
import {
  GraphQLBoolean,
  GraphQLEnumType,
  type GraphQLEnumValueConfig,
  type GraphQLInputObjectType,
  GraphQLObjectType,
} from 'graphql';
import type { Dataset } from '../../../model/schema/dataset.js';
import { toOutput } from '../../../model/values/coerce.js';
import type { Group, GroupOrder, GroupPage } from '../../../query/paging/groups.js';
import type { CountResult } from '../../../query/result/count-result.js';
import type { Bucket, ResultRow } from '../../../query/result/result-set.js';
import { andThen } from '../../../util/promise-or-value.js';
import type { Context } from '../context.js';
import { aggregateFields, type Fields } from './aggregate-fields.js';
import { eventsField } from './events-field.js';
import { singleValueOf } from './field-values.js';
import { byName, listOf, required } from './helpers.js';
import { pageArguments } from './paging.js';
import { Count, SafeInt, SCALAR_OF, Timestamp } from './scalars.js';
import { readGaugeUse } from './selections.js';
import { PageInfoType, PlanType } from './shared-types.js';

const complete = {
  type: required(GraphQLBoolean),
  description: 'False if retention may have dropped or refused some of its events.',
};

function rowFields(dataset: Dataset): Fields<ResultRow> {
  const aggregates = aggregateFields(dataset);
  const cumulative = new GraphQLObjectType({
    name: `${dataset.name}Cumulative`,
    description: 'The figures from the start of the range through one bucket.',
    fields: { total: aggregates.total, ...(aggregates.sum && { sum: aggregates.sum }) },
  });
  const bucket = new GraphQLObjectType<Bucket>({
    name: `${dataset.name}Bucket`,
    description: 'The events of one stretch of time.',
    fields: {
      start: { type: required(Timestamp), description: 'Its first instant.', resolve: ({ startMs }) => startMs },
      end: { type: required(Timestamp), description: 'The first instant after it.', resolve: ({ endMs }) => endMs },
      partial: { type: required(GraphQLBoolean), description: 'Whether a bound of the range cuts it short.' },
      complete,
      cumulative: { type: required(cumulative), description: 'The running totals, with this bucket.' },
      ...aggregates,
    },
  });
  return {
    count: {
      type: required(Count),
      description: "Each bucket's events, as a list, if both bounds or `granularity` are given. Otherwise the total.",
      resolve: (row, _args, { operation }) => andThen(row.count(), (count) => operation.budget.chargeCount(count)),
    },
    buckets: {
      type: required(listOf(bucket)),
      description: 'Every bucket of the range, empty ones too.',
      resolve: (row) => row.buckets(),
    },
    ...aggregates,
  };
}

function orderType({ name, measures }: Dataset): GraphQLEnumType {
  const scores: [string, GroupOrder['score'], string][] = [
    ['TOTAL', 'total', 'number of events'],
    ['KEY', 'key', 'key, in which null is least'],
    ...measures.map((measure): [string, GroupOrder['score'], string] => [
      `SUM_${measure.name}`,
      measure,
      `sum of ${measure.name}`,
    ]),
  ];
  const values: Record<string, GraphQLEnumValueConfig> = {};
  for (const [prefix, score, subject] of scores) {
    values[`${prefix}_ASC`] = { value: { score, isDescending: false }, description: `By rising ${subject}.` };
    values[`${prefix}_DESC`] = { value: { score, isDescending: true }, description: `By falling ${subject}.` };
  }
  return new GraphQLEnumType({
    name: `${name}Order`,
    description: 'The order of groups. Ties go by rising key, nulls first.',
    values,
  });
}

function groupsType({ name, dimensions }: Dataset, row: Fields<ResultRow>): GraphQLObjectType {
  const key = new GraphQLObjectType<Group>({
    name: `${name}Key`,
    description: 'What the events of a group share.',
    fields: byName(dimensions, (dimension) => ({
      type: SCALAR_OF[dimension.type],
      description: `The group's ${dimension.name}. Null if its events have none, or if it is not in \`by\`.`,
      resolve: singleValueOf(dimension, (group) =>
        toOutput(group.key[group.by.indexOf(dimension.name)] ?? null, dimension),
      ),
    })),
  });
  const group = new GraphQLObjectType<Group>({
    name: `${name}Group`,
    description: 'The matching events that have one key. All groups have the same buckets.',
    fields: {
      key: { type: required(key), description: 'Its values of the dimensions in `by`.', resolve: (source) => source },
      ...row,
    },
  });
  return new GraphQLObjectType<GroupPage, Context>({
    name: `${name}Groups`,
    description: 'One page of groups.',
    fields: {
      nodes: {
        type: required(listOf(group)),
        description: "The page's groups, in order.",
      },
      otherTotal: { type: required(SafeInt), description: "The matching events outside this page's groups." },
      pageInfo: { type: required(PageInfoType), description: 'How to get the next page.', resolve: (page) => page },
    },
  });
}

function groupsField(dataset: Dataset, row: Fields<ResultRow>, having: GraphQLInputObjectType): Fields<CountResult> {
  const dimension = new GraphQLEnumType({
    name: `${dataset.name}Dimension`,
    description: 'A dimension to group by.',
    values: byName(dataset.dimensions, ({ name, description }) => ({
      description: description ?? `One group for each ${name}.`,
    })),
  });
  const order = orderType(dataset);
  return {
    groups: {
      type: required(groupsType(dataset, row)),
      description: 'The matching events, split by dimensions. The ranking is exact.',
      args: {
        by: { type: required(listOf(dimension)), description: 'The dimensions that make up a key.' },
        orderBy: {
          type: order,
          defaultValue: order.getValue('TOTAL_DESC')?.value,
          description: 'The order of the groups.',
        },
        having: {
          type: having,
          description: 'Lists only the groups that meet this. The others count towards `otherTotal`.',
        },
        ...pageArguments,
      },
      resolve: (answer, args, { operation }, info) => {
        operation.budget.chargeFilter(args.having);
        return answer.groups({ ...args, gauges: readGaugeUse(dataset, info.fieldNodes, info).gauges });
      },
    },
  };
}

export function countType(dataset: Dataset, having: GraphQLInputObjectType): GraphQLObjectType {
  const row = rowFields(dataset);
  return new GraphQLObjectType<CountResult>({
    name: `${dataset.name}Count`,
    description: 'The events that match. Only the fields that are selected are computed.',
    fields: {
      ...row,
      complete,
      ...(dataset.dimensions.length > 0 && groupsField(dataset, row, having)),
      ...(dataset.eventId && eventsField(dataset)),
      plan: { type: required(PlanType), description: 'How the answer was found.', resolve: (answer) => answer.plan() },
    },
  });
}
