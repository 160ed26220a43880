// Fetches autocomplete suggestions for a filter's value.
import type { Condition } from '../view/view.js';
import type { Client } from './client.js';
import type { Dataset } from './datasets.js';
import { whereArgument } from './filter-text.js';

const SUGGESTIONS_MAX = 50;

/** The most common values of a dimension among the events that meet the conditions. */
export async function suggestValues(
  client: Client,
  dataset: Dataset,
  dimension: string,
  conditions: readonly Condition[],
  signal: AbortSignal,
): Promise<string[]> {
  const [where] = whereArgument(dataset, conditions);
  const groups = `groups(by: [${dimension}], first: ${SUGGESTIONS_MAX}) { nodes { key { value: ${dimension} } } }`;
  const { answer } = await client.request<{ answer: { groups: { nodes: { key: { value: unknown } }[] } } }>(
    `{ answer: ${dataset.getCount}${where ? `(${where})` : ''} { ${groups} } }`,
    signal,
  );
  return answer.groups.nodes.flatMap(({ key }) => (key.value === null ? [] : String(key.value)));
}
