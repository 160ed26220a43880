// The arguments of a page. A count's selections are searched for cursors, which decide the version that all its fields read.
import {
  assertObjectType,
  type FieldNode,
  type GraphQLFieldConfigArgumentMap,
  GraphQLInt,
  type GraphQLResolveInfo,
  GraphQLString,
  getArgumentValues,
  getNamedType,
} from 'graphql';
import type { Dataset } from '../../../model/schema/dataset.js';
import type { FieldUse } from '../../../query/paging/count-version.js';
import { PAGE_SIZE_MAX } from '../../../query/paging/page.js';
import { formatCount } from '../../../util/errors.js';
import { readGaugeUse, subfields } from './selections.js';

const FIELDS_WITHOUT_AGGREGATES = ['__typename', 'plan'];

type PageArguments = FieldUse['laterPages'][number];

export const pageArguments: GraphQLFieldConfigArgumentMap = {
  first: {
    type: GraphQLInt,
    defaultValue: 100,
    description: `The size of the page, up to ${formatCount(PAGE_SIZE_MAX)}.`,
  },
  after: {
    type: GraphQLString,
    description:
      "The previous page's `pageInfo.endCursor`. The whole count then reads that page's version of the data.",
  },
};

const responseName = ({ alias, name }: FieldNode): string => (alias ?? name).value;
const isPaged = ({ name }: FieldNode): boolean => name.value === 'groups' || name.value === 'events';

function argumentsOf(field: FieldNode, { returnType, variableValues }: GraphQLResolveInfo): PageArguments {
  return getArgumentValues(
    assertObjectType(getNamedType(returnType)).getFields()[field.name.value],
    field,
    variableValues,
  );
}

/** Requests share a list of field nodes only if they select the same fields. */
const useWithoutPages = new WeakMap<readonly FieldNode[], FieldUse>();

/** `info` must belong to a field that returns a count. */
export function readFieldUse(dataset: Dataset, info: GraphQLResolveInfo): FieldUse {
  const known = useWithoutPages.get(info.fieldNodes);
  if (known) return known;
  const fields = info.fieldNodes.flatMap((node) => subfields(node, info));
  const laterPages: PageArguments[] = [];
  let hasOtherAggregates = false;
  for (const field of fields) {
    const args = isPaged(field) ? argumentsOf(field, info) : undefined;
    if (typeof args?.after === 'string') {
      // GraphQL merges the selections of fields that have one name in the response.
      const merged = fields.filter((other) => responseName(other) === responseName(field));
      laterPages.push({ ...args, gauges: readGaugeUse(dataset, merged, info).gauges });
    } else hasOtherAggregates ||= !FIELDS_WITHOUT_AGGREGATES.includes(field.name.value);
  }
  const fieldUse = { laterPages, hasOtherAggregates, ...readGaugeUse(dataset, info.fieldNodes, info) };
  if (!fields.some(isPaged)) useWithoutPages.set(info.fieldNodes, fieldUse);
  return fieldUse;
}
