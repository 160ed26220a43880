// A gauge's level times time, in each bucket. Products and sums carry their rounding errors, so a result is rounded once.
import type { Gauge } from '../../model/schema/dataset.js';
import type { Granularity } from '../../model/time/calendar.js';
import { UNIT_MS } from '../../model/time/time.js';
import { badInput } from '../../util/errors.js';
import { productError, roundingError } from '../../util/exact.js';
import type { LevelVector } from '../gauges/level-vector.js';
import type { LevelAccumulator } from './accumulator.js';

export function readUnitMs(unit: Granularity): number {
  if (Object.hasOwn(UNIT_MS, unit)) return UNIT_MS[unit as keyof typeof UNIT_MS];
  throw badInput(`The unit of an integral cannot be ${unit}. Use DAY, which is 24 hours, or a shorter one.`);
}

/** `pairs` holds a sum and its rounding error for each cell. */
function addTerm(pairs: Float64Array, cell: number, term: number, error: number): void {
  const sum = pairs[2 * cell] + term;
  pairs[2 * cell + 1] += roundingError(pairs[2 * cell], term, sum) + error;
  pairs[2 * cell] = sum;
}

function addProduct(pairs: Float64Array, cell: number, a: number, b: number): void {
  addTerm(pairs, cell, a * b, productError(a, b));
}

export class IntegralAccumulator implements LevelAccumulator {
  readonly #edges: readonly number[];
  readonly #buckets: number;
  readonly #scale: number;
  /** Level times ticks. */
  readonly #areas: Float64Array;
  /** How the sum of the levels that last a whole bucket differs from that of the bucket before. */
  #wholeChanges: Float64Array | undefined;

  constructor({ scale }: Gauge, edges: readonly number[], groups: number) {
    this.#edges = edges;
    this.#buckets = edges.length - 1;
    this.#scale = scale;
    this.#areas = new Float64Array(2 * groups * this.#buckets);
  }

  add({ groups, levels, froms, tos, firsts, lasts, length }: LevelVector): void {
    const edges = this.#edges;
    for (let entry = 0; entry < length; entry++) {
      if (groups[entry] < 0) continue;
      const cell = groups[entry] * this.#buckets;
      const first = firsts[entry];
      const ticks = Math.min(tos[entry], edges[first + 1]) - Math.max(froms[entry], edges[first]);
      addProduct(this.#areas, cell + first, levels[entry], ticks);
      if (first + 1 < this.#buckets && lasts[entry] > first)
        this.#addLaterBuckets(cell, levels[entry], first + 1, lasts[entry], tos[entry]);
    }
  }

  /** Call it only once all levels have been added. */
  integralAt(cell: number, tickMs: number, unitMs: number): number {
    this.#addWholeBuckets();
    const [area, error] = [this.#areas[2 * cell], this.#areas[2 * cell + 1]];
    const [factor, divisor] = [Math.max(1, tickMs / unitMs), Math.max(1, unitMs / tickMs) * 10 ** this.#scale];
    const product = area * factor;
    const quotient = product / divisor;
    const rest = product - quotient * divisor - productError(quotient, divisor);
    // The errors are not numbers for a result near the largest float.
    return quotient + ((rest + productError(area, factor) + error * factor) / divisor || 0);
  }

  /** The level lasts through the buckets in [start, last), and in `last` until `to`. */
  #addLaterBuckets(firstCell: number, level: number, start: number, last: number, to: number): void {
    if (last < this.#buckets) addProduct(this.#areas, firstCell + last, level, to - this.#edges[last]);
    if (start === last) return;
    this.#wholeChanges ??= new Float64Array(this.#areas.length);
    addTerm(this.#wholeChanges, firstCell + start, level, 0);
    if (last < this.#buckets) addTerm(this.#wholeChanges, firstCell + last, -level, 0);
  }

  #addWholeBuckets(): void {
    const changes = this.#wholeChanges;
    if (!changes) return;
    this.#wholeChanges = undefined;
    for (let cell = 0; 2 * cell < changes.length; cell++) {
      const bucket = cell % this.#buckets;
      if (bucket > 0) addTerm(changes, cell, changes[2 * cell - 2], changes[2 * cell - 1]);
      const ticks = this.#edges[bucket + 1] - this.#edges[bucket];
      addProduct(this.#areas, cell, changes[2 * cell], ticks);
      addProduct(this.#areas, cell, changes[2 * cell + 1], ticks);
    }
  }
}
