// Finds the datasets by introspection.
import { type Granularity, isGranularity } from '../view/granularity.js';
import type { Client } from './client.js';

export interface Field {
  readonly name: string;
  /** The name of its GraphQL scalar type. */
  readonly type: string;
}

export interface Dataset {
  readonly name: string;
  /** Commands use the first dataset unless they are given another. */
  readonly isFirst: boolean;
  readonly getCount: string;
  readonly watchCount: string;
  readonly summary: string;
  readonly stored: Granularity;
  readonly dimensions: readonly Field[];
  readonly measures: readonly string[];
  readonly gauges: readonly string[];
  /** The fields of a listed event. A dataset that keeps no events has none. */
  readonly eventFields: readonly Field[];
  /** What the token is pinned to, in words. */
  readonly pin?: string;
}

interface TypeReference {
  readonly name: string | null;
  readonly ofType: { readonly name: string | null } | null;
}

interface Introspection {
  readonly __schema: {
    readonly queryType: {
      fields: { name: string; type: TypeReference; args: { name: string; description: string }[] }[];
    };
    readonly types: { name: string; fields: { name: string; type: TypeReference }[] | null }[];
  };
}

const INTROSPECTION = `{ __schema {
  queryType { fields { name type { name ofType { name } } args { name description } } }
  types { name fields { name type { name ofType { name } } } }
} }`;

const nameOf = ({ name, ofType }: TypeReference): string => name ?? ofType?.name ?? '';

export const isText = ({ type }: Field): boolean => type === 'String' || type === 'ID';

export async function findDatasets(client: Client, signal: AbortSignal): Promise<Dataset[]> {
  const { queryType, types } = (await client.request<Introspection>(INTROSPECTION, signal)).__schema;
  const fieldsOf = (type: string) => types.find(({ name }) => name === type)?.fields ?? [];
  const typedFieldsOf = (type: string) =>
    fieldsOf(type).map((field) => ({ name: field.name, type: nameOf(field.type) }));
  return queryType.fields.flatMap((field) => {
    const infix = field.name.match(/^get(.*)Count$/)?.[1];
    if (infix === undefined) return [];
    const name = nameOf(field.type).replace(/Count$/, '');
    // Read the stored granularity from the argument's description, since not every token may query the dataset.
    const described = field.args.find((argument) => argument.name === 'granularity')?.description;
    return {
      name,
      isFirst: infix === '',
      getCount: field.name,
      watchCount: `watch${infix}Count`,
      summary: `dataset${infix}`,
      stored: described?.split(/\W+/).find(isGranularity) ?? 'SECOND',
      dimensions: typedFieldsOf(`${name}Key`),
      measures: fieldsOf(`${name}Sums`).map((sum) => sum.name),
      gauges: fieldsOf(`${name}Levels`).map((level) => level.name),
      eventFields: typedFieldsOf(`${name}Record`),
    };
  });
}
