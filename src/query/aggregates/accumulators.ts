// Accumulators, which compute one aggregate during a scan. Each has one cell for each bucket of each group.
import type { Measure } from '../../model/schema/dataset.js';
import type { Value } from '../../model/values/values.js';
import { formatCount, limitExceeded } from '../../util/errors.js';
import { addExact, type Exact, roundingError } from '../../util/exact.js';
import type { BlockCursor } from '../scan/skip-scan.js';

const DISTINCT_VALUES_MAX = 10_000_000;

export interface Accumulator {
  /** Makes room for `cells` more cells. */
  grow(cells: number): void;
  add(cursor: BlockCursor, cell: number, start: number, end: number): void;
}

function extend<Item>(items: Item[], count: number, item: Item): void {
  for (let added = 0; added < count; added++) items.push(item);
}

export class CountAccumulator implements Accumulator {
  readonly counts: number[] = [];

  grow(cells: number): void {
    extend(this.counts, cells, 0);
  }

  add({ block }: BlockCursor, cell: number, start: number, end: number): void {
    this.counts[cell] += block.countIn(start, end);
  }
}

export class SumAccumulator implements Accumulator {
  readonly #measure: Measure;
  readonly #present: number[] = [];
  readonly #sums: Exact[] = [];
  readonly #residues: number[] = [];

  constructor(measure: Measure) {
    this.#measure = measure;
  }

  grow(cells: number): void {
    for (const items of [this.#present, this.#sums, this.#residues]) extend(items, cells, 0);
  }

  add({ measure }: BlockCursor, cell: number, start: number, end: number): void {
    if (!measure) return;
    this.#present[cell] += measure.presentIn(start, end);
    if (!measure.isFloat) {
      this.#sums[cell] = addExact(this.#sums[cell], measure.exactSumIn(start, end));
      return;
    }
    let sum = this.#sums[cell] as number;
    let residue = this.#residues[cell] + measure.residueIn(start, end);
    for (let row = start; row < end; row++) {
      const term = measure.sumAt(row) as number;
      const next = sum + term;
      residue += roundingError(sum, term, next);
      sum = next;
    }
    this.#sums[cell] = sum;
    this.#residues[cell] = residue;
  }

  sumAt(cell: number): Exact {
    return this.#measure.type === 'Float' ? (this.#sums[cell] as number) + this.#residues[cell] : this.#sums[cell];
  }

  averageAt(cell: number): number | null {
    const present = this.#present[cell];
    return present === 0 ? null : Number(this.sumAt(cell)) / (present * 10 ** this.#measure.scale);
  }
}

export class ExtremeAccumulator implements Accumulator {
  readonly extremes: (Exact | null)[] = [];
  readonly #isMin: boolean;

  constructor(which: 'min' | 'max') {
    this.#isMin = which === 'min';
  }

  grow(cells: number): void {
    extend(this.extremes, cells, null);
  }

  add({ measure }: BlockCursor, cell: number, start: number, end: number): void {
    if (measure) this.extremes[cell] = measure.extremeIn(start, end, this.#isMin, this.extremes[cell]);
  }
}

/** Counts the distinct non-null values of the scan's grouping dimension at `position`. */
export class DistinctAccumulator implements Accumulator {
  readonly #position: number;
  readonly #sets: (Set<Value> | undefined)[] = [];
  #valueCount = 0;

  constructor(position: number) {
    this.#position = position;
  }

  grow(cells: number): void {
    extend(this.#sets, cells, undefined);
  }

  add(cursor: BlockCursor, cell: number): void {
    const value = cursor.key(this.#position);
    if (value === null) return;
    const values = this.#sets[cell] ?? new Set();
    this.#sets[cell] = values;
    const before = values.size;
    this.#valueCount += values.add(value).size - before;
    if (this.#valueCount > DISTINCT_VALUES_MAX) {
      throw limitExceeded(
        `distinct met more than ${formatCount(DISTINCT_VALUES_MAX)} values over all its buckets and groups. Ask for fewer at a time.`,
      );
    }
  }

  countAt(cell: number): number {
    return this.#sets[cell]?.size ?? 0;
  }
}

/** Finds the first and last tick of the whole scan. Each row range that it is given must be in time order. */
export class ExtentAccumulator implements Accumulator {
  firstTick = Infinity;
  lastTick = -Infinity;

  grow(): void {}

  add({ block, isDirectory }: BlockCursor, _cell: number, start: number, end: number): void {
    this.firstTick = Math.min(this.firstTick, block.ticks.at(start));
    this.lastTick = Math.max(this.lastTick, block.ticks.at(isDirectory ? end : end - 1));
  }
}
