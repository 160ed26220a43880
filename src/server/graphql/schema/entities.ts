// The part of Apollo Federation's subgraph contract that `@entity` asks for: `_entities`, and the types that it returns.
import {
  type FieldNode,
  type GraphQLFieldConfig,
  GraphQLList,
  GraphQLObjectType,
  type GraphQLResolveInfo,
  GraphQLScalarType,
  GraphQLUnionType,
} from 'graphql';
import type { Dataset, Dimension, Entity } from '../../../model/schema/dataset.js';
import { PAGE_SIZE_MAX } from '../../../query/paging/page.js';
import type { ResultRow } from '../../../query/result/result-set.js';
import { badInput, formatCount, limitExceeded, quote } from '../../../util/errors.js';
import { groupBy } from '../../../util/lists.js';
import { andThen, type PromiseOrValue } from '../../../util/promise-or-value.js';
import type { Context } from '../context.js';
import { listOf, required } from './helpers.js';
import { readFieldUse } from './paging.js';
import type { RootField } from './read-fields.js';
import { SCALAR_OF } from './scalars.js';
import { subfields } from './selections.js';

/** A count that is added to an entity. */
export interface EntityCount extends Entity {
  readonly dataset: Dataset;
  readonly dimension: Dimension;
  readonly getCount: RootField;
}

type RowOfKey = (key: unknown) => PromiseOrValue<ResultRow>;

/** The entities of one type in one list. */
interface Batch {
  readonly keys: unknown[];
  /** By the count's place in the query. */
  readonly counts: Map<readonly FieldNode[], PromiseOrValue<RowOfKey>>;
}

interface Representation {
  readonly __typename: string;
  readonly key: unknown;
  readonly batch: Batch;
}

const Any = new GraphQLScalarType({ name: '_Any', description: 'An entity, as its `__typename` and its key.' });

function countField({ dataset, dimension, getCount }: EntityCount): GraphQLFieldConfig<Representation, Context> {
  const { [dimension.name]: _, ...args } = getCount.args ?? {};
  const namesIn = (info: GraphQLResolveInfo): string[] =>
    info.fieldNodes.flatMap((node) => subfields(node, info)).map(({ name }) => name.value);
  return {
    // Nullable, so that an entity outside the caller's pin does not fail the others.
    type: (getCount.type as ReturnType<typeof required<GraphQLObjectType>>).ofType,
    args,
    description: `Counts the events of ${dataset.name} whose ${dimension.name} is this one.`,
    resolve({ key, batch: { keys, counts } }, given, { operation }, info) {
      let rows = counts.get(info.fieldNodes);
      if (!rows) {
        operation.budget.chargeFilter(given.where);
        const each = { dimension: dimension.name, keys, selected: namesIn(info) };
        rows = operation.access.countEach(dataset, given, readFieldUse(dataset, info), each);
        counts.set(info.fieldNodes, rows);
        // Later entities then need no promise. A failure reaches each of them through `rows`.
        if (rows instanceof Promise) rows.then((ready) => counts.set(info.fieldNodes, ready)).catch(() => undefined);
      }
      return andThen(rows, (rowOf) => rowOf(key));
    },
  };
}

function entityType(counts: readonly EntityCount[]): GraphQLObjectType<Representation, Context> {
  const [{ type: name, key, dimension }] = counts;
  return new GraphQLObjectType({
    name,
    fields: {
      [key]: { type: required(SCALAR_OF[dimension.type]), resolve: (entity) => entity.key },
      ...Object.fromEntries(counts.map((count) => [count.field, countField(count)])),
    },
  });
}

function readRepresentations(given: readonly Record<string, unknown>[], counts: readonly EntityCount[]) {
  if (given.length > PAGE_SIZE_MAX)
    throw limitExceeded(`There are more than ${formatCount(PAGE_SIZE_MAX)} representations. Ask for a page at a time.`);
  const batches = new Map<string, Batch>();
  return given.map((representation, index): Representation => {
    const count = counts.find(({ type }) => type === representation.__typename);
    if (!count)
      throw badInput(
        `representations[${index}] has the __typename ${quote(representation.__typename)}. Give one that an @entity names.`,
      );
    const { type, key: name, dimension } = count;
    let key: unknown;
    try {
      key = SCALAR_OF[dimension.type].parseValue(representation[name]);
    } catch {
      throw badInput(
        `representations[${index}].${name} is ${quote(representation[name])}. Give a value of type ${dimension.type}.`,
      );
    }
    const batch: Batch = batches.get(type) ?? { keys: [], counts: new Map() };
    batches.set(type, batch);
    batch.keys.push(key);
    return { __typename: type, key, batch };
  });
}

export function entitiesField(counts: readonly EntityCount[]): RootField {
  const types = groupBy(counts, ({ type }) => type).map(entityType);
  return {
    type: required(new GraphQLList(new GraphQLUnionType({ name: '_Entity', types }))),
    description: 'For a gateway: the entities that it has the keys of.',
    args: { representations: { type: required(listOf(Any)) } },
    resolve: (_root, { representations }) => readRepresentations(representations, counts),
  };
}
