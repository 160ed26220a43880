// Lists the aggregates that can be plotted for a dataset.
import type { Dataset } from '../api/datasets.js';

/** The aggregate that the chart plots for each bucket. */
export interface Figure {
  /** Its name in the URL. Empty for the event count, which is the default. */
  readonly id: string;
  readonly label: string;
  readonly kind: 'total' | 'sum' | 'avg' | 'min' | 'max' | 'distinct';
  /** The measure or dimension. Empty for the event count. */
  readonly field: string;
}

const LABELS = { sum: 'Sum of', avg: 'Average', min: 'Minimum', max: 'Maximum', distinct: 'Distinct' } as const;

export function figuresOf({ measures, dimensions }: Dataset): Figure[] {
  const figure = (kind: keyof typeof LABELS, field: string): Figure => ({
    id: `${kind}.${field}`,
    label: `${LABELS[kind]} ${field}`,
    kind,
    field,
  });
  return [
    { id: '', label: 'Events', kind: 'total', field: '' },
    ...measures.flatMap((name) => (['sum', 'avg', 'min', 'max'] as const).map((kind) => figure(kind, name))),
    ...dimensions.map(({ name }) => figure('distinct', name)),
  ];
}
