// The aggregates that a count, a bucket and a group all have.

import { type GraphQLFieldConfigMap, GraphQLFloat, GraphQLObjectType, type GraphQLScalarType } from 'graphql';
import { sumTypeOf } from '../../../model/filter/filter-input.js';
import { type Dataset, gaugesOf, type Measure } from '../../../model/schema/dataset.js';
import { readUnitMs } from '../../../query/aggregates/integral.js';
import { checkQuantile } from '../../../query/aggregates/quantile.js';
import type { AggregateCell } from '../../../query/result/aggregate-table.js';
import type { Context } from '../context.js';
import { amountOf, unlessInternal } from './field-values.js';
import { byName, required } from './helpers.js';
import { SafeInt, SCALAR_OF } from './scalars.js';
import { GranularityType } from './shared-types.js';

export type Fields<Source> = GraphQLFieldConfigMap<Source, Context>;

interface Extremes {
  readonly cell: AggregateCell;
  /** A number is the `q` of a quantile. */
  readonly kind: 'min' | 'max' | number;
}

const itself = (cell: AggregateCell): AggregateCell => cell;

const amountType = (measure: Measure): GraphQLScalarType => SCALAR_OF[sumTypeOf(measure).type];

function measureFields({ name, measures, eventId }: Dataset): Fields<AggregateCell> {
  const sums = new GraphQLObjectType<AggregateCell>({
    name: `${name}Sums`,
    description: 'Sums of measures. Those of integers and decimals are exact at any size.',
    fields: byName(measures, (measure) => ({
      type: required(amountType(measure)),
      description: `The sum of ${measure.name}, or zero if no event has one.`,
      resolve: amountOf(measure, (cell) => cell.sum(measure)),
    })),
  });
  const extremes = new GraphQLObjectType<Extremes>({
    name: `${name}Extremes`,
    description: 'The least or the greatest values of measures, or their quantiles.',
    fields: byName(measures, (measure) => ({
      type: amountType(measure),
      description: `That value of ${measure.name}, or null if no event has one.`,
      resolve: amountOf(measure, ({ cell, kind }) =>
        typeof kind === 'number' ? cell.quantile(kind, measure) : cell.extreme(kind, measure),
      ),
    })),
  });
  const averages = new GraphQLObjectType<AggregateCell>({
    name: `${name}Averages`,
    description: 'Means of measures, over the events that have a value.',
    fields: byName(measures, (measure) => ({
      type: GraphQLFloat,
      description: `The mean of ${measure.name}, or null if no event has one.`,
      resolve: unlessInternal(measure, (cell) => cell.avg(measure)),
    })),
  });
  return {
    sum: { type: required(sums), description: 'The sum of each measure.', resolve: itself },
    min: {
      type: required(extremes),
      description: 'The least value of each measure.',
      resolve: (cell) => ({ cell, kind: 'min' }),
    },
    max: {
      type: required(extremes),
      description: 'The greatest value of each measure.',
      resolve: (cell) => ({ cell, kind: 'max' }),
    },
    avg: { type: required(averages), description: 'The mean of each measure.', resolve: itself },
    ...(eventId && {
      quantile: {
        type: required(extremes),
        description: "Each measure's exact quantile: of its n values, the one of rank ceil(q x n), and at least 1.",
        args: { q: { type: required(GraphQLFloat), description: 'From 0 to 1, such as 0.95.' } },
        resolve: (cell, { q }) => ({ cell, kind: checkQuantile(q) }),
      },
    }),
  };
}

function gaugeFields(dataset: Dataset): Fields<AggregateCell> {
  const gauges = gaugesOf(dataset);
  const levels = new GraphQLObjectType<AggregateCell>({
    name: `${dataset.name}Levels`,
    description: "The levels of gauges, each added up over the gauge's matching series.",
    fields: byName(gauges, (gauge) => ({
      type: amountType(gauge),
      description: `The level of ${gauge.name}, or null if no series has one yet.`,
      resolve: amountOf(gauge, (cell) => cell.latest(gauge)),
    })),
  });
  const integrals = new GraphQLObjectType<{ cell: AggregateCell; unitMs: number }>({
    name: `${dataset.name}Integrals`,
    description: "The levels of gauges times the time that they held, added up over each gauge's matching series.",
    fields: byName(gauges, (gauge) => ({
      type: required(GraphQLFloat),
      description: `The integral of ${gauge.name}, or zero if no series has a level.`,
      resolve: unlessInternal(gauge, ({ cell, unitMs }) => cell.integral(unitMs, gauge)),
    })),
  });
  return {
    latest: {
      type: required(levels),
      description: "Each gauge's level just before the end, however long ago it was set.",
      resolve: itself,
    },
    integral: {
      type: required(integrals),
      description: "Each gauge's level times time, such as GB-hours. It runs to the end, even if that is yet to come.",
      args: {
        unit: { type: required(GranularityType), description: 'The unit of time, up to `DAY`, which is 24 hours.' },
      },
      resolve: (cell, { unit }) => ({ cell, unitMs: readUnitMs(unit) }),
    },
  };
}

function distinctField({ name, dimensions }: Dataset): Fields<AggregateCell> {
  const distinct = new GraphQLObjectType<AggregateCell>({
    name: `${name}Distinct`,
    description: 'Exact numbers of different values. Null is not one.',
    fields: byName(dimensions, (dimension) => ({
      type: required(SafeInt),
      description: `How many different values of ${dimension.name} occur.`,
      resolve: unlessInternal(dimension, (cell) => cell.distinct(dimension.name)),
    })),
  });
  return {
    distinct: { type: required(distinct), description: 'How many values each dimension has.', resolve: itself },
  };
}

export function aggregateFields(dataset: Dataset): Fields<AggregateCell> {
  return {
    total: { type: required(SafeInt), description: 'The number of events.', resolve: (cell) => cell.total() },
    ...(dataset.measures.length > 0 && measureFields(dataset)),
    ...(gaugesOf(dataset).length > 0 && gaugeFields(dataset)),
    ...(dataset.dimensions.length > 0 && distinctField(dataset)),
  };
}
