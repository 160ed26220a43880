// Plans how rows are cut into segments. Options that were not declared are chosen from a sample of the data.

import { dimensionOf, type Rows } from '../columnar/rows.js';
import type { Dataset, PartitionMethod, PartitionOptions } from '../model/schema/dataset.js';
import { type Layout, layoutOf, namesOf, narrowLayout } from '../model/schema/layout.js';
import { boundValues, SEGMENT_ROWS_MAX } from '../model/schema/partition-options.js';
import { type TimeChunk, UNIT_MS } from '../model/time/time.js';
import { formatCount } from '../util/errors.js';
import type { Sizing } from './boundaries.js';
import { estimateDistinct, type IndexShape, planIndexes } from './index-plan.js';
import type { PartitionKey } from './partition-key.js';
import { chunkColumn } from './time-chunk.js';

const TARGET_ROWS_DEFAULT = 1_000_000;
/** A worker holds several copies of a partition's columns, so wide rows get smaller partitions. */
const PARTITION_COLUMN_BYTES = 32_000_000;
const MAX_OVER_TARGET = 1.5;
/**
 * In range partitioning, a value with more than this share of the target rows may be split. Keeping a value whole moves
 * a boundary by up to half its rows, so this bounds the imbalance.
 */
const HOT_SHARE_OF_TARGET = 0.04;
const CHUNK_ROWS_MIN = 10_000;
const MONTH_ROWS_MAX = 16_000_000;
/** More chunks than this are used only if they are large, since a count over all time reads every chunk. */
const SMALL_CHUNKS_MAX = 60;
/** A dimension with fewer values is served well by rollups, so it need not lead the primary order. */
const MANY_VALUES = 64;

export interface PartitionPlan {
  readonly by: PartitionMethod;
  readonly declared: PartitionOptions;
  readonly key: PartitionKey;
  readonly sizing: Sizing;
  /** Its dimensions are in the order of the first index, which holds them all. */
  readonly layout: Layout;
  readonly indexes: readonly IndexShape[];
  /** A sentence for each choice that was not declared. */
  readonly reasons: readonly string[];
}

/** The definition's partition options, overridden by a load's flags. */
export function declaredOptions(dataset: Dataset, flags: PartitionOptions): PartitionOptions {
  const given = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined && value !== null));
  const { bounds, ...defaults } = dataset.partition;
  // The definition's bounds are values of its own partition dimension.
  const boundsApply =
    (flags.by ?? 'RANGE') === 'RANGE' && (!flags.on || flags.on[0] === (defaults.on ?? namesOf(dataset.dimensions))[0]);
  return { ...defaults, ...(bounds && boundsApply && { bounds }), ...given };
}

/** How many rows of this layout a worker should sort at once. */
export function rowsPerWorker({ dimensions, measures }: Layout): number {
  const rowBytes = 8 * (2 + dimensions.length + 3 * measures.length);
  return Math.min(TARGET_ROWS_DEFAULT, Math.ceil(PARTITION_COLUMN_BYTES / rowBytes));
}

function chooseSizing(dataset: Dataset, declared: PartitionOptions, chunkRows: number): Sizing {
  // A chunk that fits in one partition needs no merging of global indexes. Otherwise, smaller partitions save memory.
  const defaultRows = rowsPerWorker(dataset) / (chunkRows <= rowsPerWorker(dataset) ? 1 : 2);
  const underMax = Math.ceil((declared.maxRows ?? Infinity) / MAX_OVER_TARGET);
  const targetRows = declared.targetRows ?? Math.min(Math.ceil(defaultRows), underMax);
  return {
    targetRows,
    maxRows: declared.maxRows ?? Math.min(Math.floor(MAX_OVER_TARGET * targetRows), SEGMENT_ROWS_MAX),
    splitAbove: declared.splitAbove ?? (declared.by === 'HASH' ? targetRows : HOT_SHARE_OF_TARGET * targetRows),
    bounds: boundValues(dataset, declared),
  };
}

function chooseTimeChunk(chunksOf: (timeChunk: TimeChunk) => number, rows: number): [TimeChunk, string] {
  const suits = (timeChunk: TimeChunk): boolean => {
    const chunks = chunksOf(timeChunk);
    return rows / chunks >= (chunks <= SMALL_CHUNKS_MAX ? CHUNK_ROWS_MIN : TARGET_ROWS_DEFAULT / 2);
  };
  const timeChunk = rows / chunksOf('MONTH') > MONTH_ROWS_MAX ? 'DAY' : (['MONTH', 'YEAR'] as const).find(suits);
  if (!timeChunk) return ['ALL', 'One time chunk, since the rows are too few to cut by month or year.'];
  const unit = timeChunk.toLowerCase();
  return [
    timeChunk,
    `Time chunks of a ${unit}, which hold about ${formatCount(Math.round(rows / chunksOf(timeChunk)))} rows each.`,
  ];
}

/** The selectivity of an equality filter: the probability that two random rows have the same value. */
function selectivity(sample: Rows, name: string): number {
  const counts = new Map<number, number>();
  for (const ordinal of dimensionOf(sample, name).ordinals) counts.set(ordinal, (counts.get(ordinal) ?? 0) + 1);
  let share = 0;
  for (const count of counts.values()) share += (count / sample.length) ** 2;
  return share;
}

/** Those with many values, or failing that about the most. One that hardly repeats, like a request's id, comes last. */
function withManyValues<Candidate extends { name: string }>(
  candidates: Candidate[],
  sample: Rows,
  rows: number,
): Candidate[] {
  const values = candidates.map(({ name }) => estimateDistinct(dimensionOf(sample, name).ordinals));
  const enough = Math.min(MANY_VALUES, Math.max(...values) / 2);
  const many = candidates.filter((_, index) => values[index] >= enough);
  const repeating = candidates.filter((_, index) => values[index] >= enough && values[index] < rows / 2);
  return repeating.length > 0 ? repeating : many;
}

/**
 * A declared index of all dimensions can serve as the primary order, which saves a copy of the events, so those that lead
 * one come first. Of the candidates it takes the first whose values are even enough to tell partitions apart.
 */
function chooseDimension(dataset: Dataset, sample: Rows, rows: number, partitionsPerChunk: number): [string, string] {
  const candidates = namesOf(dataset.dimensions).map((name) => {
    const led = dataset.indexes.filter((on) => on[0] === name);
    const leadsFullIndex = led.some((on) => on.length === dataset.dimensions.length);
    return {
      name,
      led: led.length,
      weight: led.length + Number(leadsFullIndex),
      leadsFullIndex,
      share: selectivity(sample, name),
    };
  });
  const ranked = candidates.some(({ leadsFullIndex }) => leadsFullIndex)
    ? candidates.filter(({ led }) => led > 0).sort((a, b) => b.weight - a.weight)
    : withManyValues(candidates, sample, rows);
  const best = ranked.reduce((least, candidate) => (candidate.share < least.share ? candidate : least));
  const { name, led, share } =
    ranked.find((candidate) => candidate.share <= Math.max(1 / Math.ceil(partitionsPerChunk), 2 * best.share)) ?? best;
  const percent = Number((100 * share).toPrecision(2));
  const leading = led > 0 ? `it leads ${led} of the indexes, and ` : '';
  return [name, `Partitioning on ${name}: ${leading}one value selects about ${percent}% of the rows.`];
}

/** `rows` is the number of rows to partition, and `sample` is drawn evenly from them. A rollup may have
 * up to `rollupShare` as many rows. */
export function planPartitions(
  dataset: Dataset,
  declared: PartitionOptions,
  sample: Rows,
  rows: number,
  rollupShare: number,
): PartitionPlan {
  const tickMs = UNIT_MS[dataset.granularity];
  const chunksOf = (timeChunk: TimeChunk): number => new Set(chunkColumn(sample.ticks, tickMs, timeChunk)).size;
  const reasons: string[] = [];
  const explained = <Choice>([choice, reason]: [Choice, string]): Choice => {
    reasons.push(reason);
    return choice;
  };
  const timeChunk = declared.timeChunk ?? explained(chooseTimeChunk(chunksOf, rows));
  const chunkRows = rows / chunksOf(timeChunk);
  const sizing = chooseSizing(dataset, declared, chunkRows);
  const isFixed = sizing.bounds.length > 0 || dataset.dimensions.length < 2;
  const on =
    declared.on ??
    (isFixed
      ? namesOf(dataset.dimensions).slice(0, 1)
      : [explained(chooseDimension(dataset, sample, rows, chunkRows / sizing.targetRows))]);
  const by = declared.by ?? 'RANGE';
  const indexes = planIndexes(dataset, on, sample, rollupShare * rows);
  const names = [...indexes[0].on, ...indexes[0].carries];
  const { keepsEvents } = dataset;
  const key = { timeChunk, tickMs, isHashed: by === 'HASH', leading: on, rest: names.slice(on.length), keepsEvents };
  const layout = { ...narrowLayout(layoutOf(dataset), names), keepsEvents };
  return { by, declared, key, sizing, layout, indexes, reasons };
}
