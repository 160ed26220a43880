// Collects a gauge's readings from a scan, and orders them by series and time. Runs overlap, so a level cannot be
// followed until all of them have been read.
import type { MeasureReader } from '../../columnar/encoding/measure-column.js';
import type { PackedColumn } from '../../columnar/encoding/packed-column.js';
import { RowVector } from '../../columnar/row-vector.js';
import type { Gauge } from '../../model/schema/dataset.js';
import type { Exact } from '../../util/exact.js';
import { mergeSort } from '../../util/merge-sort.js';
import { doubled } from '../../util/pair-table.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import { type Accumulator, measureIn, type ScannedBlock, withCells } from '../aggregates/accumulator.js';
import { readBlocksWithValues, startOfLastReading } from './last-readings.js';

/** A series, a tick, a value, and two positions for sorting. */
const READING_BYTES = 28;
const WIDE_BYTES = 60;
const READINGS_PER_STEP = 16_384;

const rows = new RowVector();

/** Its cells are series, and the rows of each entry must be in time order. A tick may come several times for a series. */
export class Readings implements Accumulator {
  length = 0;
  series: Int32Array = new Int32Array(0);
  ticks: Float64Array = new Float64Array(0);
  #values: Float64Array = new Float64Array(0);
  /** The values that no float holds, by position. */
  readonly #wide = new Map<number, bigint>();
  readonly #gauge: Gauge;
  readonly #takesAll: boolean;
  #seriesCount = 0;

  /** Unless it `takesAll`, only the last reading of each entry is sure to be taken. */
  constructor(gauge: Gauge, takesAll: boolean) {
    this.#gauge = gauge;
    this.#takesAll = takesAll;
  }

  get extraBytes(): number {
    return READING_BYTES * this.ticks.length + WIDE_BYTES * this.#wide.size;
  }

  reserve(series: number): void {
    this.#seriesCount = series;
  }

  clear(): void {
    this.length = 0;
    this.#wide.clear();
  }

  valueAt(position: number): Exact {
    return (this.#wide.size > 0 && this.#wide.get(position)) || this.#values[position];
  }

  add(source: ScannedBlock, vector: RowVector): void {
    const column = measureIn(source, this.#gauge);
    if (!column) return;
    const { ticks } = source.block;
    // Reading sums takes one place more.
    this.#makeRoom(this.length + 1 + vector.endOf(vector.length - 1) - vector.starts[0]);
    if (this.#takesAll && !source.isDirectory && this.#addUnpacked(ticks, column, vector)) return;
    for (let entry = 0; entry < vector.length; entry++) {
      const end = vector.endOf(entry);
      const start = this.#takesAll
        ? vector.starts[entry]
        : startOfLastReading(source, column, vector.starts[entry], end);
      if (source.isDirectory) readBlocksWithValues(source, column, start, end);
      else
        for (let row = start; row < end; row++)
          this.#push(vector.cells[entry], ticks.at(row), column.extremeIn(row, row + 1, false, null));
    }
  }

  /** The readings' positions, by series and then by tick. */
  *order(): Steps<Uint32Array> {
    const { length, series, ticks } = this;
    const ends = new Uint32Array(this.#seriesCount + 1);
    const order = new Uint32Array(length);
    for (let start = 0; start < length; start += READINGS_PER_STEP) {
      countSeries(ends, series.subarray(start, Math.min(start + READINGS_PER_STEP, length)));
      yield;
    }
    for (let number = 1; number < ends.length; number++) ends[number] += ends[number - 1];
    for (let start = 0; start < length; start += READINGS_PER_STEP) {
      placeBySeries(order, ends, series, start, Math.min(start + READINGS_PER_STEP, length));
      yield;
    }
    for (let number = 0, start = 0, stepEnd = 0; start < length; start = ends[number++]) {
      if (!isInOrder(order, ticks, start, ends[number])) yield* mergeSort(order.subarray(start, ends[number]), ticks);
      if (start < stepEnd) continue;
      stepEnd = start + READINGS_PER_STEP;
      yield;
    }
    return order;
  }

  /** The usual case, a column at a time. False, with nothing added, unless each row has one value that can be unpacked. */
  #addUnpacked(ticks: PackedColumn, column: MeasureReader, vector: RowVector): boolean {
    if (!column.hasOneValueEach) return false;
    rows.reset(ticks.length, true);
    for (let entry = 0; entry < vector.length; entry++)
      rows.add(vector.starts[entry], vector.endOf(entry), vector.cells[entry]);
    if (!column.readSums(rows, this.#values.subarray(this.length))) return false;
    ticks.read(rows, this.ticks.subarray(this.length));
    this.series.set(rows.cells.subarray(0, rows.length), this.length);
    this.length += rows.length;
    return true;
  }

  #makeRoom(length: number): void {
    if (this.series.length < length) this.series = doubled(this.series, length);
    this.ticks = withCells(this.ticks, length);
    this.#values = withCells(this.#values, length);
  }

  #push(series: number, tick: number, value: Exact | null): void {
    if (value === null) return;
    const position = this.length++;
    this.series[position] = series;
    this.ticks[position] = tick;
    if (typeof value === 'bigint') this.#wide.set(position, value);
    else this.#values[position] = value;
  }
}

function countSeries(counts: Uint32Array, series: Int32Array): void {
  for (let position = 0; position < series.length; position++) counts[series[position] + 1]++;
}

/** `next` has the next free place of each series. */
function placeBySeries(order: Uint32Array, next: Uint32Array, series: Int32Array, start: number, end: number): void {
  for (let position = start; position < end; position++) order[next[series[position]]++] = position;
}

function isInOrder(order: Uint32Array, ticks: Float64Array, start: number, end: number): boolean {
  for (let index = start + 1; index < end; index++) if (ticks[order[index - 1]] > ticks[order[index]]) return false;
  return true;
}
