// Chooses, for each run, the index to scan and which of its tables to read. It does no I/O.
import type { Index, Run, Table } from '../../catalog/version/run.js';
import { conditionsOf, type Filter, restrictTo } from '../../model/filter/filter.js';
import { KeyRangeTree } from '../../model/filter/key-range-tree.js';
import { type DimensionSpec, type Layout, namesOf, narrowLayout } from '../../model/schema/layout.js';
import type { TickRange } from '../../model/time/time.js';
import { successor } from '../../model/values/values.js';
import { type PartitionRanges, pruneHashed, pruneRanges } from '../../partition/pruning.js';

// Estimates of how many distinct values a scan visits. They are used only to rank indexes, so they can be rough.
const VALUES_IN_RANGE = 100;
const VALUES_UNFILTERED = 1000;

/** How a filter and a grouping are answered from rows in one sort order. */
export interface IndexPlan {
  readonly on: readonly string[];
  readonly tree: KeyRangeTree;
  /** For each grouping dimension, its level in the order, or -1 if the rows lack it. */
  readonly keyLevels: readonly number[];
}

/** The part of a plan that all runs with the same dimensions, indexes and partitioning share. */
interface ShapePlan {
  readonly indexNumber: number;
  readonly index: IndexPlan;
  readonly partitions: KeyRangeTree;
}

export interface RunPlan {
  readonly plan: IndexPlan;
  readonly index: Index;
  readonly tables: readonly Table[];
  /** The run's segments that were left after pruning. */
  readonly segments: Readonly<PartitionRanges>;
}

const ONLY_SEGMENT: Readonly<PartitionRanges> = [[0, 1]];

const shapes = new WeakMap<Run, string>();

function shapeOf(run: Run): string {
  let shape = shapes.get(run);
  if (shape === undefined) {
    shape = JSON.stringify([run.on, ...run.indexes.map(({ on }) => on)]);
    shapes.set(run, shape);
  }
  return shape;
}

function valuesVisited(filter: Filter, { name, type }: DimensionSpec): number {
  const conditions = conditionsOf(filter, name);
  if (conditions.length === 0) return VALUES_UNFILTERED;
  let visited = 0;
  for (const { values: set } of conditions) {
    for (let edge = 0; edge < set.length; edge += 2) {
      visited += set[edge + 1] === successor(set[edge], type) ? 1 : VALUES_IN_RANGE;
    }
  }
  return Math.min(visited, VALUES_UNFILTERED);
}

/** Plans one filter and grouping over any runs. */
export class Planner {
  readonly #filter: Filter;
  readonly #by: readonly string[];
  readonly #shapePlans = new Map<string, ShapePlan | undefined>();

  constructor(filter: Filter, by: readonly string[]) {
    this.#filter = filter;
    this.#by = by;
  }

  /** The best possible sort order for the query: its dimensions, most selective first and unfiltered ones last. */
  idealOrder(layout: Layout): string[] {
    const cost = (dimension: DimensionSpec): number => valuesVisited(this.#filter, dimension);
    const needed = narrowLayout(layout, this.#needed(this.#filter)).dimensions;
    return namesOf(needed.toSorted((a, b) => cost(a) - cost(b)));
  }

  /** Plans a scan of rows that are sorted by `on` and have every dimension of the filter. */
  planOrder(layout: Layout, on: readonly string[], filter = this.#filter): IndexPlan {
    const tree = new KeyRangeTree(filter, narrowLayout(layout, on).dimensions);
    return { on, tree, keyLevels: this.#by.map((name) => on.indexOf(name)) };
  }

  /** Undefined if nothing in the run can match. */
  planRun(run: Run, time: TickRange): RunPlan | undefined {
    const shape = shapeOf(run);
    if (!this.#shapePlans.has(shape)) this.#shapePlans.set(shape, this.#planShape(run));
    const planned = this.#shapePlans.get(shape);
    if (!planned) return undefined;
    const index = run.indexes[planned.indexNumber];
    const [{ lower, upper }] = run.segments;
    const isWhole = lower.length === 0 && !upper && (index.isPerSegment || index.tables.length === 1);
    if (isWhole) return { plan: planned.index, index, tables: index.tables, segments: ONLY_SEGMENT };
    const prune = run.by === 'HASH' ? pruneHashed : pruneRanges;
    const segments = prune(run.segments, planned.partitions, run.on.length, time);
    if (segments.length === 0) return undefined;
    let ranges: PartitionRanges = segments;
    if (!index.isPerSegment) {
      ranges =
        index.tables.length === 1 ? [[0, 1]] : pruneRanges(index.tables, planned.index.tree, index.on.length, time);
    }
    const tables: Table[] = [];
    for (const [start, end] of ranges) for (let table = start; table < end; table++) tables.push(index.tables[table]);
    return { plan: planned.index, index, tables, segments };
  }

  #needed(filter: Filter): string[] {
    const names = [...this.#by];
    for (const { dimension } of conditionsOf(filter)) if (!names.includes(dimension)) names.push(dimension);
    return names;
  }

  #planShape({ layout, indexes, on }: Run): ShapePlan | undefined {
    const held = indexes[0].on;
    const filter = restrictTo(this.#filter, held);
    if (filter === false) return undefined;
    const needed = this.#needed(filter).filter((name) => held.includes(name));
    const visited = layout.dimensions.map((dimension) => valuesVisited(filter, dimension));
    const costs = indexes.map((index) => {
      if (!needed.every((name) => index.on.includes(name))) return Infinity;
      // The key ranges that a scan visits, added up over the levels of the order.
      return index.on.reduceRight((below, name) => visited[held.indexOf(name)] * (1 + below), 0);
    });
    const indexNumber = costs.indexOf(Math.min(...costs));
    return {
      indexNumber,
      index: this.planOrder(layout, indexes[indexNumber].on, filter),
      partitions: new KeyRangeTree(filter, narrowLayout(layout, on).dimensions),
    };
  }
}
