// Finds the time span that a dataset's matching events cover.
import { finestGranularity, type Granularity, NOMINAL_MS } from '../view/granularity.js';
import type { Client } from './client.js';
import type { Dataset } from './datasets.js';

export interface Span {
  readonly fromMs: number;
  readonly toMs: number;
}

/** With this many buckets, the empty parts of the first and last are negligible. */
const BUCKETS_ENOUGH = 20;
const BUCKETS_MAX = 1000;

/**
 * Returns a span that closely covers the events that `filter` selects, or null if there are none. It refines an unbounded
 * series from years downwards, because pinned tokens may run that query too, and it covers only their events.
 */
export async function findExtent(
  client: Client,
  dataset: Dataset,
  filter: readonly string[],
  signal: AbortSignal,
): Promise<Span | null> {
  for (let unit: Granularity = 'YEAR'; ; ) {
    const { answer } = await client.request<{ answer: { buckets: { start: string; end: string }[] } }>(
      `{ answer: ${dataset.getCount}(${[...filter, `granularity: ${unit}`]}) { buckets { start end } } }`,
      signal,
    );
    const { buckets } = answer;
    if (buckets.length === 0) return null;
    const span = { fromMs: Date.parse(buckets[0].start), toMs: Date.parse(buckets[buckets.length - 1].end) };
    const finer = finestGranularity(span.toMs - span.fromMs, dataset.stored, BUCKETS_MAX);
    if (buckets.length >= BUCKETS_ENOUGH || NOMINAL_MS[finer] >= NOMINAL_MS[unit]) return span;
    unit = finer;
  }
}

/** The span that covers all of these, or null if none has events. */
export function unionOf(spans: readonly (Span | null)[]): Span | null {
  return spans.reduce((a, b) =>
    a && b ? { fromMs: Math.min(a.fromMs, b.fromMs), toMs: Math.max(a.toMs, b.toMs) } : (a ?? b),
  );
}
