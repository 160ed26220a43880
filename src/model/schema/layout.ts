// The names and types of the columns that stored rows have.

import type { DimensionType } from '../values/values.js';
import type { MeasureType } from './dataset.js';

export interface DimensionSpec {
  readonly name: string;
  readonly type: DimensionType;
}

export interface MeasureSpec {
  readonly name: string;
  readonly type: MeasureType;
  /** Of a Decimal. */
  readonly scale?: number;
  /** The places by which a stored Decimal is moved as it is read, if the dataset's scale is another. */
  readonly shift?: number;
}

/** The columns that stored rows have, in their order. */
export interface Layout {
  readonly dimensions: readonly DimensionSpec[];
  readonly measures: readonly MeasureSpec[];
  /** Whether each row also has an event id, an arrival time and a load. */
  readonly keepsEvents?: boolean;
}

export function layoutOf({ dimensions, measures, keepsEvents }: Layout): Layout {
  return {
    dimensions: dimensions.map(({ name, type }) => ({ name, type })),
    measures: measures.map(({ name, type, scale }) => ({ name, type, ...(type === 'Decimal' && { scale }) })),
    keepsEvents,
  };
}

/** The layout that has only the named dimensions, in that order. */
export function narrowLayout(layout: Layout, names: readonly string[]): Layout {
  const dimensions: DimensionSpec[] = [];
  for (const name of names)
    for (const dimension of layout.dimensions) if (dimension.name === name) dimensions.push(dimension);
  return { dimensions, measures: layout.measures };
}

export function namesOf(columns: readonly { readonly name: string }[]): string[] {
  return columns.map(({ name }) => name);
}
