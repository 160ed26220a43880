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

export const TABS = { '': 'Series', events: 'Events', segments: 'Segments', activity: 'Activity' } as const;

export type Tab = keyof typeof TABS;

/** An empty string means the default. `from` and `to` are kept as typed, and are interpreted in `zone`. */
export interface View {
  readonly tab: Tab;
  readonly dataset: string;
  readonly conditions: readonly Condition[];
  readonly from: string;
  readonly to: string;
  readonly granularity: Granularity | '';
  readonly zone: string;
  readonly group: string;
  readonly figure: string;
  readonly snapshot: string;
}

export type ChangeView = (change: Partial<View>) => void;

export const takesValue = (operator: Operator): boolean => operator !== 'missing' && operator !== 'present';

export const conditionKey = ({ dimension, operator, value }: Condition): string => `${dimension}.${operator}.${value}`;

/** The conditions for one group's events. Other values of its dimension go, since they would be alternatives. */
export function withinGroup({ conditions, group }: View, key: string | null): Condition[] {
  const others = conditions.filter(({ dimension, operator }) => dimension !== group || operator !== 'eq');
  return [...others, { dimension: group, operator: key === null ? 'missing' : 'eq', value: key ?? '' }];
}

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
    tab: Object.hasOwn(TABS, text('tab')) ? (text('tab') as Tab) : '',
    dataset: text('dataset'),
    conditions: [...new Set(parameters.getAll('filter'))].map(readCondition),
    from: text('from'),
    to: text('to'),
    granularity: isGranularity(granularity) ? granularity : '',
    zone: text('zone'),
    group: text('group'),
    figure: text('figure'),
    snapshot: text('snapshot'),
  };
}

export const DEFAULT_VIEW = readView('');

/** A relative URL. */
export function viewUrl({ conditions, ...texts }: View): string {
  const parameters = new URLSearchParams(Object.entries(texts).filter(([, text]) => text !== ''));
  for (const key of new Set(conditions.map(conditionKey))) parameters.append('filter', key);
  return parameters.size > 0 ? `?${parameters}` : './';
}
