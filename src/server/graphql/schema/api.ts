// Builds the GraphQL schema from the dataset definitions.
import { GraphQLInt, GraphQLObjectType, GraphQLSchema } from 'graphql';
import { LOAD_HISTORY_MAX } from '../../../ingest/load/load-history.js';
import { rootFieldNames } from '../../../model/schema/api-names.js';
import { type Dataset, shownOf } from '../../../model/schema/dataset.js';
import { badInput, formatCount } from '../../../util/errors.js';
import { type EntityCount, entitiesField } from './entities.js';
import { listOf, required } from './helpers.js';
import { historyMutations, historyQueries } from './history-fields.js';
import { filterType, havingType } from './input-types.js';
import { LoadType } from './load-types.js';
import { pins } from './pin-fields.js';
import { type RootField, readFields } from './read-fields.js';
import { ID } from './scalars.js';
import { sources } from './source-fields.js';
import { serviceField } from './subgraph.js';
import { writeFields } from './write-fields.js';

const loads: RootField = {
  type: required(listOf(LoadType)),
  description: `The store's loads, newest first. The last ${formatCount(LOAD_HISTORY_MAX)} are kept, across restarts.`,
  args: { first: { type: GraphQLInt, defaultValue: 20, description: 'How many to list.' } },
  resolve: (_root, { first }, { operation }) => {
    if (first < 0) throw badInput(`first is ${first}. Give a number from 0 up.`);
    return operation.access.loads(first ?? 20);
  },
};

const cancelLoad: RootField = {
  type: required(LoadType),
  description: 'Stops a load, and answers once its scratch files are gone. A load that has ended stays as it is.',
  args: { id: { type: required(ID), description: "The load's id." } },
  resolve: (_root, { id }, { operation }) => operation.access.cancelLoad(id),
};

/** The API for a store's datasets, of which the first gets the bare field names. */
export function buildApi(datasets: readonly Dataset[]): GraphQLSchema {
  const query: Record<string, RootField> = {};
  const mutation: Record<string, RootField> = {};
  const subscription: Record<string, RootField> = {};
  const entities: EntityCount[] = [];
  for (const [index, dataset] of datasets.entries()) {
    const names = rootFieldNames(dataset.name, index === 0);
    const shown = shownOf(dataset);
    const filter = filterType(shown, datasets);
    const fields = { ...readFields(dataset, filter, havingType(shown, datasets)), ...writeFields(dataset, filter) };
    for (const field of ['getCount', 'dataset'] as const) query[names[field]] = fields[field];
    for (const field of ['ingest', 'replace', 'erase', 'void', 'amend', 'close', 'load', 'compact'] as const)
      if (fields[field]) mutation[names[field]] = fields[field];
    subscription[names.watchCount] = fields.watchCount;
    for (const dimension of shown.dimensions)
      if (dimension.entity) entities.push({ ...dimension.entity, dataset, dimension, getCount: fields.getCount });
  }
  const federation = entities.length > 0 && { _entities: entitiesField(entities), _service: serviceField(entities) };
  return new GraphQLSchema({
    query: new GraphQLObjectType({
      name: 'Query',
      description: 'Reads.',
      fields: { ...query, loads, sources, ...historyQueries, pins, ...federation },
    }),
    mutation: new GraphQLObjectType({
      name: 'Mutation',
      description: 'Writes.',
      fields: { ...mutation, cancelLoad, ...historyMutations },
    }),
    subscription: new GraphQLObjectType({
      name: 'Subscription',
      description: 'Live answers, over server-sent events.',
      fields: subscription,
    }),
  });
}
