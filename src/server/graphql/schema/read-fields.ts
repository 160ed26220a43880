// A dataset's query and subscription fields.
import {
  type GraphQLFieldConfig,
  type GraphQLFieldConfigArgumentMap,
  type GraphQLInputObjectType,
  GraphQLInt,
  GraphQLString,
} from 'graphql';
import { type Dataset, shownOf } from '../../../model/schema/dataset.js';
import { takesArgument } from '../../../query/plan/selection.js';
import type { Context } from '../context.js';
import type { WatchRoot } from '../watch/feed.js';
import { countType } from './count-type.js';
import { byName, required } from './helpers.js';
import { readFieldUse } from './paging.js';
import { SCALAR_OF, Timestamp } from './scalars.js';
import { DatasetType, GranularityType, WeekdayType } from './shared-types.js';

export type RootField = GraphQLFieldConfig<unknown, Context>;

function countArguments(dataset: Dataset, filter: GraphQLInputObjectType | undefined): GraphQLFieldConfigArgumentMap {
  const unit = dataset.granularity.toLowerCase();
  const lastMillisecond =
    dataset.granularity === 'MILLISECOND'
      ? ''
      : ` The last millisecond of any ${unit}, as in 23:59:59.999Z, means the start of the next.`;
  return {
    ...byName(dataset.dimensions, ({ name, type, description }) => ({
      type: SCALAR_OF[type],
      description: `${description ? `${description}\n\n` : ''}Counts only this ${name}. Null matches events that have none.`,
    })),
    ...(filter && { where: { type: filter, description: 'Further conditions.' } }),
    timestampFrom: {
      type: Timestamp,
      description: `The first instant to count. By default, that of the first matching event.${lastMillisecond}`,
    },
    timestampTo: {
      type: Timestamp,
      description: `The first instant not to count. By default, there is none.${lastMillisecond}`,
    },
    granularity: {
      type: GranularityType,
      description: `The unit of buckets. By default, ${dataset.granularity}, as stored.`,
    },
    step: {
      type: GraphQLInt,
      defaultValue: 1,
      description: "The units in a bucket, counted from `anchor`, or else from 1970-01-01 on the zone's clock.",
    },
    timeZone: {
      type: GraphQLString,
      defaultValue: 'UTC',
      description: 'The IANA zone whose calendar the buckets follow.',
    },
    weekStart: { type: WeekdayType, defaultValue: 'MONDAY', description: 'The first day of a `WEEK` bucket.' },
    ...(takesArgument(dataset, 'period') && {
      period: {
        type: GraphQLString,
        description:
          'In place of the bounds, a range on the calendar of `timeZone`: "2026", "2026-11", "2026-11-05", or "2026-11-05/2026-12-05", which leaves out its end.',
      },
    }),
    ...(takesArgument(dataset, 'anchor') && {
      anchor: {
        type: Timestamp,
        description:
          "Buckets start at this instant's time on the zone's clock, every `step` units. A `period` of a year or a month is then the cycle that begins in it.",
      },
    }),
    ...(takesArgument(dataset, 'asOf') && {
      asOf: { type: GraphQLString, description: 'The name of a snapshot, to count as it did.' },
    }),
  };
}

export function readFields(
  dataset: Dataset,
  filter: GraphQLInputObjectType | undefined,
  having: GraphQLInputObjectType,
): Record<'getCount' | 'watchCount' | 'dataset', RootField> {
  const shown = shownOf(dataset);
  const counting = { type: required(countType(shown, having)), args: countArguments(shown, filter) };
  return {
    getCount: {
      ...counting,
      description: `Counts events of ${dataset.name}, exactly. All fields of one request see one version of the data, but a count with a cursor sees the cursor's.`,
      resolve: (_root, args, { operation }, info) => {
        operation.budget.chargeFilter(args.where);
        return operation.access.count(dataset, args, readFieldUse(dataset, info));
      },
    },
    watchCount: {
      ...counting,
      description: `Counts events of ${dataset.name} now, and again whenever the answer changes. A slow client skips to the latest.`,
      resolve: (root, args, { operation }, info) => {
        operation.budget.chargeFilter(args.where);
        return (root as WatchRoot)(operation.access.watch(dataset, args, readFieldUse(dataset, info)));
      },
    },
    dataset: {
      type: required(DatasetType),
      description: `What ${dataset.name} holds.`,
      resolve: (_root, _args, { operation }) => operation.access.summary(dataset),
    },
  };
}
