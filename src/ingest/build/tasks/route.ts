// Worker tasks for the sketch, cut and shuffle steps, which bring together the rows of each partition.
import { readFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { concatRows } from '../../../columnar/concat.js';
import { groupRows } from '../../../columnar/row-operations.js';
import type { Rows } from '../../../columnar/rows.js';
import { RowSorter } from '../../../columnar/sort/row-sorter.js';
import { type Layout, namesOf } from '../../../model/schema/layout.js';
import { compareTuples, type Tuple, type Value } from '../../../model/values/values.js';
import { chooseBoundaries, type Sizing } from '../../../partition/boundaries.js';
import { keyAt, keyColumns, leadLength, type PartitionKey } from '../../../partition/partition-key.js';
import { QuantileSketch, samplePositions } from '../../../partition/quantile-sketch.js';
import { type KeySpan, routeRows } from '../../../partition/routing.js';
import { readKeys, readSpills, type Spill, writeScratchFile, writeSpills } from '../spill.js';

/** If no more than this share of a sample is distinct, the full rows repeat enough to be worth rolling up first. */
const DISTINCT_SHARE_MIN = 0.995;

export function sortByKey(rows: Rows, layout: Layout, key: PartitionKey): Rows {
  const columns = keyColumns(rows, key).map(({ ordinals }) => ordinals);
  const names = namesOf(layout.dimensions);
  return new RowSorter(rows, names, columns).sort(columns, names).slice();
}

interface SketchInput {
  readonly spills: readonly Spill[];
  readonly layout: Layout;
  readonly key: PartitionKey;
  readonly k: number;
  /** The sketch samples one row in 2 ** sampleLevel. */
  readonly sampleLevel: number;
  readonly seed: number;
}

export interface Sketched {
  readonly sketchPath: string;
  /** If set, the rolled-up rows, which replace the input spills. */
  readonly rolledUp?: Spill;
}

export function sketch({ spills, layout, key, k, sampleLevel, seed }: SketchInput, scratchDir: string): Sketched {
  const keys = { dimensions: layout.dimensions, measures: [] };
  const drawFrom = (spill: Spill): Rows =>
    readKeys(spill, samplePositions(spill.rows, Math.round(spill.rows / 2 ** sampleLevel)));
  const drawn = concatRows(sampleLevel > 0 ? spills.map(drawFrom) : [], keys);
  const sample = sortByKey(drawn, layout, key);
  // Equal rows roll up into one and cannot be split by a boundary, so the sketch must count them once.
  const rollsUp = sample.length <= DISTINCT_SHARE_MIN * drawn.length;
  const sorted = rollsUp ? sortByKey(readSpills(spills, layout), layout, key) : sample;
  const columns = keyColumns(sorted, key);
  const quantiles = new QuantileSketch(k, compareTuples, seed);
  quantiles.addSorted(sorted.length, (row) => keyAt(columns, row), rollsUp ? 0 : sampleLevel);
  return {
    sketchPath: writeScratchFile(scratchDir, serialize(quantiles.levels)),
    rolledUp: rollsUp ? writeSpills(scratchDir, [sorted], layout)[0] : undefined,
  };
}

interface CutInput {
  readonly sketchPaths: readonly string[];
  readonly key: PartitionKey;
  readonly sizing: Sizing;
  readonly k: number;
}

export function cut({ sketchPaths, key, sizing, k }: CutInput): Tuple[] {
  const merged = new QuantileSketch(k, compareTuples, 0);
  for (const path of sketchPaths) merged.merge(deserialize(readFileSync(path)));
  return chooseBoundaries(merged.weighted(), leadLength(key), sizing);
}

interface ShuffleInput {
  readonly spills: readonly Spill[];
  readonly layout: Layout;
  readonly key: PartitionKey;
  readonly boundaries: readonly Tuple[];
  readonly bounds: readonly Value[];
}

/** One split's rows for one partition. */
export interface PartialSegment extends KeySpan {
  readonly spill: Spill;
}

export function shuffle(
  { spills, layout, key, boundaries, bounds }: ShuffleInput,
  scratchDir: string,
): PartialSegment[] {
  const rows = readSpills(spills, layout);
  const { partitions, targets } = routeRows(keyColumns(rows, key), boundaries, bounds);
  const groups = groupRows(rows, targets, partitions.length);
  const written = writeSpills(scratchDir, [...groups.values()], layout);
  return [...groups.keys()].map((target, index) => ({ ...partitions[target], spill: written[index] }));
}
