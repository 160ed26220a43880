// Finds the datasets by introspection.
import { type Granularity, isGranularity } from '../view/granularity.js';
import { ApiError, type Client } from './client.js';

export interface Dimension {
  readonly name: string;
  /** The name of its GraphQL scalar type. */
  readonly type: string;
}

export interface Dataset {
  readonly name: string;
  readonly getCount: string;
  readonly watchCount: string;
  readonly summary: string;
  readonly stored: Granularity;
  readonly dimensions: readonly Dimension[];
  readonly measures: readonly string[];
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

export const isText = ({ type }: Dimension): boolean => type === 'String' || type === 'ID';

export async function findDatasets(client: Client, signal: AbortSignal): Promise<Dataset[]> {
  const { queryType, types } = (await client.request<Introspection>(INTROSPECTION, signal)).__schema;
  const fieldsOf = (type: string) => types.find(({ name }) => name === type)?.fields ?? [];
  return queryType.fields.flatMap((field) => {
    const infix = field.name.match(/^get(.*)Count$/)?.[1];
    if (infix === undefined) return [];
    const name = nameOf(field.type).replace(/Count$/, '');
    // Read the stored granularity from the argument's description, since not every token may query the dataset.
    const described = field.args.find((argument) => argument.name === 'granularity')?.description;
    return {
      name,
      getCount: field.name,
      watchCount: `watch${infix}Count`,
      summary: `dataset${infix}`,
      stored: described?.split(/\W+/).find(isGranularity) ?? 'SECOND',
      dimensions: fieldsOf(`${name}Key`).map((key) => ({ name: key.name, type: nameOf(key.type) })),
      measures: fieldsOf(`${name}Sums`).map((sum) => sum.name),
    };
  });
}

/** False for a pinned token, which may count events but not see the store's layout. */
export async function maySeeSegments(client: Client, signal: AbortSignal): Promise<boolean> {
  try {
    await client.request('{ dataset { version } }', signal);
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.code === 'FORBIDDEN') return false;
    throw error;
  }
}
