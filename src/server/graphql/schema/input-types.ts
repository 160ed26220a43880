// A dataset's input types: its events, its filter, and conditions and limits on its figures.

import { GraphQLBoolean, GraphQLInputObjectType, type GraphQLInputType, GraphQLString } from 'graphql';
import { sumTypeOf } from '../../../model/filter/filter-input.js';
import { type Dataset, type Field, type FieldType, fieldsOf } from '../../../model/schema/dataset.js';
import { isText } from '../../../model/values/values.js';
import { byName, listOf, required } from './helpers.js';
import { Long, SCALAR_OF, Timestamp } from './scalars.js';

/** An id or a measure with such a name cannot be in a filter. */
const LOGIC_NAMES = ['and', 'or', 'not'];

const comparisonTypes = new Map<string, GraphQLInputObjectType>();

function comparisonType(fieldType: FieldType, datasets: readonly Dataset[]): GraphQLInputObjectType {
  const type = SCALAR_OF[fieldType];
  // A dataset named Float or Decimal keeps the name for its own filter.
  const name = fieldType + (datasets.some((dataset) => dataset.name === fieldType) ? 'Comparisons' : 'Filter');
  const comparisons =
    comparisonTypes.get(name) ??
    new GraphQLInputObjectType({
      name,
      description: `Comparisons that must all hold. None but \`isNull\` and \`eq: null\` matches a missing value.${isText(fieldType) ? ' Text is ordered by code point.' : ''}`,
      fields: {
        eq: { type, description: 'Equal to this. Null means `isNull: true`.' },
        in: { type: listOf(type), description: 'Equal to one of these. An empty list matches nothing.' },
        gt: { type, description: 'Greater than this.' },
        gte: { type, description: 'This or greater.' },
        lt: { type, description: 'Less than this.' },
        lte: { type, description: 'This or less.' },
        isNull: { type: GraphQLBoolean, description: 'Whether the value is missing.' },
        ...(isText(fieldType) && { startsWith: { type, description: 'Beginning with this text.' } }),
      },
    });
  comparisonTypes.set(name, comparisons);
  return comparisons;
}

function idComparisonType(fieldType: FieldType): GraphQLInputObjectType {
  const [name, type] = [`${fieldType}Match`, SCALAR_OF[fieldType]];
  const comparisons =
    comparisonTypes.get(name) ??
    new GraphQLInputObjectType({
      name,
      description: 'Event ids to match.',
      fields: {
        eq: { type, description: 'This id.' },
        in: { type: listOf(type), description: 'One of these. An empty list matches nothing.' },
      },
    });
  comparisonTypes.set(name, comparisons);
  return comparisons;
}

/** Undefined for a dataset that has nothing to compare. `datasets` are all those of the API. */
export function filterType(dataset: Dataset, datasets: readonly Dataset[]): GraphQLInputObjectType | undefined {
  const { dimensions, eventId, measures } = dataset;
  const compared = [...dimensions, ...(eventId ? [eventId.field, ...measures] : [])].filter(
    ({ name }) => !LOGIC_NAMES.includes(name),
  );
  if (compared.length === 0) return undefined;
  const filter: GraphQLInputObjectType = new GraphQLInputObjectType({
    name: `${dataset.name}Filter`,
    description:
      'Conditions that must all hold. An empty filter is refused, so that an unset variable never means everything.',
    fields: () => ({
      ...byName(compared, ({ name, type }) => ({
        type: name === eventId?.field.name ? idComparisonType(type) : comparisonType(type, datasets),
        description: `Comparisons on ${name}.`,
      })),
      and: { type: listOf(filter), description: 'All of these hold.' },
      or: {
        type: listOf(filter),
        description: 'At least one of these holds. An event that several match counts once.',
      },
      not: { type: filter, description: 'This does not hold. It is the exact complement, missing values included.' },
    }),
  });
  return filter;
}

export function havingType({ name, measures }: Dataset, datasets: readonly Dataset[]): GraphQLInputObjectType {
  const sums = new GraphQLInputObjectType({
    name: `${name}SumConditions`,
    description: "Conditions on a group's sums, which must all hold.",
    fields: byName(measures, (measure) => ({
      type: comparisonType(sumTypeOf(measure).type, datasets),
      description: `Comparisons on the sum of ${measure.name}.`,
    })),
  });
  return new GraphQLInputObjectType({
    name: `${name}Having`,
    description: "Conditions on a group's figures over the whole range, which must all hold.",
    fields: {
      total: { type: comparisonType('Long', datasets), description: 'Comparisons on its number of events.' },
      ...(measures.length > 0 && { sum: { type: sums, description: 'Comparisons on its sums.' } }),
    },
  });
}

export function quotaType(
  { name, measures }: Dataset,
  filter: GraphQLInputObjectType | undefined,
): GraphQLInputObjectType {
  const sums = new GraphQLInputObjectType({
    name: `${name}SumLimits`,
    description: 'The most that sums may be.',
    fields: byName(measures, (measure) => ({
      type: SCALAR_OF[sumTypeOf(measure).type],
      description: `The most that the sum of ${measure.name} may be.`,
    })),
  });
  return new GraphQLInputObjectType({
    name: `${name}Quota`,
    description: "The most that the matching events may add up to, with the mutation's own. It needs `total` or `sum`.",
    fields: {
      ...(filter && { where: { type: filter, description: 'The events that count. By default, all.' } }),
      period: {
        type: GraphQLString,
        description: 'In place of the bounds, a range on the calendar, such as "2026-11".',
      },
      anchor: { type: Timestamp, description: 'Makes a `period` of a year or a month the cycle that begins in it.' },
      timeZone: { type: GraphQLString, description: 'The IANA zone of `period`. By default, UTC.' },
      timestampFrom: { type: Timestamp, description: 'The first instant that counts. By default, there is no bound.' },
      timestampTo: { type: Timestamp, description: 'The first instant that does not. By default, there is none.' },
      total: { type: Long, description: 'The most events.' },
      ...(measures.length > 0 && { sum: { type: sums, description: 'The most of each measure.' } }),
    },
  });
}

function describe(dataset: Dataset, field: Field): string {
  if (field === dataset.time) return `When it happened. A number is in ${dataset.timeUnit.toLowerCase()}s since 1970.`;
  if (field === dataset.eventId?.field)
    return "The event's identity. An event whose id was seen before is a duplicate.";
  return `The event's ${field.name}.`;
}

export function eventInputType(dataset: Dataset): GraphQLInputObjectType {
  return new GraphQLInputObjectType({
    name: `${dataset.name}Input`,
    description: dataset.description ?? `One event of ${dataset.name}.`,
    fields: byName(fieldsOf(dataset), (field) => ({
      type: (field.required ? required(SCALAR_OF[field.type]) : SCALAR_OF[field.type]) as GraphQLInputType,
      description: field.description ?? describe(dataset, field),
    })),
  });
}
