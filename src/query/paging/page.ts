// What pages of groups and pages of events have in common.
import { hash } from 'node:crypto';
import { shortFilterKey } from '../../model/filter/filter.js';
import { badInput, formatCount, limitExceeded } from '../../util/errors.js';
import type { Selection } from '../plan/selection.js';

export const PAGE_SIZE_MAX = 10_000;

export interface Page {
  readonly hasNextPage: boolean;
  readonly hasPreviousPage: boolean;
  /** Each retains the version for later pages, so call it only if the client selected the cursor. */
  startCursor(): string | null;
  endCursor(): string | null;
}

/** Equal for all pages of one query. `order` is whatever else decides what is listed, and in which order. */
export function digestOfQuery({ dataset, filter, range, asOf }: Selection, ...order: unknown[]): string {
  return hash('sha256', JSON.stringify([dataset.name, shortFilterKey(filter), range, asOf, order])).slice(0, 24);
}

export function readPageSize(given: number | null | undefined): number {
  const first = given ?? 100;
  if (first < 0) throw badInput(`first is ${first}. Give a number from 0 up.`);
  if (first <= PAGE_SIZE_MAX) return first;
  throw limitExceeded(
    `first is ${formatCount(first)}, and the limit is ${formatCount(PAGE_SIZE_MAX)}. Page on with after.`,
  );
}
