// Finds the row ranges of a sorted block that match a filter and fall in one group and one bucket. It skips from one
// leading value to the next by binary search, so its cost follows those values and the buckets, not the rows.

import type { Block } from '../../columnar/encoding/block.js';
import { rangesByKey } from '../../columnar/kernels/packing.js';
import type { RowVector } from '../../columnar/row-vector.js';
import type { Branch, KeyRangeTree } from '../../model/filter/key-range-tree.js';
import { compareValues, type Value } from '../../model/values/values.js';
import { partitionPoint } from '../../util/lists.js';
import type { AccessPath } from '../plan/access-path.js';
import type { TimeWindows } from '../plan/time-windows.js';

const ONE_STEP_ROWS_MIN = 64;

/** The first branch from `start` on that reaches past `value`. */
function firstReaching(branches: readonly Branch[], start: number, value: Value): number {
  return partitionPoint(start, branches.length, (index) => {
    const { to } = branches[index];
    return to !== undefined && compareValues(to, value) <= 0;
  });
}

export class SkipScan {
  /** After searching a directory: the data blocks that it could not answer for. */
  blocksToRead: number[] = [];
  readonly #tree: KeyRangeTree;
  readonly #windows: TimeWindows;
  readonly #needsRows: boolean;
  /** Whether times must be searched. If not, whole key ranges are taken at once. */
  readonly #isTimed: boolean;
  /** The levels that must be told apart value by value. */
  readonly #depth: number;
  #block!: Block;
  #vector!: RowVector;
  #isDirectory = false;
  #lastEdge = 0;

  /** The values of `tree` are the ordinals of the blocks that it will search. */
  constructor(tree: KeyRangeTree, path: AccessPath, windows: TimeWindows) {
    this.#tree = tree;
    this.#windows = windows;
    this.#needsRows = path.needsRows;
    this.#isTimed = !windows.isWhole;
    this.#depth = this.#isTimed ? path.on.length : path.groupedLevels;
  }

  /** Adds the matching row ranges to `vector`. In a directory, those are the data blocks that match as a whole. */
  search(block: Block, isDirectory: boolean, vector: RowVector): void {
    this.#block = block;
    this.#vector = vector;
    this.#isDirectory = isDirectory;
    this.#lastEdge = 0;
    if (isDirectory) this.blocksToRead = [];
    this.#descend(this.#tree, 0, 0, block.length);
  }

  /** The rows in [low, high) are not empty, and are equal on the levels before `level`. */
  #descend(tree: KeyRangeTree, level: number, low: number, high: number): void {
    if (!tree.acceptsAll || level < this.#depth) this.#followBranches(tree.branches, level, low, high);
    else if (this.#isTimed) this.#cutByTime(low, high);
    else this.#addRange(this.#windows.buckets[0], low, high);
  }

  #followBranches(branches: readonly Branch[], level: number, low: number, high: number): void {
    const column = this.#block.dimensions[level];
    for (let number = 0; number < branches.length; number++) {
      if (low === high) {
        this.#edgeAt(high);
        return;
      }
      const reaching = branches.length - number > 1 ? firstReaching(branches, number, column.ordinalAt(low)) : number;
      if (reaching > number) this.#edgeAt(low);
      if (reaching === branches.length) return;
      number = reaching;
      const { from, to, isPoint, next } = branches[number];
      const start = column.lowerBound(from, low, high);
      low = to === undefined ? high : column.lowerBound(to, start, high);
      if (start === low) {
        this.#edgeAt(start);
      } else if (isPoint || (next.acceptsAll && level >= this.#depth)) {
        this.#descend(next, level + 1, start, low);
      } else {
        this.#followValues(next, level, start, low);
      }
    }
  }

  #followValues(next: KeyRangeTree, level: number, start: number, high: number): void {
    if (next.acceptsAll && level + 1 === this.#depth && this.#addEveryValue(level, start, high)) return;
    const column = this.#block.dimensions[level];
    while (start < high) {
      const end = column.numbers.lowerBoundNear(column.numbers.at(start) + 1, start + 1, high);
      this.#edgeAt(start);
      this.#descend(next, level + 1, start, end);
      start = end;
    }
    this.#edgeAt(high);
  }

  /** `#followValues` in one step, for the last level of a data block and a single window. False if it cannot be used. */
  #addEveryValue(level: number, low: number, high: number): boolean {
    const { starts, ends, buckets } = this.#windows;
    if (this.#isDirectory || starts.length > 1 || high - low < ONE_STEP_ROWS_MIN) return false;
    const { dimensions, ticks } = this.#block;
    const ranges = rangesByKey(dimensions[level].numbers, ticks, [low, high], [starts[0], ends[0]]);
    if (ranges) this.#vector.addAll(ranges.starts, ranges.ends, buckets[0]);
    return ranges !== undefined;
  }

  #cutByTime(low: number, high: number): void {
    const windows = this.#windows;
    const { starts, ends, buckets } = windows;
    const { ticks } = this.#block;
    let start = ticks.lowerBound(starts[0], low, high);
    this.#edgeAt(start);
    for (let window = 0; start < high; ) {
      const tick = ticks.at(start);
      if (tick >= ends[window]) window = windows.firstEndingAfter(tick, window + 1);
      if (window === ends.length) return;
      if (tick < starts[window]) {
        start = ticks.lowerBoundNear(starts[window], start + 1, high);
        this.#edgeAt(start);
        continue;
      }
      const end = ends[window] === Infinity ? high : ticks.lowerBoundNear(ends[window], start + 1, high);
      this.#addRange(buckets[window], start, end);
      start = end;
      if (++window === ends.length) return;
    }
  }

  #addRange(bucket: number, start: number, end: number): void {
    if (!this.#isDirectory) {
      this.#vector.add(start, end, bucket);
      return;
    }
    this.#edgeAt(start);
    // The last key of the range begins a block that may run on past it.
    if (this.#needsRows) for (let row = start + 1; row < end; row++) this.#edgeAt(row);
    else if (start < end - 1) this.#vector.add(start, end - 1, bucket);
    this.#edgeAt(end);
  }

  /** In a directory, an edge just before row `n` lies somewhere in data block `n`. Edges come in order. */
  #edgeAt(row: number): void {
    if (!this.#isDirectory || row === 0 || row === this.#block.length) return;
    if (row === this.#lastEdge) return;
    this.#lastEdge = row;
    this.blocksToRead.push(row);
  }
}
