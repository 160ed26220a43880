// Makes any number of tables from one batch of rows. They share its dictionaries, and as much sorting as they can.
import { type Layout, namesOf } from '../../model/schema/layout.js';
import { allocate } from '../arena.js';
import { fromStoredColumn, toStoredColumn } from '../recode.js';
import { sliceRows } from '../row-operations.js';
import { dimensionOf, extentOf, type Rows } from '../rows.js';
import { rollUpDense } from '../sort/dense-roll-up.js';
import { RowSorter, type SortedRows } from '../sort/row-sorter.js';
import { type EncodedDictionary, encodeDictionary } from './dictionary-pages.js';
import { type EncodedTable, encodeTable, type IndexColumns } from './table.js';

interface Rollup {
  readonly on: readonly string[];
  readonly stepTicks: number;
  readonly sorted: SortedRows;
}

function inSteps(ticks: Float64Array, ticksPerStep: number): Float64Array {
  const steps = allocate(Float64Array, ticks.length);
  for (let row = 0; row < ticks.length; row++) steps[row] = Math.floor(ticks[row] / ticksPerStep);
  return steps;
}

function rollUp(rows: Rows, on: readonly string[]): SortedRows {
  const dense = rollUpDense(rows, on);
  if (!dense) return new RowSorter(rows, on).index(on);
  return { length: dense.length, idBytes: 0, slice: (start = 0, end = dense.length) => sliceRows(dense, start, end) };
}

export class TableEncoder {
  /** With their dimensions as tables store them. */
  readonly rows: Rows;
  readonly #layout: Layout;
  readonly #blockRows: number;
  readonly #sorter: RowSorter;
  readonly #rollups: Rollup[] = [];

  constructor(rows: Rows, layout: Layout, blockRows: number) {
    const stored = layout.dimensions.map(
      ({ name, type }) => [name, toStoredColumn(dimensionOf(rows, name), type)] as const,
    );
    this.rows = { ...rows, dimensions: new Map(stored) };
    this.#layout = layout;
    this.#blockRows = blockRows;
    this.#sorter = new RowSorter(this.rows, namesOf(layout.dimensions));
  }

  /** The index's rows, rolled up. */
  sorted({ on, carries, stepTicks }: IndexColumns & { readonly stepTicks: number }): SortedRows {
    if (stepTicks === 1) return this.#sorter.index(on, carries);
    const finer = this.#rollups.find(
      (rollup) => stepTicks % rollup.stepTicks === 0 && on.every((name) => rollup.on.includes(name)),
    );
    const rows = finer?.sorted.slice() ?? this.rows;
    const ticks = inSteps(rows.ticks, stepTicks / (finer?.stepTicks ?? 1));
    const sorted = rollUp({ ...rows, ticks, kept: undefined }, on);
    this.#rollups.push({ on, stepTicks, sorted });
    return sorted;
  }

  /** Each kept event by itself, in the index's order. */
  events({ on, carries }: IndexColumns): SortedRows {
    return this.#sorter.events(on, carries);
  }

  encode(sorted: SortedRows, index: IndexColumns): EncodedTable {
    return encodeTable(sorted, this.#layout, index, this.#blockRows);
  }

  dictionaries(names: readonly string[]): EncodedDictionary[] {
    return names.flatMap((name) => {
      const { dictionary } = dimensionOf(this.rows, name);
      return dictionary?.length ? [encodeDictionary(name, dictionary)] : [];
    });
  }

  distinctMax(name: string): number {
    const { ordinals, dictionary } = dimensionOf(this.rows, name);
    const { min, max } = extentOf(ordinals);
    return Math.max(1, dictionary?.length ?? Math.min(max - min + 1, ordinals.length));
  }

  /** Some of the rows, with the columns that batches have outside a table. */
  withValues(rows: Rows): Rows {
    const present = this.#layout.dimensions.filter(({ name }) => rows.dimensions.has(name));
    const columns = present.map(({ name, type }) => [name, fromStoredColumn(dimensionOf(rows, name), type)] as const);
    return { ...rows, dimensions: new Map(columns) };
  }
}
