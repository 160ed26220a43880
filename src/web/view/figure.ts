// Lists the aggregates that can be plotted for a dataset.
import type { Dataset } from '../api/datasets.js';

/** The aggregate that the chart plots for each bucket. */
export interface Figure {
  /** Its name in the URL. Empty for the event count, which is the default. */
  readonly id: string;
  readonly label: string;
  /** The API's field. */
  readonly kind: 'total' | 'sum' | 'avg' | 'min' | 'max' | 'distinct' | 'quantile' | 'latest' | 'integral';
  readonly arguments?: string;
  /** The measure or dimension. Empty for the event count. */
  readonly field: string;
  /** Whether a bucket shows all that came before it too. */
  readonly isCumulative?: boolean;
}

const LABELS = {
  sum: 'Sum of',
  avg: 'Average',
  min: 'Minimum',
  max: 'Maximum',
  distinct: 'Distinct',
  latest: 'Level of',
};
const PERCENTILES = [50, 95, 99];

/** A gauge's figures rest on levels that were set at any earlier time, and not on the events in range. */
export const isOfGauge = ({ kind }: Figure): boolean => kind === 'latest' || kind === 'integral';

function plain(kind: keyof typeof LABELS, field: string): Figure {
  return { id: `${kind}.${field}`, label: `${LABELS[kind]} ${field}`, kind, field };
}

function percentile(rank: number, field: string): Figure {
  return {
    id: `p${rank}.${field}`,
    label: `${rank}th percentile of ${field}`,
    kind: 'quantile',
    arguments: `(q: ${rank / 100})`,
    field,
  };
}

export function figuresOf({ measures, gauges, dimensions, eventFields }: Dataset): Figure[] {
  return [
    { id: '', label: 'Events', kind: 'total', field: '' },
    { id: 'cumulative', label: 'Cumulative events', kind: 'total', field: '', isCumulative: true },
    ...gauges.flatMap((field): Figure[] => [
      plain('latest', field),
      { id: `hours.${field}`, label: `Hours of ${field}`, kind: 'integral', arguments: '(unit: HOUR)', field },
    ]),
    ...measures.flatMap((field): Figure[] => [
      plain('sum', field),
      { id: `cumulative.${field}`, label: `Cumulative ${field}`, kind: 'sum', field, isCumulative: true },
      ...(['avg', 'min', 'max'] as const).map((kind) => plain(kind, field)),
      ...(eventFields.length > 0 ? PERCENTILES.map((rank) => percentile(rank, field)) : []),
    ]),
    ...dimensions.map(({ name }) => plain('distinct', name)),
  ];
}
