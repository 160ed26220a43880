// Reads the series of one gauge that match a filter: their levels at one tick, and their readings from there on.
import { datasetVersionOf } from '../../catalog/version/manifest.js';
import type { RunList } from '../../catalog/version/run-list.js';
import type { RowVector } from '../../columnar/row-vector.js';
import type { Filter } from '../../model/filter/filter.js';
import type { Dataset, Gauge } from '../../model/schema/dataset.js';
import { narrowLayout } from '../../model/schema/layout.js';
import type { Exact } from '../../util/exact.js';
import { partitionPoint } from '../../util/lists.js';
import type { PromiseOrValue } from '../../util/promise-or-value.js';
import type { Steps } from '../../util/scheduling/time-slicer.js';
import type { Accumulator } from '../aggregates/accumulator.js';
import { Aggregator } from '../aggregates/aggregator.js';
import type { GroupKeys } from '../aggregates/group-index.js';
import { selectedOf } from '../plan/access-path.js';
import { joinReports, type ScanReport, scan } from '../scan/scan.js';
import { forGauge, type ScanContext } from '../scan/scan-context.js';
import type { ScanSource } from '../scan/table-scan.js';
import { LastReadings } from './last-readings.js';
import { LEVELS_MAX, LevelVector } from './level-vector.js';
import { Readings } from './readings.js';

/** All readers share it, since none awaits between filling it and handing it on. */
const levelVector = new LevelVector();

const fewerSeries = (): string => 'Narrow the filter or the time range, or page through groups';

type OnLevels = (vector: LevelVector) => void;

/** The most series that can match. Infinity unless the filter lists the values of each of their dimensions. */
function seriesMaxOf(dataset: Dataset, { per }: Gauge, filter: Filter): number {
  return narrowLayout(dataset, per).dimensions.reduce((product, dimension) => {
    const selected = selectedOf(filter, dimension);
    return selected?.ranges === 0 ? product * selected.values : Infinity;
  }, 1);
}

/** Makes the readings at `positions` their series' last in turn, and adds each level that one ends to the vector. */
function advance({ ticks, levels }: LastReadings, readings: Readings, positions: Uint32Array): void {
  for (let index = 0; index < positions.length; ) {
    const series = readings.series[positions[index]];
    if (levels[series] === null) {
      levels[series] = readings.valueAt(positions[index]);
      ticks[series] = readings.ticks[positions[index]];
    }
    let level = levels[series] as Exact;
    let since = ticks[series];
    for (; index < positions.length && readings.series[positions[index]] === series; index++) {
      const tick = readings.ticks[positions[index]];
      const value = readings.valueAt(positions[index]);
      if (tick > since) levelVector.add(series, level, since, tick);
      if (tick > since || value > level) level = value;
      since = tick;
    }
    levels[series] = level;
    ticks[series] = since;
  }
}

export class SeriesReader {
  /** Each series' latest reading so far. */
  readonly last: LastReadings;
  readonly #context: ScanContext;
  readonly #dataset: Dataset;
  readonly #gauge: Gauge;
  readonly #filter: Filter;
  readonly #startTick: number;
  readonly #runs: RunList;
  readonly #ofLast: Aggregator;
  readonly #reports: ScanReport[] = [];
  #heldBytes = 0;

  constructor(context: ScanContext, dataset: Dataset, gauge: Gauge, filter: Filter, startTick: number) {
    this.#context = forGauge(context, dataset, gauge, startTick);
    this.#startTick = startTick;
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

  /** Finds each series' last reading before the start. It goes back through the runs only until no series can be missing. */
  async start(): Promise<void> {
    const tick = this.#startTick;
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
  async follow(edges: readonly number[], needsAll: boolean, onLevels: OnLevels): Promise<void> {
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
      await timeSlicer.run(this.#advance(readings, onLevels), fewerSeries);
      if (readings.length < readingsMax / 4) width *= 2;
      from = to;
    }
  }

  /** Tells of each series' last level, which holds until `end`. */
  finish(end: number, onLevels: OnLevels): PromiseOrValue<void> {
    return this.#context.timeSlicer.run(this.#finish(end, onLevels), fewerSeries);
  }

  /** Gives back the memory that the series took. */
  close(): void {
    this.#context.timeSlicer.memory.add(-this.#heldBytes);
  }

  *#advance(readings: Readings, onLevels: OnLevels): Steps<void> {
    const order = yield* readings.order();
    this.last.reserve(this.keys.size);
    for (let start = 0; start < order.length; start += LEVELS_MAX) {
      levelVector.reset();
      advance(this.last, readings, order.subarray(start, start + LEVELS_MAX));
      onLevels(levelVector);
      yield;
    }
  }

  *#finish(end: number, onLevels: OnLevels): Steps<void> {
    const { ticks, levels } = this.last;
    for (let start = 0; start < levels.length; start += LEVELS_MAX) {
      levelVector.reset();
      for (let series = start; series < Math.min(start + LEVELS_MAX, levels.length); series++)
        if (levels[series] !== null) levelVector.add(series, levels[series] as Exact, ticks[series], end);
      onLevels(levelVector);
      yield;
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
