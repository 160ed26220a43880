// The sketch, cut and shuffle steps, which bring together the rows of each partition.
import { readFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { sliceRows } from '../../model/row-operations.js';
import { type Layout, namesOf, type Rows } from '../../model/rows.js';
import { partitionPoint } from '../../model/search.js';
import { compareTuples, type Tuple, type Value } from '../../model/values.js';
import { chooseBoundaries, type Sizing } from '../../partition/boundaries.js';
import { keyAt, keyColumns, leadLength, type PartitionKey } from '../../partition/partition-key.js';
import { QuantileSketch } from '../../partition/quantile-sketch.js';
import { naturalOrder, radixSort } from '../../segment/radix-sort.js';
import { rollUp } from '../../segment/roll-up.js';
import { readSpill, readSpills, type Spill, writeScratchFile, writeSpills } from '../spill.js';

export function sortByKey(rows: Rows, layout: Layout, key: PartitionKey): Rows {
  const columns = keyColumns(rows, key).map(({ ordinals }) => ordinals);
  return rollUp(rows, namesOf(layout.dimensions), radixSort(columns, naturalOrder(rows.length)));
}

export interface Sketched {
  /** Rolled up, and in the order of the key. */
  readonly sorted: Spill;
  readonly sketchPath: string;
}

/** Sorting first lets the sketch skip most rows, and lets the shuffle search for boundaries instead of rows. */
export function sketch(
  {
    spills,
    layout,
    key,
    k,
    seed,
  }: { spills: readonly Spill[]; layout: Layout; key: PartitionKey; k: number; seed: number },
  scratchDir: string,
): Sketched {
  const rows = sortByKey(readSpills(spills, layout), layout, key);
  const columns = keyColumns(rows, key);
  const quantiles = new QuantileSketch(k, compareTuples, seed);
  quantiles.addSorted(rows.length, (row) => keyAt(columns, row));
  const [sorted] = writeSpills(scratchDir, [rows], layout);
  return { sorted, sketchPath: writeScratchFile(scratchDir, serialize(quantiles.levels)) };
}

export function cut({
  sketchPaths,
  key,
  sizing,
  k,
}: {
  sketchPaths: readonly string[];
  key: PartitionKey;
  sizing: Sizing;
  k: number;
}): Tuple[] {
  const merged = new QuantileSketch(k, compareTuples, 0);
  for (const path of sketchPaths) merged.merge(deserialize(readFileSync(path)));
  return chooseBoundaries(merged.weighted(), leadLength(key), sizing);
}

/** One split's rows for one partition. The bounds are keys that begin with the chunk. */
export interface PartialSegment {
  readonly lower: Tuple;
  readonly upper: Tuple;
  readonly spill: Spill;
}

/** The nearest edges around `key` among `edges`, which are sorted. */
function around(edges: readonly Tuple[], key: Tuple): [Tuple | undefined, Tuple | undefined] {
  const next = partitionPoint(0, edges.length, (index) => compareTuples(edges[index], key) <= 0);
  return [edges[next - 1], edges[next]];
}

/** Cuts at each of `boundaries`, at each chunk, and in every chunk at each of `bounds`. */
export function shuffle(
  {
    sorted,
    key,
    boundaries,
    bounds,
  }: { sorted: Spill; key: PartitionKey; boundaries: readonly Tuple[]; bounds: readonly Value[] },
  scratchDir: string,
): PartialSegment[] {
  const rows = readSpill(sorted);
  const columns = keyColumns(rows, key);
  const declared = bounds.map((bound) => [bound]);
  const slices: { lower: Tuple; upper: Tuple; rows: Rows }[] = [];
  for (let start = 0; start < rows.length; ) {
    const first = keyAt(columns, start);
    const chunk = first[0] as number;
    const [cutBelow, cutAbove] = around(boundaries, first);
    const [boundBelow = [], boundAbove] = around(declared, first.slice(1));
    const lower = [cutBelow ?? [chunk], [chunk, ...boundBelow]].sort(compareTuples)[1];
    const declaredUpper = boundAbove ? [chunk, ...boundAbove] : [chunk + 1];
    const upper = [cutAbove ?? declaredUpper, declaredUpper].sort(compareTuples)[0];
    const end = partitionPoint(start, rows.length, (row) => compareTuples(keyAt(columns, row), upper) < 0);
    slices.push({ lower, upper, rows: sliceRows(rows, start, end) });
    start = end;
  }
  const spills = writeSpills(
    scratchDir,
    slices.map((slice) => slice.rows),
    sorted.layout,
  );
  return slices.map(({ lower, upper }, index) => ({ lower, upper, spill: spills[index] }));
}
