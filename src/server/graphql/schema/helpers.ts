// Shorthands for building graphql-js types.
import { GraphQLEnumType, GraphQLList, GraphQLNonNull, type GraphQLNullableType } from 'graphql';

export function required<Type extends GraphQLNullableType>(type: Type): GraphQLNonNull<Type> {
  return new GraphQLNonNull(type);
}

/** `[Type!]`. */
export function listOf<Type extends GraphQLNullableType>(type: Type): GraphQLList<GraphQLNonNull<Type>> {
  return new GraphQLList(required(type));
}

export function enumOf(name: string, description: string, values: Readonly<Record<string, string>>): GraphQLEnumType {
  const described = Object.entries(values).map(([value, text]) => [value, { description: text }]);
  return new GraphQLEnumType({ name, description, values: Object.fromEntries(described) });
}

/** Builds a map of GraphQL fields or enum values, keyed by each item's name. */
export function byName<Item extends { readonly name: string }, Config>(
  items: readonly Item[],
  configure: (item: Item) => Config,
): Record<string, Config> {
  return Object.fromEntries(items.map((item) => [item.name, configure(item)]));
}
