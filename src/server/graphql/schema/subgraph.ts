// `_service`, which gives a gateway the schema to compose.
import {
  type ConstDirectiveNode,
  type DefinitionNode,
  GraphQLObjectType,
  type GraphQLSchema,
  GraphQLString,
  isTypeDefinitionNode,
  type ObjectTypeDefinitionNode,
  parse,
  print,
  printSchema,
  visit,
} from 'graphql';
import type { Entity } from '../../../model/schema/dataset.js';
import { required } from './helpers.js';
import type { RootField } from './read-fields.js';

const LINK = 'extend schema @link(url: "https://specs.apollo.dev/federation/v2.4", import: ["@key", "@shareable"])';
const ROOTS = ['Query', 'Mutation', 'Subscription'];
/**
 * Fields of these types are left out. They are for those who operate the store, and a gateway would merge their types with
 * a company's own of the same names.
 */
const OPERATING_TYPES = [
  'Plan',
  'Dataset',
  'Load',
  'Change',
  'Snapshot',
  'KafkaSource',
  'DatasetPin',
  '_Service',
  '_Entity',
];

function typesNamedIn(node: Parameters<typeof visit>[0]): string[] {
  const names: string[] = [];
  visit(node, { NamedType: ({ name }) => void names.push(name.value) });
  return names;
}

function directive(text: string): ConstDirectiveNode[] {
  return [...((parse(`type T ${text}`).definitions[0] as ObjectTypeDefinitionNode).directives ?? [])];
}

function subgraphSdl(schema: GraphQLSchema, entities: readonly Entity[]): string {
  const { definitions } = visit(parse(printSchema(schema)), {
    FieldDefinition: ({ type }) => (OPERATING_TYPES.includes(typesNamedIn(type)[0]) ? null : undefined),
    ObjectTypeDefinition: {
      leave(node) {
        const entity = entities.find(({ type }) => type === node.name.value);
        if (ROOTS.includes(node.name.value)) return undefined;
        return { ...node, directives: directive(entity ? `@key(fields: "${entity.key}")` : '@shareable') };
      },
    },
  });
  const types = new Map(definitions.filter(isTypeDefinitionNode).map((node) => [node.name.value, node]));
  const reached = new Set([...ROOTS, ...entities.map(({ type }) => type)]);
  for (const name of reached)
    for (const used of types.has(name) ? typesNamedIn(types.get(name) as DefinitionNode) : []) reached.add(used);
  return [LINK, ...[...types].flatMap(([name, node]) => (reached.has(name) ? print(node) : []))].join('\n\n');
}

export function serviceField(entities: readonly Entity[]): RootField {
  let sdl: string | undefined;
  const Service = new GraphQLObjectType({ name: '_Service', fields: { sdl: { type: required(GraphQLString) } } });
  return {
    type: required(Service),
    description: 'For a gateway: the schema of this subgraph.',
    resolve(_root, _args, _context, { schema }) {
      sdl ??= subgraphSdl(schema, entities);
      return { sdl };
    },
  };
}
