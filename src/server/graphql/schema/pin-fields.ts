// The root field that tells a token what it is pinned to. A client cannot work that out from a provider's claims.
import { GraphQLList, GraphQLObjectType, GraphQLString } from 'graphql';
import type { PinSummary } from '../../../engine/auth/pin.js';
import { listOf, required } from './helpers.js';
import type { RootField } from './read-fields.js';

const PinValuesType = new GraphQLObjectType({
  name: 'PinValues',
  description: 'The values of one dimension that a token may see.',
  fields: {
    name: { type: required(GraphQLString), description: 'The dimension.' },
    values: { type: required(new GraphQLList(GraphQLString)), description: 'Its values, as text. Null is no value.' },
  },
});

const DatasetPinType = new GraphQLObjectType<PinSummary>({
  name: 'DatasetPin',
  description: 'What a pinned token may see of one dataset.',
  fields: {
    dataset: { type: required(GraphQLString), description: "The dataset's name." },
    dimensions: { type: required(listOf(PinValuesType)), description: 'The dimensions that are pinned.' },
    internalFields: { type: required(listOf(GraphQLString)), description: 'The fields that are closed to it.' },
  },
});

export const pins: RootField = {
  type: listOf(DatasetPinType),
  description: "The token's pin in each dataset that is open to it, or null if the request has no pin.",
  resolve: (_root, _args, { operation }) => operation.access.pins(),
};
