// The last reading of each series of a gauge. A reading is the highest value that a series' events have at one tick.
import type { MeasureReader } from '../../columnar/encoding/measure-column.js';
import type { RowVector } from '../../columnar/row-vector.js';
import type { Gauge } from '../../model/schema/dataset.js';
import type { Exact } from '../../util/exact.js';
import { partitionPoint } from '../../util/lists.js';
import { type Accumulator, measureIn, type ScannedBlock } from '../aggregates/accumulator.js';

const SERIES_BYTES = 24;

/** The last row in [start, end) that has a value, or one before `start`. */
function lastPresent({ present, hasOneValueEach }: MeasureReader, start: number, end: number): number {
  if (hasOneValueEach) return end - 1;
  const all = present.at(end);
  return partitionPoint(start, end, (row) => present.at(row) < all) - 1;
}

/**
 * The first of the rows that make up the last reading in [start, end), which must be in time order. In a directory, the
 * rows are blocks, and a tick may span several. It gives `end` if there is no reading.
 */
export function startOfLastReading(source: ScannedBlock, column: MeasureReader, start: number, end: number): number {
  const { ticks } = source.block;
  let row = lastPresent(column, start, end);
  if (row < start) return end;
  const tick = ticks.at(row);
  while (row > start && ticks.at(row - 1) === tick) row--;
  return source.isDirectory ? Math.max(start, row - 1) : row;
}

/** Has the scan read those of the directory's blocks in [start, end) that have a value. */
export function readBlocksWithValues(source: ScannedBlock, { present }: MeasureReader, start: number, end: number) {
  for (let row = start; row < end; row++) if (present.at(row + 1) > present.at(row)) source.readBlockOf(row);
}

/** Its cells are series, and the rows of each entry must be in time order. */
export class LastReadings implements Accumulator {
  /** By series. */
  readonly ticks: number[] = [];
  /** By series. Null for one that has no reading. */
  readonly levels: (Exact | null)[] = [];
  readonly #gauge: Gauge;

  constructor(gauge: Gauge) {
    this.#gauge = gauge;
  }

  get extraBytes(): number {
    return SERIES_BYTES * this.ticks.length;
  }

  reserve(series: number): void {
    while (this.ticks.length < series) {
      this.ticks.push(-Infinity);
      this.levels.push(null);
    }
  }

  add(source: ScannedBlock, vector: RowVector): void {
    const column = measureIn(source, this.#gauge);
    const { ticks, levels } = this;
    for (let entry = 0; column && entry < vector.length; entry++) {
      const end = vector.endOf(entry);
      const start = startOfLastReading(source, column, vector.starts[entry], end);
      if (source.isDirectory) readBlocksWithValues(source, column, start, end);
      if (source.isDirectory || start === end) continue;
      const series = vector.cells[entry];
      const tick = source.block.ticks.at(start);
      if (tick < ticks[series]) continue;
      levels[series] = column.extremeIn(start, end, false, tick === ticks[series] ? levels[series] : null);
      ticks[series] = tick;
    }
  }
}
