// Finds what the token may see of the store.
import { formatKey } from '../view/format.js';
import type { Client } from './client.js';
import { type Dataset, findDatasets } from './datasets.js';

const PIN_VALUES_SHOWN = 3;

export interface Store {
  /** Those that the token may count, with only the fields that it may see. */
  readonly datasets: readonly Dataset[];
  /** A pinned token may count its own events, but not see the store's layout or activity. */
  readonly isPinned: boolean;
  /** The dataset with the newest event. */
  readonly newest: string;
}

interface Pin {
  readonly dataset: string;
  readonly dimensions: readonly { readonly name: string; readonly values: readonly (string | null)[] }[];
  readonly internalFields: readonly string[];
}

function describePin({ dimensions }: Pin): string {
  const each = dimensions.map(({ name, values }) => {
    const more = values.length - PIN_VALUES_SHOWN;
    return `${name} ${values.slice(0, PIN_VALUES_SHOWN).map(formatKey).join(' or ')}${more > 0 ? ` or ${more} more` : ''}`;
  });
  return each.join(', ');
}

function underPin(dataset: Dataset, pin: Pin): Dataset {
  const isOpen = (name: string): boolean => !pin.internalFields.includes(name);
  return {
    ...dataset,
    dimensions: dataset.dimensions.filter(({ name }) => isOpen(name)),
    measures: dataset.measures.filter(isOpen),
    gauges: dataset.gauges.filter(isOpen),
    eventFields: dataset.eventFields.filter(({ name }) => isOpen(name)),
    pin: describePin(pin),
  };
}

export async function findStore(client: Client, signal: AbortSignal): Promise<Store> {
  const [all, { pins }] = await Promise.all([
    findDatasets(client, signal),
    client.request<{ pins: Pin[] | null }>('{ pins { dataset dimensions { name values } internalFields } }', signal),
  ]);
  if (pins) {
    const open = all.flatMap((dataset) =>
      pins.filter((pin) => pin.dataset === dataset.name).map((pin) => underPin(dataset, pin)),
    );
    // If none is open, the first one's count says why.
    const datasets = open.length > 0 ? open : all;
    return { datasets, isPinned: true, newest: datasets[0].name };
  }
  const summaries = await client.request<Record<string, { last: string | null }>>(
    `{ ${all.map(({ summary }) => `${summary} { last }`)} }`,
    signal,
  );
  const lastOf = ({ summary }: Dataset): string => summaries[summary].last ?? '';
  const { name } = all.reduce((best, dataset) => (lastOf(dataset) > lastOf(best) ? dataset : best));
  return { datasets: all, isPinned: false, newest: name };
}

/** Newest first. */
export async function findSnapshots(client: Client, signal: AbortSignal): Promise<string[]> {
  const { snapshots } = await client.request<{ snapshots: { name: string }[] }>('{ snapshots { name } }', signal);
  return snapshots.map(({ name }) => name).reverse();
}
