// The query of the Events tab: one page of the events that a view selects.
import type { Amount } from '../view/format.js';
import type { Client } from './client.js';
import type { Dataset } from './datasets.js';
import { block, type Selection, withArguments } from './selection.js';

export const PAGE_EVENTS = 20;

export interface EventsAnswer {
  readonly total: number;
  readonly events: {
    readonly nodes: readonly Record<string, Amount | boolean>[];
    readonly pageInfo: { readonly hasNextPage: boolean; readonly endCursor: string };
    readonly rolledUp: number;
  };
}

export function eventsQuery(dataset: Dataset, selection: Selection, after?: string): string {
  const page = `events(first: ${PAGE_EVENTS}, newestFirst: true${after ? `, after: ${JSON.stringify(after)}` : ''})`;
  const nodes = block('nodes', [dataset.eventFields.map(({ name }) => name).join(' ')]);
  const events = block(page, [nodes, 'pageInfo { hasNextPage endCursor }', 'rolledUp']);
  return block('query', [block(withArguments(dataset.getCount, selection.arguments), ['total', events])]);
}

export async function fetchEvents(client: Client, query: string, signal: AbortSignal): Promise<EventsAnswer> {
  return Object.values(await client.request<Record<string, EventsAnswer>>(query, signal))[0];
}
