// The view, which is everything that the user has selected, and its encoding in the URL.
import { type Granularity, isGranularity } from './granularity.js';

export const OPERATORS = {
  eq: 'is',
  not: 'is not',
  startsWith: 'starts with',
  gt: '>',
  gte: '≥',
  lt: '<',
  lte: '≤',
  missing: 'is missing',
  present: 'is present',
} as const;

export type Operator = keyof typeof OPERATORS;

export interface Condition {
  readonly dimension: string;
  readonly operator: Operator;
  readonly value: string;
}

/** An empty string means the default. `from` and `to` are kept as typed, and are interpreted in `zone`. */
export interface View {
  readonly tab: '' | 'segments';
  readonly dataset: string;
  readonly conditions: readonly Condition[];
  readonly from: string;
  readonly to: string;
  readonly granularity: Granularity | '';
  readonly zone: string;
  readonly group: string;
  readonly figure: string;
}

export type ChangeView = (change: Partial<View>) => void;

export const takesValue = (operator: Operator): boolean => operator !== 'missing' && operator !== 'present';

export const conditionKey = ({ dimension, operator, value }: Condition): string => `${dimension}.${operator}.${value}`;

/** Malformed text is treated as a dimension name, so that it causes an error later instead of being dropped. */
function readCondition(text: string): Condition {
  const [dimension, operator, ...value] = text.split('.');
  if (!Object.hasOwn(OPERATORS, operator)) return { dimension: text, operator: 'eq', value: '' };
  return { dimension, operator: operator as Operator, value: value.join('.') };
}

export function readView(search: string): View {
  const parameters = new URLSearchParams(search);
  const text = (name: string): string => parameters.get(name) ?? '';
  const granularity = text('granularity');
  return {
    tab: text('tab') === 'segments' ? 'segments' : '',
    dataset: text('dataset'),
    conditions: [...new Set(parameters.getAll('filter'))].map(readCondition),
    from: text('from'),
    to: text('to'),
    granularity: isGranularity(granularity) ? granularity : '',
    zone: text('zone'),
    group: text('group'),
    figure: text('figure'),
  };
}

export const DEFAULT_VIEW = readView('');

/** A relative URL. */
export function viewUrl({ conditions, ...texts }: View): string {
  const parameters = new URLSearchParams(Object.entries(texts).filter(([, text]) => text !== ''));
  for (const key of new Set(conditions.map(conditionKey))) parameters.append('filter', key);
  return parameters.size > 0 ? `?${parameters}` : './';
}
