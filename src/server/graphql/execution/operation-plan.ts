// Works out an operation's fields, arguments and types once, so that neither list items nor later requests with the same
// text repeat that work.
import {
  type DirectiveNode,
  defaultFieldResolver,
  type ExecutionArgs,
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLField,
  type GraphQLFieldResolver,
  type GraphQLLeafType,
  GraphQLList,
  GraphQLNonNull,
  GraphQLObjectType,
  type GraphQLOutputType,
  type GraphQLResolveInfo,
  GraphQLUnionType,
  getOperationAST,
  type InlineFragmentNode,
  Kind,
  type OperationDefinitionNode,
  SchemaMetaFieldDef,
  type SelectionSetNode,
  TypeMetaFieldDef,
  TypeNameMetaFieldDef,
} from 'graphql';
import { type ArgumentsReader, holdsVariable, prepareArguments, type Variables } from './arguments.js';
import { isIncluded } from './directives.js';

export interface PlannedField {
  /** The field's name in the response. */
  readonly key: string;
  readonly resolve: GraphQLFieldResolver<unknown, unknown>;
  readonly args: object;
  /** Shared by all items of a list, so it has no `path`. */
  readonly info: GraphQLResolveInfo;
  readonly isRequired: boolean;
  /** Whether a field above it is nullable, so that its error need not fail the whole request. */
  readonly isUnderNullable: boolean;
  /** Whether it or a field beside it has the alias `__proto__`. */
  readonly isBesideProtoKey: boolean;
  readonly isIntrospection: boolean;
  readonly isList: boolean;
  /** Whether an item may be null. An error in an item fails the whole list all the same. */
  readonly hasNullableItems: boolean;
  /** If so, `subfields` has those of every member type. */
  readonly isUnion: boolean;
  /** The type of the field or of its items, if that is a scalar or an enum. Otherwise `subfields` applies. */
  readonly leafType: GraphQLLeafType | undefined;
  readonly subfields: readonly PlannedField[];
  /** The fields at any depth below it. */
  readonly fieldsPerItem: number;
  /** Set if its arguments, or those of a field below it, depend on variables. */
  readonly readArguments: ArgumentsReader | undefined;
}

export interface OperationPlan {
  readonly isMutation: boolean;
  readonly fields: readonly PlannedField[];
}

interface Scope extends Pick<GraphQLResolveInfo, 'schema' | 'operation' | 'fragments' | 'variableValues'> {
  /** Whether a variable has decided which fields are selected. The plan then serves only one request. */
  isConditional: boolean;
}

const CHARACTERS_PER_KEPT_FIELD = 4;
const NO_VALUES = Object.freeze({});
const readNoArguments: ArgumentsReader = () => NO_VALUES;

function hasVariableArgument(node: FieldNode | DirectiveNode): boolean {
  return node.arguments?.some(({ value }) => holdsVariable(value)) === true;
}

/** Groups the selected fields by response key. */
function collectFields(
  type: GraphQLObjectType,
  sets: readonly (SelectionSetNode | undefined)[],
  scope: Scope,
): Map<string, FieldNode[]> {
  // The API has no interfaces, and at most one union.
  const collectFragment = ({ typeCondition, selectionSet }: InlineFragmentNode | FragmentDefinitionNode): void => {
    const name = typeCondition?.name.value ?? type.name;
    if (name === type.name || scope.schema.getType(name) instanceof GraphQLUnionType) collect(selectionSet);
  };
  const nodesOfKey = new Map<string, FieldNode[]>();
  let spread: Set<string> | undefined;
  const collect = (set: SelectionSetNode | undefined): void => {
    for (const node of set?.selections ?? []) {
      scope.isConditional ||= node.directives?.some(hasVariableArgument) === true;
      if (!isIncluded(node, scope.variableValues)) continue;
      if (node.kind === Kind.FIELD) {
        const key = (node.alias ?? node.name).value;
        nodesOfKey.set(key, [...(nodesOfKey.get(key) ?? []), node]);
      } else if (node.kind === Kind.INLINE_FRAGMENT) {
        collectFragment(node);
      } else if (!spread?.has(node.name.value)) {
        spread = (spread ?? new Set()).add(node.name.value);
        collectFragment(scope.fragments[node.name.value]);
      }
    }
  };
  for (const set of sets) collect(set);
  return nodesOfKey;
}

function nullableOf(type: GraphQLOutputType): GraphQLOutputType {
  return type instanceof GraphQLNonNull ? type.ofType : type;
}

type Field = GraphQLField<unknown, unknown>;

const META_FIELDS = new Map<string, Field>(
  [TypeNameMetaFieldDef, SchemaMetaFieldDef, TypeMetaFieldDef].map((field) => [field.name, field]),
);

/** Where a field stands in the operation. */
interface Position {
  readonly parentType: GraphQLObjectType;
  readonly isUnderNullable: boolean;
  readonly isBesideProtoKey: boolean;
}

/** For a variable that is null where it must not be. That is an error of the field, if it is reached. */
function failingWith(error: unknown): PlannedField['resolve'] {
  return () => {
    throw error;
  };
}

function planField(position: Position, key: string, fieldNodes: FieldNode[], scope: Scope): PlannedField {
  const { parentType, isUnderNullable, isBesideProtoKey } = position;
  const fieldName = fieldNodes[0].name.value;
  const definition = META_FIELDS.get(fieldName) ?? parentType.getFields()[fieldName];
  const returnType = definition.type;
  const nullable = nullableOf(returnType);
  const isRequired = nullable !== returnType;
  const isList = nullable instanceof GraphQLList;
  const type = isList ? nullableOf(nullable.ofType) : nullable;
  const isUnion = type instanceof GraphQLUnionType;
  const objectTypes = isUnion ? type.getTypes() : type instanceof GraphQLObjectType ? [type] : [];
  let { resolve = defaultFieldResolver } = definition;
  let readArguments = readNoArguments;
  let subfields: readonly PlannedField[] = [];
  try {
    if (definition.args.length > 0) readArguments = prepareArguments(definition, fieldNodes[0]);
    const sets = fieldNodes.map(({ selectionSet }) => selectionSet);
    subfields = objectTypes.flatMap((each) => planFields(each, sets, isUnderNullable || !isRequired, scope));
  } catch (error) {
    resolve = failingWith(error);
  }
  const usesVariables = hasVariableArgument(fieldNodes[0]) || subfields.some((field) => field.readArguments);
  const { schema, operation, fragments } = scope;
  // A plan that is kept must not hold on to a request's variables.
  const variableValues = scope.isConditional ? scope.variableValues : NO_VALUES;
  const info = { fieldName, fieldNodes, returnType, parentType, schema, operation, fragments, variableValues };
  return {
    key,
    resolve,
    args: usesVariables ? NO_VALUES : readArguments(NO_VALUES),
    readArguments: usesVariables ? readArguments : undefined,
    info: info as unknown as GraphQLResolveInfo,
    isRequired,
    isUnderNullable,
    isBesideProtoKey,
    isIntrospection: parentType.name.startsWith('__'),
    isList,
    hasNullableItems: isList && type === nullable.ofType,
    isUnion,
    leafType: objectTypes.length > 0 ? undefined : (type as GraphQLLeafType),
    subfields,
    fieldsPerItem: subfields.reduce((sum, { fieldsPerItem }) => sum + 1 + fieldsPerItem, 0),
  };
}

function planFields(
  parentType: GraphQLObjectType,
  sets: readonly (SelectionSetNode | undefined)[],
  isUnderNullable: boolean,
  scope: Scope,
): PlannedField[] {
  const nodesOfKey = collectFields(parentType, sets, scope);
  const position = { parentType, isUnderNullable, isBesideProtoKey: nodesOfKey.has('__proto__') };
  return Array.from(nodesOfKey, ([key, nodes]) => planField(position, key, nodes, scope));
}

function withVariables(field: PlannedField, variableValues: Variables): PlannedField {
  if (!field.readArguments) return field;
  const subfields = field.subfields.map((subfield) => withVariables(subfield, variableValues));
  const info = { ...field.info, variableValues };
  try {
    return { ...field, args: field.readArguments(variableValues), info, subfields };
  } catch (error) {
    return { ...field, resolve: failingWith(error) };
  }
}

/** A document belongs to one server, and so to one schema. */
const keptFields = new WeakMap<OperationDefinitionNode, readonly PlannedField[]>();

function rootFieldsOf(
  { schema, document }: ExecutionArgs,
  operation: OperationDefinitionNode,
  variableValues: Variables,
): readonly PlannedField[] {
  const kept = keptFields.get(operation);
  if (kept) return kept;
  const rootType = schema.getRootType(operation.operation) as GraphQLObjectType;
  const fragments: Record<string, FragmentDefinitionNode> = Object.create(null);
  for (const node of document.definitions) {
    if (node.kind === Kind.FRAGMENT_DEFINITION) fragments[node.name.value] = node;
  }
  const scope = { schema, operation, fragments, variableValues, isConditional: false };
  const fields = planFields(rootType, [operation.selectionSet], false, scope);
  // Documents are cached up to a total length of text, and fragments can make a short text into many fields.
  const size = fields.reduce((sum, { fieldsPerItem }) => sum + 1 + fieldsPerItem, 0);
  if (!scope.isConditional && size * CHARACTERS_PER_KEPT_FIELD <= (document.loc?.end ?? 0))
    keptFields.set(operation, fields);
  return fields;
}

/** Plans an operation of a valid document. Undefined if a directive of a root field has a null condition. */
export function planOperation(args: ExecutionArgs, variableValues: Variables): OperationPlan | undefined {
  const operation = getOperationAST(args.document, args.operationName) as OperationDefinitionNode;
  try {
    const fields = rootFieldsOf(args, operation, variableValues).map((field) => withVariables(field, variableValues));
    return { isMutation: operation.operation === 'mutation', fields };
  } catch {
    return undefined;
  }
}
