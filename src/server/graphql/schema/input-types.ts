// A dataset's input types: its events and its filter.
import { GraphQLBoolean, GraphQLInputObjectType, type GraphQLInputType } from 'graphql';
import { type Dataset, type Field, fieldsOf } from '../../../model/schema/dataset.js';
import { type DimensionType, isText } from '../../../model/values/values.js';
import { byName, listOf, required } from './helpers.js';
import { SCALAR_OF } from './scalars.js';

const comparisonTypes = new Map<DimensionType, GraphQLInputObjectType>();

function comparisonType(dimensionType: DimensionType): GraphQLInputObjectType {
  const type = SCALAR_OF[dimensionType];
  const comparisons =
    comparisonTypes.get(dimensionType) ??
    new GraphQLInputObjectType({
      name: `${dimensionType}Filter`,
      description: `Comparisons that must all hold. None but \`isNull\` and \`eq: null\` matches a missing value.${isText(dimensionType) ? ' Text is ordered by code point.' : ''}`,
      fields: {
        eq: { type, description: 'Equal to this. Null means `isNull: true`.' },
        in: { type: listOf(type), description: 'Equal to one of these. An empty list matches nothing.' },
        gt: { type, description: 'Greater than this.' },
        gte: { type, description: 'This or greater.' },
        lt: { type, description: 'Less than this.' },
        lte: { type, description: 'This or less.' },
        isNull: { type: GraphQLBoolean, description: 'Whether the value is missing.' },
        ...(isText(dimensionType) && { startsWith: { type, description: 'Beginning with this text.' } }),
      },
    });
  comparisonTypes.set(dimensionType, comparisons);
  return comparisons;
}

/** Undefined for a dataset without dimensions. */
export function filterType(dataset: Dataset): GraphQLInputObjectType | undefined {
  if (dataset.dimensions.length === 0) return undefined;
  const filter: GraphQLInputObjectType = new GraphQLInputObjectType({
    name: `${dataset.name}Filter`,
    description:
      'Conditions that must all hold. An empty filter is refused, so that an unset variable never means everything.',
    fields: () => ({
      ...byName(dataset.dimensions, ({ name, type }) => ({
        type: comparisonType(type),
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
