import type { Dataset } from '../api/datasets.js';

/** What is drawn for each bucket. */
export interface Figure {
  /** Its name in the URL. The count, which is the default, has none. */
  readonly id: string;
  readonly label: string;
  readonly kind: 'total' | 'sum' | 'avg' | 'min' | 'max' | 'distinct';
  /** The measure or dimension. The count has none. */
  readonly field: string;
}

const WORDS = { sum: 'Sum of', avg: 'Average', min: 'Minimum', max: 'Maximum', distinct: 'Distinct' } as const;

export function figuresOf({ measures, dimensions }: Dataset): Figure[] {
  const figure = (kind: keyof typeof WORDS, field: string): Figure => ({
    id: `${kind}.${field}`,
    label: `${WORDS[kind]} ${field}`,
    kind,
    field,
  });
  return [
    { id: '', label: 'Events', kind: 'total', field: '' },
    ...measures.flatMap((name) => (['sum', 'avg', 'min', 'max'] as const).map((kind) => figure(kind, name))),
    ...dimensions.map(({ name }) => figure('distinct', name)),
  ];
}
