// Chooses, by estimated cost, which indexes of a run answer which parts of a query's time. Whole days or hours may come
// from a rollup and the ragged ends from another index. The time order can always answer, so nothing costs more than
// a scan of its time range.
import { fullIndexOf, type Index, type Run } from '../../catalog/version/run.js';
import {
  hasEventConditions,
  ID_COLUMN,
  measureColumn,
  withoutEventConditions,
} from '../../model/filter/event-conditions.js';
import { type Filter, restrictTo } from '../../model/filter/filter.js';
import type { KeyRangeTree } from '../../model/filter/key-range-tree.js';
import { outlineOf, searchFor } from '../../model/filter/searchable.js';
import { type Layout, namesOf, narrowLayout } from '../../model/schema/layout.js';
import { type PartitionRanges, pruneHashed, pruneRanges } from '../../partition/pruning.js';
import { invariant } from '../../util/errors.js';
import { AccessPath, type CostInput, estimateCost, type ScanNeeds, type Selected, selectedOf } from './access-path.js';
import { splitAtSteps, type TimeWindows, windowsOver } from './time-windows.js';
import { applyTombstones } from './tombstones.js';

/** For an order that has no statistics: how many values a range, and a dimension without a condition, stand for. */
const VALUES_IN_RANGE = 100;
const VALUES_UNFILTERED = 1000;
/** With fewer buckets, opening a second table costs more than the blocks that it spares. */
const ROLLED_UP_BUCKETS_MIN = 8;

/** Some tables of one index, and the times to read from them, in the index's steps. */
export interface IndexRead {
  readonly index: Index;
  readonly path: AccessPath;
  readonly windows: TimeWindows;
  /** Positions in `index.tables`. */
  readonly tables: Readonly<PartitionRanges>;
}

export interface RunPlan {
  /** The run's segments that were left after pruning. */
  readonly segments: Readonly<PartitionRanges>;
  readonly reads: readonly IndexRead[];
}

const ONLY_ONE: Readonly<PartitionRanges> = [[0, 1]];

const shapes = new WeakMap<Run, string>();

function shapeOf(run: Run): string {
  let shape = shapes.get(run);
  if (shape === undefined) {
    shape = JSON.stringify([run.on, ...run.indexes.map(({ on, carries, stepTicks }) => [on, carries, stepTicks])]);
    shapes.set(run, shape);
  }
  return shape;
}

function neededDimensions(filter: Filter, by: readonly string[]): string[] {
  return [...new Set([...by, ...outlineOf(filter).dimensions])];
}

/** What one filter means for all runs with the same dimensions, indexes and partitioning. */
class ShapePlan {
  readonly filter: Filter;
  readonly partitions: KeyRangeTree;
  readonly selected: readonly (Selected | undefined)[];
  /** An index in which the filter is a single key, or -1. It costs only its buckets, so no other need be estimated. */
  readonly directIndex: number;
  readonly #run: Run;
  readonly #needs: ScanNeeds;
  readonly #needed: readonly string[];
  /** By index, once asked for. Null for one that cannot answer. */
  readonly #paths: (AccessPath | null)[] = [];

  constructor(run: Run, filter: Filter, needs: ScanNeeds) {
    const { layout } = run;
    this.#run = run;
    this.#needs = needs;
    const stored = namesOf(layout.dimensions);
    const eventColumns =
      layout.keepsEvents && hasEventConditions(filter) ? [ID_COLUMN, ...layout.measures.map(measureColumn)] : [];
    this.filter = restrictTo(filter, [...stored, ...eventColumns]);
    this.partitions = searchFor(this.filter, narrowLayout(layout, run.on).dimensions).tree;
    const needed = neededDimensions(this.filter, needs.by).filter((name) => stored.includes(name));
    this.selected = layout.dimensions.map((dimension) =>
      needed.includes(dimension.name) ? selectedOf(this.filter, dimension) : undefined,
    );
    this.#needed = needed;
    const isFixed = (name: string): boolean => {
      const selected = this.selected[stored.indexOf(name)];
      return selected?.values === 1 && selected.ranges === 0;
    };
    this.directIndex = run.indexes.findIndex(
      ({ on, carries, stepTicks }, number) =>
        stepTicks === 1 &&
        (on.length > 0 || carries.length === 0) &&
        on.every(isFixed) &&
        this.pathOf(number)?.needsRows === false,
    );
  }

  /** Null if the index cannot answer. */
  pathOf(number: number): AccessPath | null {
    if (this.#paths[number] === undefined) {
      const [run, needs] = [this.#run, this.#needs];
      const index = run.indexes[number];
      const isAllowed =
        needs.needsStoredRows || hasEventConditions(this.filter)
          ? index === fullIndexOf(run) || (number === 0 && needs.mayReadPrimary && !hasEventConditions(this.filter))
          : !needs.needsTicks || index.stepTicks === 1;
      const hasAll = this.#needed.every((name) => index.on.includes(name) || index.carries.includes(name));
      this.#paths[number] = isAllowed && hasAll ? new AccessPath(run.layout, index, this.filter, needs) : null;
    }
    return this.#paths[number];
  }
}

interface Choice extends Omit<IndexRead, 'tables'> {
  readonly cost: number;
}

export interface PlannerOptions {
  /** Reads only this segment of each run. */
  readonly segment?: number;
  readonly adjustCost?: (cost: number) => number;
}

/** Plans one filter and grouping over any runs. */
export class Planner {
  readonly #filter: Filter;
  readonly #needs: ScanNeeds;
  readonly #options: PlannerOptions;
  readonly #shapePlans = new Map<string, ShapePlan>();

  constructor(filter: Filter, needs: ScanNeeds, options: PlannerOptions = {}) {
    this.#filter = filter;
    this.#needs = needs;
    this.#options = options;
  }

  /** The sort order that would suit best: the most selective conditions first, and the grouping last. */
  idealOrder(layout: Layout): string[] {
    const needed = narrowLayout(layout, neededDimensions(this.#filter, this.#needs.by)).dimensions;
    const costs = new Map(
      needed.map((dimension) => {
        const { values = VALUES_UNFILTERED, ranges = 0 } = selectedOf(this.#filter, dimension) ?? {};
        return [dimension, Math.min(values + VALUES_IN_RANGE * ranges, VALUES_UNFILTERED)];
      }),
    );
    return namesOf(needed.toSorted((a, b) => (costs.get(a) as number) - (costs.get(b) as number)));
  }

  /** For live events, which are sorted in the ideal order when they are first read. It tests no id or measure. */
  livePath(layout: Layout): AccessPath {
    return new AccessPath(
      layout,
      { on: this.idealOrder(layout), carries: [] },
      withoutEventConditions(this.#filter),
      this.#needs,
    );
  }

  /** The segments that can hold a match. */
  prune(run: Run, edges: readonly number[]): Readonly<PartitionRanges> {
    const { filter, partitions } = this.#shapePlanOf(run);
    if (filter === false) return [];
    const { segment } = this.#options;
    if (segment !== undefined) return [[segment, segment + 1]];
    const [{ lower, upper }] = run.segments;
    if (lower.length === 0 && !upper) return ONLY_ONE;
    const time = { from: edges[0], to: edges[edges.length - 1] };
    return (run.by === 'HASH' ? pruneHashed : pruneRanges)(run.segments, partitions, run.on.length, time);
  }

  /** Bucket `b` is the ticks in [edges[b], edges[b + 1]). The run must overlap them. */
  planRun(run: Run, edges: readonly number[]): RunPlan {
    const segments = this.prune(run, edges);
    if (segments.length === 0) return { segments, reads: [] };
    const shared = this.#shapePlanOf(run);
    if (
      shared.directIndex >= 0 &&
      run.tombstones.length === 0 &&
      this.#options.segment === undefined &&
      !this.#options.adjustCost
    )
      return { segments, reads: this.#readDirectly(run, shared, windowsOver(edges, run), segments) };
    const segmentShare = segments.reduce((count, [start, end]) => count + end - start, 0) / run.segments.length;
    const reads: IndexRead[] = [];
    for (const { filter, windows } of applyTombstones(shared.filter, windowsOver(edges, run), run.tombstones)) {
      const plan = filter === shared.filter ? shared : new ShapePlan(run, filter, this.#needs);
      const input = { run, selected: plan.selected, segmentShare, needs: this.#needs };
      for (const choice of this.#choose(input, plan, windows, Infinity)) reads.push(toRead(choice, segments));
    }
    return { segments, reads };
  }

  /** In the index by tick alone, each bucket edge would be in a block of its own, so a long series reads its rollup. */
  #readDirectly(run: Run, plan: ShapePlan, windows: TimeWindows, segments: Readonly<PartitionRanges>): IndexRead[] {
    const read = (number: number, own: TimeWindows): IndexRead[] =>
      own.length === 0
        ? []
        : [toRead({ index: run.indexes[number], path: plan.pathOf(number) as AccessPath, windows: own }, segments)];
    const mayRollUp = windows.length >= ROLLED_UP_BUCKETS_MIN && run.indexes[plan.directIndex].on.length === 0;
    const rollup = mayRollUp ? run.indexes.findIndex(({ on, stepTicks }) => on.length === 0 && stepTicks > 1) : -1;
    if (rollup < 0 || !plan.pathOf(rollup)) return read(plan.directIndex, windows);
    const { steps, rest } = splitAtSteps(windows, run.indexes[rollup].stepTicks);
    // Edges that miss the steps would leave as many blocks to read as before.
    if (2 * rest.length > windows.length) return read(plan.directIndex, windows);
    return [...read(rollup, steps), ...read(plan.directIndex, rest)];
  }

  #shapePlanOf(run: Run): ShapePlan {
    const shape = shapeOf(run);
    const plan = this.#shapePlans.get(shape) ?? new ShapePlan(run, this.#filter, this.#needs);
    this.#shapePlans.set(shape, plan);
    return plan;
  }

  /** The cheapest way to cover the windows with indexes whose step is below `stepTicksEnd`. The main part comes first. */
  #choose(input: CostInput, plan: ShapePlan, windows: TimeWindows, stepTicksEnd: number): Choice[] {
    if (windows.length === 0) return [];
    const { segment, adjustCost } = this.#options;
    let best: Choice[] = [];
    let bestCost = Infinity;
    for (const [number, index] of input.run.indexes.entries()) {
      if (index.stepTicks >= stepTicksEnd || (segment !== undefined && !index.isPerSegment)) continue;
      const path = plan.pathOf(number);
      if (!path) continue;
      const split = index.stepTicks > 1 ? splitAtSteps(windows, index.stepTicks) : undefined;
      const own = split?.steps ?? windows;
      if (own.length === 0) continue;
      const estimate = estimateCost(input, index, path, own);
      const choice = { index, path, windows: own, cost: adjustCost?.(estimate) ?? estimate };
      if (choice.cost >= bestCost) continue;
      const choices = [choice, ...(split ? this.#choose(input, plan, split.rest, index.stepTicks) : [])];
      const cost = choices.reduce((sum, part) => sum + part.cost, 0);
      if (cost < bestCost) [best, bestCost] = [choices, cost];
    }
    invariant(best.length > 0, 'some index of a run can answer any query');
    return best;
  }
}

function toRead({ index, path, windows }: Omit<IndexRead, 'tables'>, segments: Readonly<PartitionRanges>): IndexRead {
  if (index.isPerSegment) return { index, path, windows, tables: segments };
  const { tables, on } = index;
  const pruned = tables.length === 1 ? ONLY_ONE : pruneRanges(tables, path.tree, on.length, windows.range);
  return { index, path, windows, tables: pruned };
}
