// Reads the fields of a dataset's type. Like `definition.ts`, it throws GraphQL errors, which carry a line number.
import { readFileSync } from 'node:fs';

import {
  type ASTNode,
  buildASTSchema,
  type ConstDirectiveNode,
  type FieldDefinitionNode,
  type GraphQLDirective,
  GraphQLError,
  getArgumentValues,
  Kind,
  parse,
  print,
} from 'graphql';
import { quote, TallyError } from '../../util/errors.js';
import { suggest } from '../../util/suggestion.js';
import { parseDuration } from '../time/time.js';
import { Zone } from '../time/zone.js';
import { DECIMAL_DIGITS_MAX } from '../values/coerce.js';
import { RESERVED_DIMENSION_NAMES } from './api-names.js';
import type { Entity, Field, FieldRole, FieldType, Source } from './dataset.js';

export const DIRECTIVES = buildASTSchema(parse(readBundledSchema('directives')));

const DIMENSION_TYPES = ['Int', 'Long', 'String', 'ID', 'Boolean'];
const MEASURE_TYPES = ['Int', 'Long', 'Float', 'Decimal'];
const TIME_PARTS_MAX = 6;
const EVENT_ID_TYPES = ['ID', 'String', 'Int', 'Long'];

export interface DefinedField {
  readonly node: FieldDefinitionNode;
  readonly role: FieldRole;
  readonly field: Field;
  readonly windowMs: number;
}

export function refuse(node: ASTNode, message: string): never {
  throw new GraphQLError(message, { nodes: node });
}

/** Runs `check`, and rethrows a TallyError as a GraphQL error located at `node`. */
export function checkAt<Result>(node: ASTNode, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (error instanceof TallyError) refuse(node, error.message);
    throw error;
  }
}

export interface Use<Arguments> {
  readonly node: ConstDirectiveNode;
  readonly args: Arguments;
}

/** Each use of a directive, with its arguments. A null argument counts as left out. */
export function usesOf<Arguments>(
  name: string,
  owner: { readonly directives?: readonly ConstDirectiveNode[] },
): Use<Arguments>[] {
  const directive = DIRECTIVES.getDirective(name) as GraphQLDirective;
  return (owner.directives ?? [])
    .filter((node) => node.name.value === name)
    .map((node) => {
      const given = Object.entries(getArgumentValues(directive, node)).filter(([, value]) => value !== null);
      return { node, args: Object.fromEntries(given) as Arguments };
    });
}

/** Suggests a type only for an unknown name. A valid type in the wrong role is not a typo. */
function suggestType(type: string, choices: readonly string[]): string {
  return [...DIMENSION_TYPES, ...MEASURE_TYPES].includes(type) ? '' : suggest(type, choices);
}

/** `measureMark` is the directive that makes it a measure, if one does. */
function readRole(
  node: FieldDefinitionNode,
  type: string,
  measureMark: string | undefined,
  isEventId: boolean,
): FieldRole {
  const name = node.name.value;
  const isMeasure = measureMark !== undefined;
  if (isMeasure && isEventId) refuse(node, `${name} cannot be both a measure and the event id. Keep one of the two.`);
  if (isMeasure || isEventId) {
    const [directive, types] = isMeasure ? [measureMark, MEASURE_TYPES] : ['@eventId', EVENT_ID_TYPES];
    if (!types.includes(type))
      refuse(
        node,
        `${name} is ${type}, which ${directive} does not take. Use ${types.join(', ')}.${suggestType(type, types)}`,
      );
    return isMeasure ? 'measure' : 'eventId';
  }
  if (type === 'Timestamp') return 'time';
  if (MEASURE_TYPES.includes(type) && !DIMENSION_TYPES.includes(type)) {
    refuse(node, `${name} is a ${type}, which cannot be a dimension. Mark it @measure, or declare it as String.`);
  }
  if (!DIMENSION_TYPES.includes(type)) {
    refuse(
      node,
      `${name} is ${type}, which cannot be a dimension. Use ${DIMENSION_TYPES.join(', ')}.${suggestType(type, [...DIMENSION_TYPES, 'Timestamp'])}`,
    );
  }
  if (RESERVED_DIMENSION_NAMES.has(name)) {
    refuse(
      node,
      `"${name}" has a meaning in queries. Rename the field, and keep its column with @source(column: "${name}").`,
    );
  }
  return 'dimension';
}

function readScale(type: string, measure: Use<{ scale?: number }> | undefined): number {
  if (!measure) return 0;
  const { scale } = measure.args;
  if (type !== 'Decimal') {
    return scale === undefined ? 0 : refuse(measure.node, 'Only a Decimal has a scale. Drop it, or use Decimal.');
  }
  if (scale !== undefined && scale >= 0 && scale <= DECIMAL_DIGITS_MAX) return scale;
  return refuse(
    measure.node,
    `A Decimal needs its places, from 0 to ${DECIMAL_DIGITS_MAX}. Write @measure(scale: 2), say.`,
  );
}

function readSource(node: FieldDefinitionNode, role: FieldRole): Source {
  const [source] = usesOf<Source>('source', node);
  if (!source) return {};
  const { column, columns, format, timeZone } = source.args;
  if (role !== 'time' && (format ?? timeZone ?? columns) !== undefined) {
    refuse(source.node, 'Only the Timestamp field takes a format, a timeZone or columns. Drop it here.');
  }
  if (columns && (column !== undefined || columns.length < 2 || columns.length > TIME_PARTS_MAX))
    refuse(source.node, `Give either one column, or 2 to ${TIME_PARTS_MAX} columns such as ["date", "time"].`);
  if (timeZone !== undefined) checkAt(source.node, () => Zone.named(timeZone));
  return source.args;
}

/** Reads `@internal`, `@renamedFrom` and `@entity`. */
function readMarks(node: FieldDefinitionNode, role: FieldRole): Partial<Field> {
  const [internal] = usesOf('internal', node);
  const [renamed] = usesOf<{ name: string }>('renamedFrom', node);
  const [entity] = usesOf<Entity>('entity', node);
  if (internal && (role === 'time' || role === 'eventId'))
    refuse(internal.node, 'Only a dimension or a measure can be @internal. Drop it here.');
  if (entity && role !== 'dimension') refuse(entity.node, "Only a dimension can be an entity's key. Drop it here.");
  for (const { node: use, args } of [renamed, entity].filter(Boolean)) {
    const wrong = Object.values(args).find((name) => !/^(?!__)[_A-Za-z]\w*$/.test(name));
    if (wrong !== undefined) refuse(use, `${quote(wrong)} is not a GraphQL name. Use letters, digits and "_".`);
  }
  if (entity && entity.args.key === entity.args.field) refuse(entity.node, 'key and field are the same. Rename one.');
  return {
    ...(internal && { isInternal: true }),
    ...(renamed && { otherNames: [renamed.args.name] }),
    ...(entity && { entity: entity.args }),
  };
}

export function readField(node: FieldDefinitionNode): DefinedField {
  const name = node.name.value;
  if (name.startsWith('__')) refuse(node, `GraphQL reserves names that begin with "__". Rename ${name}.`);
  if (node.arguments?.length) refuse(node, `A dataset's field takes no arguments. Drop those of ${name}.`);
  const required = node.type.kind === Kind.NON_NULL_TYPE;
  const type = print(node.type.kind === Kind.NON_NULL_TYPE ? node.type.type : node.type);
  const [measure] = usesOf<{ scale?: number }>('measure', node);
  const [eventId] = usesOf<{ window: string }>('eventId', node);
  const [gauge] = usesOf<{ per: string[] }>('gauge', node);
  const role = readRole(node, type, gauge ? '@gauge' : measure && '@measure', eventId !== undefined);
  const field: Field = {
    name,
    type: type as FieldType,
    required: required || role === 'time',
    scale: readScale(type, measure ?? (gauge && { node: gauge.node, args: {} })),
    source: readSource(node, role),
    description: node.description?.value,
    ...gauge?.args,
    ...readMarks(node, role),
  };
  return { node, role, field, windowMs: eventId ? checkAt(eventId.node, () => parseDuration(eventId.args.window)) : 0 };
}

/** The text of a file that ships in `schema/`. */
export function readBundledSchema(name: 'default' | 'demo' | 'directives'): string {
  return readFileSync(new URL(`../../../schema/${name}.graphql`, import.meta.url), 'utf8');
}
