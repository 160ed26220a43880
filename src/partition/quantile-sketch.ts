// The KLL sketch (Karnin, Lang and Liberty, 2016), over any ordered items. An item on level h stands for 2^h items.
// A full level is sorted, and every other item, from a random start, moves up one level.
import { mix } from '../util/random.js';

const CAPACITY_RATIO = 2 / 3;
const CAPACITY_MIN = 8;

/** A sketch as plain data. */
export type SketchLevels<Item> = readonly (readonly Item[])[];

export interface Weighted<Item> {
  readonly item: Item;
  readonly weight: number;
}

/** Estimates ranks to within about 3.3 / k of all the items that it has seen, in memory for about 3k items. */
export class QuantileSketch<Item> {
  readonly #k: number;
  readonly #compare: (a: Item, b: Item) => number;
  readonly #levels: Item[][] = [];
  #randomState: number;

  constructor(k: number, compare: (a: Item, b: Item) => number, seed: number) {
    this.#k = k;
    this.#compare = compare;
    this.#randomState = mix(seed);
  }

  get levels(): SketchLevels<Item> {
    return this.#levels;
  }

  /**
   * Adds `count` sorted items. Compacting them h times would keep every 2^h-th from a random start, so `itemAt` is
   * called only for those. If the items are a sample of one in 2^h, pass h as `firstLevel`.
   */
  addSorted(count: number, itemAt: (index: number) => Item, firstLevel = 0): void {
    let start = 0;
    for (let level = Math.max(0, Math.ceil(Math.log2(count / this.#k))); level >= 0; level--) {
      const stride = 2 ** level;
      const offset = this.#random() % stride;
      for (; start + stride <= count; start += stride) this.#level(firstLevel + level).push(itemAt(start + offset));
    }
    this.#compress();
  }

  merge(levels: SketchLevels<Item>): void {
    for (const [level, items] of levels.entries()) this.#levels[level] = this.#level(level).concat(items);
    this.#compress();
  }

  /** The items kept, in order. Their weights add up to the number of items seen. */
  weighted(): Weighted<Item>[] {
    return this.#levels
      .flatMap((items, level) => items.map((item) => ({ item, weight: 2 ** level })))
      .sort((a, b) => this.#compare(a.item, b.item));
  }

  #level(level: number): Item[] {
    while (this.#levels.length <= level) this.#levels.push([]);
    return this.#levels[level];
  }

  #capacity(level: number): number {
    return Math.max(CAPACITY_MIN, Math.ceil(this.#k * CAPACITY_RATIO ** (this.#levels.length - 1 - level)));
  }

  #compress(): void {
    const excess = (items: Item[], level: number): number => items.length - this.#capacity(level);
    while (this.#levels.reduce((sum, items, level) => sum + excess(items, level), 0) > 0) {
      const level = this.#levels.findIndex((items, candidate) => excess(items, candidate) > 0);
      const items = this.#levels[level].sort(this.#compare);
      this.#levels[level] = items.length % 2 === 1 ? items.splice(-1) : [];
      const above = this.#level(level + 1);
      for (let index = this.#random() % 2; index < items.length; index += 2) above.push(items[index]);
    }
  }

  #random(): number {
    this.#randomState = (this.#randomState + 0x9e3779b9) >>> 0;
    return mix(this.#randomState);
  }
}

/** Picks a random row from each of `count` equal row ranges. A fixed stride could alias with periodic data. */
export function samplePositions(rows: number, count: number): Uint32Array {
  const stride = rows / count;
  const positions = new Uint32Array(count);
  for (let index = 0; index < count; index++)
    positions[index] = index * stride + (mix(rows + index) % Math.floor(stride));
  return positions;
}
