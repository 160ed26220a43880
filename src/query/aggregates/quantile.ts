// The exact quantiles of a measure. Each cell keeps its events' values, so one scan serves any number of quantiles.
import type { MeasureReader } from '../../columnar/encoding/measure-column.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import type { Measure } from '../../model/schema/dataset.js';
import { badInput, formatCount, limitExceeded } from '../../util/errors.js';
import type { Exact } from '../../util/exact.js';
import { ChunkPool, NumberChunks } from '../../util/number-chunks.js';
import { nthSmallest, nthSmallestOfFew, ONE_STEP_LENGTH_MAX } from '../../util/order-statistic.js';
import type { PromiseOrValue } from '../../util/promise-or-value.js';
import type { Steps, TimeSlicer } from '../../util/scheduling/time-slicer.js';
import { type Accumulator, measureIn, type ScannedBlock } from './accumulator.js';

const QUANTILE_VALUES_MAX = 30_000_000;
/** Far more than rounding can move q x n. */
const ROUNDING_MAX = 1e-6;
/** For fewer values, a loop is faster than a copy. */
const COPIED_LENGTH_MIN = 32;
/** Rough sizes, for the memory budget. */
const LIST_BYTES = 100;
const WIDE_BYTES = 40;
const sumScratch = new Scratch(Float64Array);
const countScratch = new Scratch(Float64Array);

const fewerEvents = (): string => 'A quantile reads every event, so narrow the filter or the time range';

export function checkQuantile(q: number): number {
  if (q >= 0 && q <= 1) return q;
  throw badInput(`q is ${q}. Give a number from 0 to 1, such as 0.95 for the 95th percentile.`);
}

/** ceil(q x n), at least 1. `q` is read as the decimal that it prints as, since in floats 0.07 x 100 is above 7. */
function rankOf(q: number, n: number): number {
  const product = q * n;
  if (Math.abs(product - Math.round(product)) > ROUNDING_MAX) return Math.ceil(product);
  const [mantissa, exponent] = q.toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const divisor = 10n ** BigInt(digits.length - 1 - Number(exponent));
  return Math.max(1, Number((BigInt(digits) * BigInt(n) + divisor - 1n) / divisor));
}

/** Its vectors must be of single rows. */
export class QuantileAccumulator implements Accumulator {
  /** Set once it has met a row whose values it cannot tell apart. What it holds is then of no use. */
  isDone = false;
  readonly #measure: Measure;
  readonly #timeSlicer: TimeSlicer;
  readonly #pool = new ChunkPool();
  readonly #valuesOf: (NumberChunks | undefined)[] = [];
  /** Integers that no float holds, and which so lie below or above all the others. */
  readonly #wideOf = new Map<number, bigint[]>();
  #otherBytes = 0;
  #held = 0;

  constructor(measure: Measure, timeSlicer: TimeSlicer) {
    this.#measure = measure;
    this.#timeSlicer = timeSlicer;
  }

  get extraBytes(): number {
    return this.#pool.bytes + this.#otherBytes;
  }

  reserve(cells: number): void {
    while (this.#valuesOf.length < cells) this.#valuesOf.push(undefined);
  }

  add(source: ScannedBlock, vector: RowVector): void {
    const column = measureIn(source, this.#measure);
    if (!column) return;
    const { cells, starts, length } = vector;
    const sums = sumScratch.take(length + 1);
    const areRead = column.readSums(vector, sums);
    if (areRead && column.hasOneValueEach) {
      this.#addStretches(cells, sums, length);
    } else {
      const counts = countScratch.take(length + 1);
      column.present.readDifferences(vector, counts);
      for (let entry = 0; entry < length; entry++) {
        if (counts[entry] === 1) this.#addOne(cells[entry], areRead ? sums[entry] : column.sumAt(starts[entry]));
        else if (counts[entry] > 1) this.#addRolledUp(cells[entry], column, starts[entry], counts[entry]);
      }
    }
    this.#held += length;
    if (this.#held > QUANTILE_VALUES_MAX)
      throw limitExceeded(
        `quantile met more than ${formatCount(QUANTILE_VALUES_MAX)} events. Narrow the filter or the time range.`,
      );
  }

  /** Null if the cell has no value. */
  quantileAt(cell: number, q: number): PromiseOrValue<Exact | null> {
    const values = this.#valuesOf[cell];
    const narrow = values?.length ?? 0;
    const wide = this.#wideOf.get(cell) ?? [];
    if (narrow + wide.length === 0) return null;
    const rank = rankOf(q, narrow + wide.length) - 1;
    const negatives = wide.filter((value) => value < 0n).length;
    const position = rank - negatives;
    if (!values || position < 0 || position >= narrow)
      return this.#timeSlicer.run(nthWide(wide, position < 0 ? rank : rank - narrow), fewerEvents);
    if (narrow <= ONE_STEP_LENGTH_MAX && !this.#timeSlicer.shouldYield) return nthSmallestOfFew(values, position);
    return this.#timeSlicer.run(nthSmallest(values, position), fewerEvents);
  }

  #listOf(cell: number, expectedLength?: number): NumberChunks {
    if (!this.#valuesOf[cell]) this.#otherBytes += LIST_BYTES;
    this.#valuesOf[cell] ??= new NumberChunks(this.#pool, expectedLength);
    return this.#valuesOf[cell];
  }

  /** Copies each stretch of entries that have one cell at once, if it is long. */
  #addStretches(cells: Int32Array, values: Float64Array, length: number): void {
    for (let start = 0, end = 0; start < length; start = end) {
      const cell = cells[start];
      while (end < length && cells[end] === cell) end++;
      const list = this.#listOf(cell, end - start);
      if (end - start >= COPIED_LENGTH_MIN) list.pushAll(values.subarray(start, end));
      else for (let entry = start; entry < end; entry++) list.push(values[entry]);
    }
  }

  /** A row's least and greatest value are all of two values. */
  #addRolledUp(cell: number, column: MeasureReader, row: number, count: number): void {
    if (count > 2) this.isDone = true;
    for (const isMin of [true, false]) this.#addOne(cell, column.extremeIn(row, row + 1, isMin, null) as Exact);
  }

  #addOne(cell: number, value: Exact): void {
    if (typeof value === 'number') {
      this.#listOf(cell).push(value);
      return;
    }
    this.#otherBytes += WIDE_BYTES;
    if (!this.#wideOf.get(cell)?.push(value)) this.#wideOf.set(cell, [value]);
  }
}

/** Rounding keeps their order, so the wanted one is among those that round to the nth smallest float. */
function* nthWide(wide: readonly bigint[], position: number): Steps<bigint> {
  const rounded = new NumberChunks(new ChunkPool());
  for (const [index, value] of wide.entries()) {
    rounded.push(Number(value));
    if (index % ONE_STEP_LENGTH_MAX === 0) yield;
  }
  const float = yield* nthSmallest(rounded, position);
  const nearest = BigInt(float);
  const offsets: bigint[] = [];
  let below = 0;
  for (const [index, value] of wide.entries()) {
    if (Number(value) < float) below++;
    else if (Number(value) === float) offsets.push(value - nearest);
    if (index % ONE_STEP_LENGTH_MAX === 0) yield;
  }
  return nearest + (offsets.every((offset) => offset === 0n) ? 0n : yield* nthWide(offsets, position - below));
}
