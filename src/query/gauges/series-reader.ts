// Reads the series of one gauge that match a filter: their levels at one tick, and their readings from there on.
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { RunList } from '../../catalog/version/run-list.js';
import type { RowVector } from '../../columnar/row-vector.js';
import type { Filter } from '../../model/filter/filter.js';
import type { Dataset, Gauge } from '../../model/schema/dataset.js';
import { narrowLayout } from '../../model/schema/layout.js';
import { partitionPoint } from '../../util/lists.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import type { Accumulator } from '../aggregates/accumulator.js';
import { Aggregator } from '../aggregates/aggregator.js';
import type { GroupKeys } from '../aggregates/group-index.js';
import { selectedOf } from '../plan/access-path.js';
import { joinReports, type ScanReport, scan } from '../scan/scan.js';
import { type ScanContext, withKeptLevels } from '../scan/scan-context.js';
import type { ScanSource } from '../scan/table-scan.js';
import { LastReadings } from './last-readings.js';
import { READINGS_PER_STEP, Readings } from './readings.js';

export const fewerSeries = (): string => 'Narrow the filter or the time range, or page through groups';

/** Is told that a series had a level during the ticks in [from, to). */
export type OnLevel = (series: number, level: number | bigint, from: number, to: number) => void;

/** The most series that can match. Infinity unless the filter lists the values of each of their dimensions. */
function seriesMaxOf(dataset: Dataset, { per }: Gauge, filter: Filter): number {
  return narrowLayout(dataset, per).dimensions.reduce((product, dimension) => {
    const selected = selectedOf(filter, dimension);
    return selected?.ranges === 0 ? product * selected.values : Infinity;
  }, 1);
}

export class SeriesReader {
  /** Each series' latest reading so far. */
  readonly last: LastReadings;
  readonly #context: ScanContext;
  readonly #dataset: Dataset;
  readonly #gauge: Gauge;
  readonly #filter: Filter;
  readonly #runs: RunList;
  readonly #ofLast: Aggregator;
  readonly #reports: ScanReport[] = [];
  #heldBytes = 0;

  constructor(context: ScanContext, dataset: Dataset, gauge: Gauge, filter: Filter) {
    this.#context = withKeptLevels(context, dataset);
    this.#dataset = dataset;
    this.#gauge = gauge;
    this.#filter = filter;
    this.#runs = datasetVersionOf(this.#context.manifest, dataset.name).runs;
    this.last = new LastReadings(gauge);
    this.#ofLast = this.#aggregatorOf(this.last);
  }

  /** The series' values of the gauge's `per`. It has none if that is empty, when the only series is 0. */
  get keys(): GroupKeys {
    return this.#ofLast.groups;
  }

  get report(): ScanReport {
    return joinReports(this.#reports);
  }

  /** Finds each series' last reading before `tick`. It goes back through the runs only until no series can be missing. */
  async startAt(tick: number): Promise<void> {
    const { all } = this.#runs;
    const seriesMax = seriesMaxOf(this.#dataset, this.#gauge, this.#filter);
    const earlierRuns = partitionPoint(0, all.length, (index) => all[index].firstTick < tick);
    let to = tick;
    for (let back = 1; ; back *= 2) {
      const from = seriesMax < Infinity && back < earlierRuns ? all[earlierRuns - back].firstTick : -Infinity;
      await this.#scan([from, to], this.#ofLast);
      if (from === -Infinity || this.last.levels.filter((level) => level !== null).length >= seriesMax) return;
      to = from;
    }
  }

  /**
   * Goes on through the buckets of `edges`, and tells of each level that ends in them. Unless it `needsAll`, a level that
   * is not the last of its bucket may be passed over.
   */
  async follow(edges: readonly number[], needsAll: boolean, onLevel: OnLevel): Promise<void> {
    const { timeSlicer, sliceReadingsMax: readingsMax = Infinity } = this.#context;
    const readings = new Readings(this.#gauge, needsAll);
    const aggregator = this.#aggregatorOf(readings, this.#ofLast);
    const end = edges[edges.length - 1];
    for (let from = edges[0], width = end - from; from < end; ) {
      const to = Math.min(from + width, end);
      const inner = needsAll ? [] : edges.filter((edge) => from < edge && edge < to);
      const isFull = (): boolean => to - from > 1 && readings.length > readingsMax;
      readings.clear();
      await this.#scan([from, ...inner, to], aggregator, isFull);
      if (isFull()) {
        width = Math.ceil((to - from) / 4);
        continue;
      }
      await timeSlicer.run(this.#advance(readings, onLevel), fewerSeries);
      if (readings.length < readingsMax / 4) width *= 2;
      from = to;
    }
  }

  /** Gives back the memory that the series took. */
  close(): void {
    this.#context.timeSlicer.memory.add(-this.#heldBytes);
  }

  *#advance(readings: Readings, onLevel: OnLevel): Steps<void> {
    const order = yield* readings.order();
    this.last.reserve(this.keys.size);
    for (let start = 0; start < order.length; start += READINGS_PER_STEP) {
      this.#advanceThrough(readings, order.subarray(start, start + READINGS_PER_STEP), onLevel);
      yield;
    }
  }

  #advanceThrough(readings: Readings, positions: Uint32Array, onLevel: OnLevel): void {
    const { ticks, levels } = this.last;
    for (let index = 0; index < positions.length; index++) {
      const position = positions[index];
      const series = readings.series[position];
      const tick = readings.ticks[position];
      const value = readings.valueAt(position);
      const level = levels[series];
      if (level !== null && tick > ticks[series]) onLevel(series, level, ticks[series], tick);
      if (level === null || tick > ticks[series] || value > level) levels[series] = value;
      ticks[series] = tick;
    }
  }

  #aggregatorOf(accumulator: Accumulator, numbering?: Aggregator): Aggregator {
    const { valueIds, timeSlicer } = this.#context;
    const { per } = this.#gauge;
    const add = (bytes: number): void => {
      this.#heldBytes += bytes;
      timeSlicer.memory.add(bytes);
    };
    const grouping = per.length > 0 ? { by: per } : undefined;
    const options = { dataset: this.#dataset, buckets: 1, grouping, numbering, memory: { add } };
    return new Aggregator(valueIds, [accumulator], options);
  }

  async #scan(edges: readonly number[], aggregator: Aggregator, isFull = (): boolean => false): Promise<void> {
    const { per } = this.#gauge;
    const needs = { by: per, measures: 1, inTimeOrder: true, needsTicks: true };
    const consumer = {
      get isDone() {
        return isFull();
      },
      consume(source: ScanSource, vector: RowVector) {
        // With no grouping to replace them, the cells would be buckets.
        if (per.length === 0) vector.cells.fill(0, 0, vector.length);
        return aggregator.consume(source, vector);
      },
    };
    const request = { ...needs, dataset: this.#dataset, filter: this.#filter, edges };
    this.#reports.push(await scan(this.#context, request, consumer));
  }
}
