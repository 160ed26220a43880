// The answer to a count query, in the shape that the chart and the table need.
import type { Figure } from '../view/figure.js';
import { type Amount, formatKey } from '../view/format.js';
import type { CountQuery } from './count-query.js';
import type { Span } from './extent.js';

type Aggregates = { readonly total: number; readonly cumulative?: Aggregates } & Partial<
  Record<Exclude<Figure['kind'], 'total'>, Record<string, Amount>>
>;

export type CountAnswer = Aggregates & {
  readonly buckets: readonly (Aggregates & { start: string; end: string; partial: boolean; complete: boolean })[];
  readonly groups?: {
    readonly nodes: readonly (Aggregates & { key: Record<string, Amount | boolean>; buckets: Aggregates[] })[];
    readonly otherTotal: number;
  };
};

export interface Bucket extends Span {
  readonly isPartial: boolean;
  /** False if retention may have dropped some of its events. */
  readonly isComplete: boolean;
}

export interface Line {
  readonly label: string;
  readonly overall: Amount;
  /** One for each bucket. */
  readonly amounts: readonly Amount[];
}

export interface Series {
  readonly query: CountQuery;
  readonly events: number;
  readonly buckets: readonly Bucket[];
  readonly all: Line;
  readonly groups: readonly (Line & { readonly key: string | null })[];
  readonly otherEvents: number;
  /** Set if the other figures are a snapshot's. */
  readonly comparison?: { readonly events: number; readonly now: Line; readonly difference: Line };
}

export function readSeries(query: CountQuery, answer: CountAnswer): Series {
  const { kind, field, label } = query.figure;
  const amount = (aggregates: Aggregates): Amount =>
    kind === 'total' ? aggregates.total : (aggregates[kind]?.[field] ?? null);
  const line = (name: string, source: Aggregates & { readonly buckets: readonly Aggregates[] }): Line => ({
    label: name,
    overall: amount(source),
    amounts: source.buckets.map((bucket) => amount(bucket.cumulative ?? bucket)),
  });
  return {
    query,
    events: answer.total,
    buckets: answer.buckets.map(({ start, end, partial, complete }) => ({
      fromMs: Date.parse(start),
      toMs: Date.parse(end),
      isPartial: partial,
      isComplete: complete,
    })),
    all: line(query.group ? 'All' : label, answer),
    groups: (answer.groups?.nodes ?? []).map((node) => {
      const key = node.key[query.group];
      return { ...line(formatKey(key), node), key: key === null ? null : String(key) };
    }),
    otherEvents: answer.groups?.otherTotal ?? 0,
  };
}

/** The columns of the table, after each bucket's start. */
export function linesOf({ all, comparison, groups }: Series): Line[] {
  return [all, ...(comparison ? [comparison.now, comparison.difference] : []), ...groups];
}

export function spanOf({ buckets }: Series): Span | undefined {
  return buckets.length > 0 ? { fromMs: buckets[0].fromMs, toMs: buckets[buckets.length - 1].toMs } : undefined;
}
