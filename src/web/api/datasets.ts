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
  readonly gauges: readonly string[];
  readonly keepsEvents: boolean;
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

async function findDatasets(client: Client, signal: AbortSignal): Promise<Dataset[]> {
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
      gauges: fieldsOf(`${name}Levels`).map((level) => level.name),
      keepsEvents: fieldsOf(`${name}Record`).length > 0,
    };
  });
}

export interface Store {
  /** Those that the token may count. */
  readonly datasets: readonly Dataset[];
  /** A pinned token may count its own events, but not see the store's layout. */
  readonly isPinned: boolean;
  /** The dataset with the newest event. */
  readonly newest: string;
}

function undefinedIfForbidden(error: unknown): undefined {
  if (error instanceof ApiError && error.code === 'FORBIDDEN') return undefined;
  throw error;
}

export async function findStore(client: Client, signal: AbortSignal): Promise<Store> {
  const all = await findDatasets(client, signal);
  const summaries = await client
    .request<Record<string, { last: string | null }>>(`{ ${all.map(({ summary }) => `${summary} { last }`)} }`, signal)
    .catch(undefinedIfForbidden);
  if (summaries) {
    const lastOf = ({ summary }: Dataset): string => summaries[summary].last ?? '';
    const { name } = all.reduce((best, dataset) => (lastOf(dataset) > lastOf(best) ? dataset : best));
    return { datasets: all, isPinned: false, newest: name };
  }
  const trials = all.map(({ getCount }) =>
    client.request(`{ ${getCount} { __typename } }`, signal).catch(undefinedIfForbidden),
  );
  const answers = await Promise.all(trials);
  const open = all.filter((_, at) => answers[at]);
  // If none is open, the first one's count says why.
  const datasets = open.length > 0 ? open : all;
  return { datasets, isPinned: true, newest: datasets[0].name };
}
