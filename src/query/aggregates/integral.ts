// A gauge's level times time, in each bucket. Products and sums carry their rounding errors, so a result is rounded once.
import type { Gauge } from '../../model/schema/dataset.js';
import type { Granularity } from '../../model/time/calendar.js';
import { UNIT_MS } from '../../model/time/time.js';
import { badInput } from '../../util/errors.js';
import { type Exact, productError, roundingError } from '../../util/exact.js';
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

  add(group: number, exact: Exact, from: number, to: number, first: number, last: number): void {
    const edges = this.#edges;
    const level = Number(exact);
    const cell = group * this.#buckets;
    addProduct(this.#areas, cell + first, level, Math.min(to, edges[first + 1]) - from);
    if (last === first) return;
    if (last < this.#buckets) addProduct(this.#areas, cell + last, level, to - edges[last]);
    if (last === first + 1) return;
    this.#wholeChanges ??= new Float64Array(this.#areas.length);
    addTerm(this.#wholeChanges, cell + first + 1, level, 0);
    if (last < this.#buckets) addTerm(this.#wholeChanges, cell + last, -level, 0);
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
