// Works out an operation's fields, arguments and types once for a request, so that list items do not repeat that work.
import {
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
  getArgumentValues,
  getOperationAST,
  Kind,
  type SelectionSetNode,
  TypeNameMetaFieldDef,
} from 'graphql';
import { coerceVariables } from './coerce-variables.js';
import { isIncluded } from './directives.js';

export interface PlannedField {
  /** The field's name in the response. */
  readonly key: string;
  readonly resolve: GraphQLFieldResolver<unknown, unknown>;
  readonly args: object;
  /** Shared by all items of a list, so it has no `path`. */
  readonly info: GraphQLResolveInfo;
  readonly isRequired: boolean;
  readonly isList: boolean;
  /** The type of the field or of its items, if that is a scalar or an enum. Otherwise `subfields` applies. */
  readonly leafType: GraphQLLeafType | undefined;
  readonly subfields: readonly PlannedField[];
}

export interface OperationPlan {
  readonly isMutation: boolean;
  readonly fields: readonly PlannedField[];
}

type Scope = Pick<GraphQLResolveInfo, 'schema' | 'operation' | 'fragments' | 'variableValues'>;

const NO_ARGUMENTS = Object.freeze({});

/** Groups the selected fields by response key. The API has only object types, so every valid fragment applies. */
function collectFields(sets: readonly (SelectionSetNode | undefined)[], scope: Scope): Map<string, FieldNode[]> {
  const nodesOfKey = new Map<string, FieldNode[]>();
  let spread: Set<string> | undefined;
  const collect = (set: SelectionSetNode | undefined): void => {
    for (const node of set?.selections ?? []) {
      if (!isIncluded(node, scope.variableValues)) continue;
      if (node.kind === Kind.FIELD) {
        const key = (node.alias ?? node.name).value;
        nodesOfKey.set(key, [...(nodesOfKey.get(key) ?? []), node]);
      } else if (node.kind === Kind.INLINE_FRAGMENT) {
        collect(node.selectionSet);
      } else if (!spread?.has(node.name.value)) {
        spread = (spread ?? new Set()).add(node.name.value);
        collect(scope.fragments[node.name.value].selectionSet);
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

const narrowedFields = new WeakMap<FieldNode, { readonly whole: Field; readonly narrowed: Field }>();

/** `getCount` has an argument for each dimension, and going through all that a query omits would cost more than the rest. */
function argumentsOf(field: Field, node: FieldNode, { variableValues }: Scope): object {
  if (field.args.length === 0) return NO_ARGUMENTS;
  let known = narrowedFields.get(node);
  if (known?.whole !== field) {
    const given = new Set(node.arguments?.map(({ name }) => name.value));
    const args = field.args.filter(({ name, defaultValue }) => given.has(name) || defaultValue !== undefined);
    known = { whole: field, narrowed: { ...field, args } };
    narrowedFields.set(node, known);
  }
  return getArgumentValues(known.narrowed, node, variableValues);
}

function planField(
  parentType: GraphQLObjectType,
  key: string,
  fieldNodes: FieldNode[],
  scope: Scope,
): PlannedField | undefined {
  const fieldName = fieldNodes[0].name.value;
  const definition = fieldName === '__typename' ? TypeNameMetaFieldDef : parentType.getFields()[fieldName];
  // Only introspection has no definition here. The key `__proto__` cannot be assigned to a plain object.
  if (!definition || key === '__proto__') return undefined;
  const returnType = definition.type;
  const nullable = nullableOf(returnType);
  const isList = nullable instanceof GraphQLList;
  // The API's lists are all `[Type!]`.
  const type = isList ? nullableOf(nullable.ofType) : nullable;
  const isObject = type instanceof GraphQLObjectType;
  const sets = fieldNodes.map(({ selectionSet }) => selectionSet);
  const subfields = isObject ? planFields(type, sets, scope) : [];
  if (!subfields) return undefined;
  const { schema, operation, fragments, variableValues } = scope;
  const info = { fieldName, fieldNodes, returnType, parentType, schema, operation, fragments, variableValues };
  return {
    key,
    resolve: definition.resolve ?? defaultFieldResolver,
    args: argumentsOf(definition, fieldNodes[0], scope),
    info: info as unknown as GraphQLResolveInfo,
    isRequired: nullable !== returnType,
    isList,
    leafType: isObject ? undefined : (type as GraphQLLeafType),
    subfields,
  };
}

function planFields(
  type: GraphQLObjectType,
  sets: readonly (SelectionSetNode | undefined)[],
  scope: Scope,
): PlannedField[] | undefined {
  const fields: PlannedField[] = [];
  for (const [key, nodes] of collectFields(sets, scope)) {
    const field = planField(type, key, nodes, scope);
    if (!field) return undefined;
    fields.push(field);
  }
  return fields;
}

/**
 * Plans a query or mutation of a valid document. Returns undefined for what is left to the standard executor:
 * introspection, and any fault in the operation's name, variables or arguments, which that executor then reports.
 */
export function planOperation(args: ExecutionArgs): OperationPlan | undefined {
  const { schema, document } = args;
  const operation = getOperationAST(document, args.operationName);
  const rootType = operation && schema.getRootType(operation.operation);
  if (!operation || !rootType) return undefined;
  const fragments: Record<string, FragmentDefinitionNode> = Object.create(null);
  for (const node of document.definitions) {
    if (node.kind === Kind.FRAGMENT_DEFINITION) fragments[node.name.value] = node;
  }
  try {
    const variableValues = coerceVariables(schema, operation, args.variableValues ?? {});
    const fields = planFields(rootType, [operation.selectionSet], { schema, operation, fragments, variableValues });
    return fields && { isMutation: operation.operation === 'mutation', fields };
  } catch {
    return undefined;
  }
}
