// Prints the arguments that say which events a view is about, and lays out GraphQL text.
import { checkZone, parseTime } from '../view/time.js';
import type { View } from '../view/view.js';
import { reading, ViewError } from '../view/view-error.js';
import type { Dataset } from './datasets.js';
import { whereArgument } from './filter-text.js';

export interface Selection {
  readonly zone: string;
  readonly fromMs?: number;
  readonly toMs?: number;
  readonly arguments: readonly string[];
}

const indent = (lines: readonly string[]): string => lines.join('\n').replace(/(^|\n)/g, '$1  ');

export const block = (head: string, lines: readonly string[]): string => `${head} {\n${indent(lines)}\n}`;

export function withArguments(field: string, list: readonly string[]): string {
  if (list.length === 0) return field;
  return `${field}(${list.length === 1 ? list[0] : `\n${indent(list)}\n`})`;
}

/** A dimension named `asOf` takes that argument for itself. */
export const hasSnapshots = ({ dimensions }: Dataset): boolean => dimensions.every(({ name }) => name !== 'asOf');

/** The arguments for the view's filters and snapshot, at any time. */
export function filterArguments(dataset: Dataset, { conditions, snapshot }: View): string[] {
  if (snapshot && !hasSnapshots(dataset))
    throw new ViewError('snapshot', `${dataset.name} has a dimension named asOf.`);
  return [...whereArgument(dataset, conditions), ...(snapshot ? [`asOf: ${JSON.stringify(snapshot)}`] : [])];
}

/** Throws if the view does not fit the dataset, which can happen because views are read from the URL. */
export function selectionOf(dataset: Dataset, view: View): Selection {
  const zone = reading('zone', () => checkZone(view.zone || 'UTC'));
  if (dataset.stored === 'DAY' && zone !== 'UTC')
    throw new ViewError(
      'zone',
      `${dataset.name} is stored by the day in UTC, so it cannot be counted in another zone.`,
    );
  const fromMs = view.from ? reading('from', () => parseTime(view.from, zone)) : undefined;
  const toMs = view.to ? reading('to', () => parseTime(view.to, zone)) : undefined;
  const bound = (name: string, ms?: number) => (ms === undefined ? [] : `${name}: "${new Date(ms).toISOString()}"`);
  const bounds = [bound('timestampFrom', fromMs), bound('timestampTo', toMs)].flat();
  return { zone, fromMs, toMs, arguments: [...filterArguments(dataset, view), ...bounds] };
}
