// Coerces an operation's variables as graphql-js does, but checks a list of events without copying it.
import {
  coerceInputValue,
  GraphQLInputObjectType,
  type GraphQLInputType,
  GraphQLList,
  GraphQLNonNull,
  GraphQLScalarType,
  type GraphQLSchema,
  getNullableType,
  type OperationDefinitionNode,
  typeFromAST,
  valueFromAST,
} from 'graphql';

type Input = Readonly<Record<string, unknown>>;

interface ScalarField {
  readonly name: string;
  readonly type: GraphQLScalarType;
  readonly isRequired: boolean;
}

/** An input type whose fields are all scalars without defaults, as an event's are. */
interface FlatType {
  readonly fieldOfName: ReadonlyMap<string, ScalarField>;
  readonly requiredCount: number;
}

function invalid(): never {
  throw new Error('A variable is invalid.');
}

/** The item type of `[Item!]`, if it is flat. */
function flatItemType(type: GraphQLInputType): FlatType | undefined {
  const list = type instanceof GraphQLNonNull ? type.ofType : type;
  const item = list instanceof GraphQLList && list.ofType instanceof GraphQLNonNull && list.ofType.ofType;
  if (!(item instanceof GraphQLInputObjectType)) return undefined;
  const fieldOfName = new Map<string, ScalarField>();
  let requiredCount = 0;
  for (const { name, type: fieldType, defaultValue } of Object.values(item.getFields())) {
    const scalar = getNullableType(fieldType);
    if (!(scalar instanceof GraphQLScalarType) || defaultValue !== undefined) return undefined;
    fieldOfName.set(name, { name, type: scalar, isRequired: scalar !== fieldType });
    if (scalar !== fieldType) requiredCount++;
  }
  return { fieldOfName, requiredCount };
}

/** An item is copied only if coercion changes one of its values, as it does a number given for an `ID`. */
function coerceFlatItems(items: readonly unknown[], { fieldOfName, requiredCount }: FlatType): Input[] {
  // Items nearly always have their fields in one order, so the previous item's field saves a look-up by name.
  const fieldAt: ScalarField[] = [];
  return items.map((item) => {
    if (typeof item !== 'object' || item === null || Array.isArray(item)) invalid();
    let coerced = item as Record<string, unknown>;
    let position = 0;
    let required = 0;
    for (const name in item) {
      if (fieldAt[position]?.name !== name) fieldAt[position] = fieldOfName.get(name) ?? invalid();
      const { type, isRequired } = fieldAt[position++];
      const given = (item as Input)[name];
      if (given === null) continue;
      if (isRequired) required++;
      const value = type.parseValue(given);
      if (value === given) continue;
      if (coerced === item) coerced = Object.assign(Object.create(null), item);
      coerced[name] = value;
    }
    return required === requiredCount ? coerced : invalid();
  });
}

/** `inputs` must be parsed JSON. Throws if a variable is invalid, with an error that is not meant for clients. */
export function coerceVariables(
  schema: GraphQLSchema,
  { variableDefinitions = [] }: OperationDefinitionNode,
  inputs: Input,
): Record<string, unknown> {
  const values: Record<string, unknown> = Object.create(null);
  for (const { variable, type: typeNode, defaultValue } of variableDefinitions) {
    const name = variable.name.value;
    const type = typeFromAST(schema, typeNode) as GraphQLInputType;
    if (Object.hasOwn(inputs, name)) {
      const input = inputs[name];
      const itemType = Array.isArray(input) && flatItemType(type);
      values[name] = itemType ? coerceFlatItems(input, itemType) : coerceInputValue(input, type, invalid);
    } else if (defaultValue) values[name] = valueFromAST(defaultValue, type);
    else if (type instanceof GraphQLNonNull) invalid();
  }
  return values;
}
