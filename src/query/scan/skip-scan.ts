// Finds the row ranges of a sorted block that match a filter and fall in one group and one bucket. It skips from one
// leading value to the next by binary search, so its cost follows those values and the buckets, not the rows.

import type { Block } from '../../columnar/encoding/block.js';
import type { MeasureReader } from '../../columnar/encoding/measure-column.js';
import type { Branch, KeyRangeTree } from '../../model/filter/key-range-tree.js';
import { compareValues, type Value } from '../../model/values/values.js';
import { partitionPoint } from '../../util/lists.js';
import type { IndexPlan } from '../plan/planner.js';

/** Where a row range lies. It is valid only during the call that it is passed to. */
export interface BlockCursor {
  readonly block: Block;
  /** If so, each row stands for a whole data block, and the key of the row after a row range matches too. */
  readonly isDirectory: boolean;
  /** Undefined if the scan has no measure, or these rows lack it. */
  readonly measure: MeasureReader | undefined;
  /** The row range's value of the scan's `position`-th grouping dimension. */
  key(position: number): Value;
}

export type Visitor = (cursor: BlockCursor, bucket: number, start: number, end: number) => void;

export interface SkipScanOptions {
  readonly plan: IndexPlan;
  /** Bucket `b` is the ticks in [edges[b], edges[b + 1]). */
  readonly edges: readonly number[];
  /** Given if every row lies in this one bucket. Time can then be ignored, and whole key ranges taken at once. */
  readonly onlyBucket: number | undefined;
  /** The measure's position in the rows' layout, or -1. */
  readonly measureNumber: number;
  readonly visit: Visitor;
}

/** The first branch from `start` on that reaches past `value`. */
function firstReaching(branches: readonly Branch[], start: number, value: Value): number {
  return partitionPoint(start, branches.length, (index) => {
    const { to } = branches[index];
    return to !== undefined && compareValues(to, value) <= 0;
  });
}

export class SkipScan implements BlockCursor {
  block!: Block;
  isDirectory = false;
  measure: MeasureReader | undefined;
  readonly #options: SkipScanOptions;
  /** The levels that must be told apart value by value. */
  readonly #depth: number;
  readonly #values: Value[] = [];
  #blocksToRead: number[] = [];
  #lastEdge = 0;

  constructor(options: SkipScanOptions) {
    const { plan, onlyBucket } = options;
    this.#options = options;
    this.#depth =
      onlyBucket === undefined
        ? plan.on.length
        : plan.keyLevels.reduce((depth, level) => Math.max(depth, level + 1), 0);
  }

  key(position: number): Value {
    const level = this.#options.plan.keyLevels[position];
    return level < 0 ? null : this.#values[level];
  }

  overData(block: Block): void {
    this.#search(block, false);
  }

  /** Visits the data blocks that lie wholly inside a row range, and gives the numbers of those that an edge cuts. */
  overDirectory(directory: Block): number[] {
    this.#blocksToRead = [];
    this.#lastEdge = 0;
    this.#search(directory, true);
    return this.#blocksToRead;
  }

  #search(block: Block, isDirectory: boolean): void {
    const { plan, measureNumber } = this.#options;
    this.block = block;
    this.isDirectory = isDirectory;
    this.measure = measureNumber < 0 ? undefined : block.measures[measureNumber];
    this.#descend(plan.tree, 0, 0, block.length);
  }

  /** The rows in [low, high) are not empty, and are equal on the levels before `level`. */
  #descend(tree: KeyRangeTree, level: number, low: number, high: number): void {
    if (!tree.acceptsAll || level < this.#depth) this.#followBranches(tree.branches, level, low, high);
    else if (this.#options.onlyBucket === undefined) this.#cutByTime(low, high);
    else this.#visitRange(this.#options.onlyBucket, low, high);
  }

  #followBranches(branches: readonly Branch[], level: number, low: number, high: number): void {
    const column = this.block.dimensions[level];
    for (let number = 0; number < branches.length; number++) {
      if (low === high) {
        this.#edgeAt(high);
        return;
      }
      const reaching = branches.length - number > 1 ? firstReaching(branches, number, column.valueAt(low)) : number;
      if (reaching > number) this.#edgeAt(low);
      if (reaching === branches.length) return;
      number = reaching;
      const { from, to, isPoint, next } = branches[number];
      const start = column.lowerBound(from, low, high);
      low = to === undefined ? high : column.lowerBound(to, start, high);
      if (start === low) {
        this.#edgeAt(start);
      } else if (isPoint || (next.acceptsAll && level >= this.#depth)) {
        this.#values[level] = from;
        this.#descend(next, level + 1, start, low);
      } else {
        this.#followValues(next, level, start, low);
      }
    }
  }

  #followValues(next: KeyRangeTree, level: number, start: number, high: number): void {
    const column = this.block.dimensions[level];
    while (start < high) {
      const end = column.numbers.lowerBoundNear(column.numbers.at(start) + 1, start + 1, high);
      this.#edgeAt(start);
      this.#values[level] = column.valueAt(start);
      this.#descend(next, level + 1, start, end);
      start = end;
    }
    this.#edgeAt(high);
  }

  #cutByTime(low: number, high: number): void {
    const { edges } = this.#options;
    const { ticks } = this.block;
    const lastEdge = edges.length - 1;
    let start = ticks.lowerBound(edges[0], low, high);
    this.#edgeAt(start);
    for (let bucket = 0; start < high; bucket++) {
      const tick = ticks.at(start);
      if (tick >= edges[lastEdge]) return;
      if (tick >= edges[bucket + 1]) bucket = bucketOf(edges, tick, bucket + 1);
      const end = ticks.lowerBoundNear(edges[bucket + 1], start + 1, high);
      this.#visitRange(bucket, start, end);
      start = end;
    }
  }

  #visitRange(bucket: number, start: number, end: number): void {
    // In a directory, the last key of a row range begins a block that may run on past it.
    const wholeEnd = this.isDirectory ? end - 1 : end;
    this.#edgeAt(start);
    if (start < wholeEnd) this.#options.visit(this, bucket, start, wholeEnd);
    this.#edgeAt(end);
  }

  /** In a directory, an edge just before row `n` lies somewhere in data block `n`. Edges come in order. */
  #edgeAt(row: number): void {
    if (!this.isDirectory || row === 0 || row === this.block.length) return;
    if (row === this.#lastEdge) return;
    this.#lastEdge = row;
    this.#blocksToRead.push(row);
  }
}

/** The bucket that holds `tick`, which is `low` or a later one. The tick must be less than the last edge. */
export function bucketOf(edges: readonly number[], tick: number, low = 0): number {
  let high = edges.length - 2;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (edges[middle + 1] <= tick) low = middle + 1;
    else high = middle;
  }
  return low;
}
