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

/** One GraphQL field or value for each of a dataset's fields. */
export function byName<Item extends { readonly name: string }, Config>(
  items: readonly Item[],
  configure: (item: Item) => Config,
): Record<string, Config> {
  return Object.fromEntries(items.map((item) => [item.name, configure(item)]));
}
