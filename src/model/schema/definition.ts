// Reads dataset definitions from GraphQL SDL.

import {
  type DefinitionNode,
  type DocumentNode,
  GraphQLError,
  isEnumType,
  isTypeDefinitionNode,
  Kind,
  type ObjectTypeDefinitionNode,
  parse,
  print,
  visit,
} from 'graphql';
import { validateSDL } from 'graphql/validation/validate.js';
import { badInput } from '../../util/errors.js';
import { suggest } from '../../util/suggestion.js';
import { parseDuration } from '../time/time.js';
import type { Dataset, Dimension, Field, FieldRole, Measure, PartitionOptions } from './dataset.js';
import { checkAt, DIRECTIVES, readBundledSchema, readField, refuse, usesOf } from './definition-fields.js';
import { checkPartitionOptions, dimensionsNamed } from './partition-options.js';

const FIELDS_MAX = 256;
const INDEXES_MAX = 32;

type Unindexed = Omit<Dataset, 'indexes' | 'partition'>;

function readIndexes(node: ObjectTypeDefinitionNode, dataset: Unindexed): (readonly string[])[] {
  const uses = usesOf<{ on: string[] }>('index', node);
  if (uses.length > INDEXES_MAX) refuse(node, `A dataset has at most ${INDEXES_MAX} indexes. Drop the least used.`);
  for (const use of uses) checkAt(use.node, () => dimensionsNamed(dataset, use.args.on));
  return uses.map(({ args }) => args.on);
}

function readPartition(node: ObjectTypeDefinitionNode, dataset: Unindexed): PartitionOptions {
  const [use] = usesOf<PartitionOptions>('partition', node);
  if (!use) return {};
  // Bounds are taken as written, since a JavaScript number would round a large Long.
  const written = use.node.arguments?.find(({ name }) => name.value === 'bounds')?.value;
  const bounds = (written?.kind === Kind.LIST ? written.values : [written]).map((bound) =>
    bound && 'value' in bound ? String(bound.value) : '',
  );
  const options = use.args.bounds ? { ...use.args, bounds } : use.args;
  checkAt(use.node, () => checkPartitionOptions(dataset, options));
  return options;
}

function readDataset(node: ObjectTypeDefinitionNode, text: string): Dataset {
  const name = node.name.value;
  const [settings] = usesOf<Pick<Dataset, 'granularity' | 'timeUnit'> & { retention?: string | null }>('dataset', node);
  if (!settings) refuse(node.name, `${name} is not marked as a dataset. Write "type ${name} @dataset".`);
  if (name.startsWith('__')) refuse(node.name, `GraphQL reserves names that begin with "__". Rename ${name}.`);
  const fields = (node.fields ?? []).map(readField);
  if (fields.length > FIELDS_MAX) refuse(node.name, `A dataset has at most ${FIELDS_MAX} fields. Drop the least used.`);
  const names = fields.map(({ field }) => field.name);
  for (const { node: renamed, field } of fields) {
    const [former] = field.otherNames ?? [];
    if (names.includes(former))
      refuse(renamed, `${field.name} was ${former}, which keeps that meaning. Give the other field a new name.`);
    if (former !== undefined) names.push(former);
  }
  const having = (role: FieldRole) => fields.filter((field) => field.role === role);
  const [time, secondTime] = having('time');
  const [eventId, secondEventId] = having('eventId');
  if (!time) refuse(node.name, `${name} has no time. Add a field such as "timestamp: Timestamp!".`);
  if (secondTime) refuse(secondTime.node, `${name} already has its Timestamp, ${time.field.name}. Keep only one.`);
  if (secondEventId)
    refuse(secondEventId.node, `${name} already has its event id, ${eventId.field.name}. Keep only one.`);
  const { retention, ...units } = settings.args;
  const dataset: Unindexed = {
    name,
    description: node.description?.value,
    ...units,
    retentionMs: typeof retention === 'string' ? checkAt(settings.node, () => parseDuration(retention)) : undefined,
    time: time.field as Field<'Timestamp'>,
    dimensions: having('dimension').map(({ field }) => field as Dimension),
    measures: having('measure').map(({ field }) => field as Measure),
    eventId: eventId && { field: eventId.field as Dimension, windowMs: eventId.windowMs },
    keepsEvents: eventId !== undefined,
    sdl: text.slice(node.loc?.start, node.loc?.end),
  };
  for (const field of node.fields ?? [])
    for (const use of usesOf<{ per: string[] }>('gauge', field))
      if (use.args.per.length > 0) checkAt(use.node, () => dimensionsNamed(dataset, use.args.per));
  return { ...dataset, indexes: readIndexes(node, dataset), partition: readPartition(node, dataset) };
}

/** Whether `node` redeclares one of our directives or types, which a file may do to satisfy editors. */
function isOurDeclaration(node: DefinitionNode): boolean {
  if (node.kind === Kind.DIRECTIVE_DEFINITION) return DIRECTIVES.getDirective(node.name.value) !== undefined;
  const isOtherType = isTypeDefinitionNode(node) && node.kind !== Kind.OBJECT_TYPE_DEFINITION;
  return isOtherType && DIRECTIVES.getType(node.name.value) !== undefined;
}

/** GraphQL's own message for a wrong enum value does not list the right ones. */
function checkEnumArguments(type: ObjectTypeDefinitionNode): void {
  for (const use of type.directives ?? []) {
    for (const { name, value } of use.arguments ?? []) {
      const argument = DIRECTIVES.getDirective(use.name.value)?.args.find((known) => known.name === name.value);
      const expected = DIRECTIVES.getType(String(argument?.type).replace('!', ''));
      if (!isEnumType(expected) || value.kind === Kind.NULL || expected.getValue(print(value))) continue;
      const choices = expected.getValues().map((choice) => choice.name);
      refuse(
        value,
        `${name.value} cannot be ${print(value)}. Choose from: ${choices.join(', ')}.${suggest(print(value), choices)}`,
      );
    }
  }
}

/** GraphQL suggests a name for a mistyped argument, but not for a mistyped directive. */
function checkDirectiveNames(document: DocumentNode): void {
  const known = DIRECTIVES.getDirectives().map(({ name }) => `@${name}`);
  visit(document, {
    Directive(node) {
      const name = `@${node.name.value}`;
      if (!known.includes(name)) refuse(node, `Unknown directive "${name}".${suggest(name, known) || ' Remove it.'}`);
    },
  });
}

function readDatasets(text: string): Dataset[] {
  const types = parse(text).definitions.flatMap((node) => {
    if (isOurDeclaration(node)) return [];
    if (node.kind === Kind.OBJECT_TYPE_DEFINITION) return [node];
    return refuse(node, 'A definition holds only types marked @dataset. Remove this.');
  });
  if (types.length === 0) throw new GraphQLError('There is no dataset. Add a type marked @dataset.');
  const document: DocumentNode = { kind: Kind.DOCUMENT, definitions: types };
  checkDirectiveNames(document);
  const [fault] = validateSDL(document, DIRECTIVES).filter(({ nodes }) => nodes?.[0].kind !== Kind.NAMED_TYPE);
  if (fault) throw fault;
  types.forEach(checkEnumArguments);
  return types.map((node) => readDataset(node, text));
}

/** `origin` identifies the text in error messages, and is usually a file's path. */
export function parseDefinition(text: string, origin: string): Dataset[] {
  try {
    return readDatasets(text);
  } catch (error) {
    if (!(error instanceof GraphQLError)) throw error;
    const line = error.locations?.at(-1)?.line;
    throw badInput(`${origin}${line ? `, line ${line}` : ''}: ${error.message}`);
  }
}

export function defaultDataset(): Dataset {
  return parseDefinition(readBundledSchema('default'), 'The default dataset')[0];
}
