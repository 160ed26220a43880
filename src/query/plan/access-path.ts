// How one index would answer a filter and a grouping, and about what that would cost.
import type { Index, Run } from '../../catalog/version/run.js';
import type { IndexColumns } from '../../columnar/encoding/table.js';
import { hasEventConditions } from '../../model/filter/event-conditions.js';
import { allOf, conditionsOf, type Filter, isBox } from '../../model/filter/filter.js';
import type { KeyRangeTree } from '../../model/filter/key-range-tree.js';
import { boxAround, outlineOf, searchFor } from '../../model/filter/searchable.js';
import { type DimensionSpec, type Layout, narrowLayout } from '../../model/schema/layout.js';
import { successor } from '../../model/values/values.js';
import { shareOf, type TimeWindows } from './time-windows.js';

// Rough costs in nanoseconds. They only rank the ways to answer a query.
const TABLE_COST = 4000;
const BLOCK_COST = 1200;
const SEARCH_COST = 70;
const ROW_COST = 2.5;
const SUM_COST = 0.7;
export const USUAL_BLOCK_ROWS = 1024;
/** The share of a dimension's values that an open range, or one of text, is taken to select. */
const RANGE_SHARE = 1 / 3;

/** What a scan is for, apart from its filter and times. */
export interface ScanNeeds {
  /** The rows of each vector entry have one value of each of these dimensions. */
  readonly by: readonly string[];
  /** How many measures are read. */
  readonly measures?: number;
  /** Whether the rows of each entry must be in time order. */
  readonly inTimeOrder?: boolean;
  /** Whether rollups will not do. */
  readonly needsTicks?: boolean;
  /** Whether every row of the full index is wanted, one by one. */
  readonly needsStoredRows?: boolean;
  /** With `needsStoredRows`: whether those of the primary order will do, where equal events share a row. */
  readonly mayReadPrimary?: boolean;
}

/** The parts of a filter that a search of the dimensions `on` cannot stand for. */
function residualOf(filter: Filter, on: readonly string[], isTight: boolean): Filter {
  const parts = typeof filter === 'object' && filter.kind === 'and' ? filter.parts : [filter];
  const isSearched = (part: Filter): boolean =>
    (isTight || isBox(part)) && outlineOf(part).dimensions.every((name) => on.includes(name));
  const left = parts.filter((part) => !isSearched(part));
  return left.length === parts.length ? filter : allOf(left);
}

export class AccessPath {
  readonly on: readonly string[];
  /** The part of the filter that is found by searching. */
  readonly keyFilter: Filter;
  /** The part that is tested on each row that the search finds. */
  readonly rowFilter: Filter;
  readonly tree: KeyRangeTree;
  /** Whether rows must be taken one by one, where otherwise whole ranges and blocks are. */
  readonly needsRows: boolean;
  /** How many leading dimensions a search must tell apart value by value, even where times do not matter. */
  readonly groupedLevels: number;

  /** The index must have each dimension of `filter`, and each of `needs.by` that the layout has. */
  constructor(layout: Layout, { on, carries }: IndexColumns, filter: Filter, needs: ScanNeeds) {
    this.on = on;
    const search = searchFor(filter, narrowLayout(layout, on).dimensions);
    this.keyFilter = search.filter;
    this.rowFilter =
      carries.length === 0 && search.isTight && !hasEventConditions(filter)
        ? true
        : residualOf(filter, on, search.isTight);
    this.tree = search.tree;
    this.needsRows =
      needs.needsStoredRows === true || this.rowFilter !== true || needs.by.some((name) => carries.includes(name));
    const grouped = this.needsRows ? [] : needs.by.map((name) => on.indexOf(name) + 1);
    this.groupedLevels = needs.inTimeOrder ? on.length : Math.max(0, ...grouped);
  }
}

/** What a filter allows of one dimension: that many single values, and that many longer ranges. */
export interface Selected {
  readonly values: number;
  readonly ranges: number;
}

/** Undefined if it allows any value. */
export function selectedOf(filter: Filter, { name, type }: DimensionSpec): Selected | undefined {
  const [condition] = conditionsOf(boxAround(filter), name);
  if (!condition) return undefined;
  let [values, ranges] = [0, 0];
  for (let edge = 0; edge < condition.values.length; edge += 2) {
    const [from, to] = [condition.values[edge], condition.values[edge + 1]];
    if (typeof from === 'number' && typeof to === 'number') values += to - from;
    else if (to === successor(from, type)) values++;
    else ranges++;
  }
  return { values, ranges };
}

export interface CostInput {
  readonly run: Run;
  /** By the run's dimensions. */
  readonly selected: readonly (Selected | undefined)[];
  /** The share of the run's segments that pruning left. */
  readonly segmentShare: number;
  readonly needs: ScanNeeds;
}

/** `windows` are in the index's steps. */
export function estimateCost(input: CostInput, index: Index, path: AccessPath, windows: TimeWindows): number {
  const { run, selected, segmentShare, needs } = input;
  if (windows.length === 0) return 0;
  const positions = index.on.map((name) => run.layout.dimensions.findIndex((dimension) => dimension.name === name));
  const searchedLevels = windows.isWhole
    ? Math.max(path.groupedLevels, 1 + positions.findLastIndex((position) => selected[position]))
    : index.on.length;
  let share = 1;
  let keys = 1;
  let searches = 0;
  for (const position of positions.slice(0, searchedLevels)) {
    const distinct = run.distinct[position];
    const { values = distinct, ranges = 0 } = selected[position] ?? {};
    const visited = Math.min(distinct, values + ranges * RANGE_SHARE * distinct);
    searches += Math.min(keys * visited, index.rows * share);
    share *= visited / distinct;
    keys = Math.max(1, Math.min(keys * visited, index.rows * share));
  }
  const tables = index.isPerSegment ? index.tables.length * segmentShare : Math.max(1, index.tables.length * share);
  if (index.isPerSegment) [share, keys] = [Math.min(share, segmentShare), Math.max(keys, tables)];
  const rows = index.rows * share * shareOf(windows, index.stepTicks, run);
  const ranges = Math.min(keys * windows.length, keys + rows);
  const cutBlocks =
    windows.isWhole && searchedLevels === 0
      ? 0
      : Math.min(keys + ranges, keys + (index.rows * share) / USUAL_BLOCK_ROWS);
  const blocks = Math.min(
    cutBlocks + (path.needsRows ? rows / USUAL_BLOCK_ROWS : 0),
    tables + index.rows / USUAL_BLOCK_ROWS,
  );
  const measures = needs.measures ?? 0;
  const rowCost = path.needsRows
    ? ROW_COST * rows * (2 + needs.by.length + measures)
    : SUM_COST * measures * Math.min(rows, blocks * USUAL_BLOCK_ROWS);
  // Of two that are otherwise equal, the one with narrower blocks is cheaper to fetch.
  const width = index.on.length + index.carries.length;
  return width + TABLE_COST * tables + BLOCK_COST * blocks + SEARCH_COST * (searches + ranges) + rowCost;
}
