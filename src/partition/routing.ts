// Finds each row's partition, by binary search among the boundaries of its time chunk.
import { allocate } from '../columnar/arena.js';
import type { DimensionColumn } from '../columnar/rows.js';
import { NULL_ORDINAL } from '../columnar/rows.js';
import { compareTuples, compareValues, type Tuple, type Value } from '../model/values/values.js';
import { partitionPoint } from '../util/lists.js';

const RECENT_SLOTS = 512;

/** The keys in [lower, upper), both of which begin with a chunk. */
export interface KeySpan {
  readonly lower: Tuple;
  readonly upper: Tuple;
}

export interface Routes {
  /** Some may have no rows. */
  readonly partitions: readonly KeySpan[];
  /** For each row, its index in `partitions`. */
  readonly targets: Uint32Array;
}

interface ChunkRoutes {
  readonly firstTarget: number;
  /** The chunk's inner edges, as numbers that compare with the columns' ordinals. */
  readonly edges: readonly Float64Array[];
}

/** The ordinal of `value`. One that is not in the column's dictionary gets a half, between its neighbours. */
function ordinalOf(value: Value, { dictionary }: DimensionColumn): number {
  if (value === null) return NULL_ORDINAL;
  if (!dictionary) return value as number;
  const next = partitionPoint(0, dictionary.length, (ordinal) => compareValues(dictionary.at(ordinal), value) < 0);
  return next < dictionary.length && dictionary.at(next) === value ? next : next - 0.5;
}

/** How many of the edges are less than or equal to the row's key. */
function edgesPassed(edges: readonly Float64Array[], columns: readonly Float64Array[], row: number): number {
  let low = 0;
  let high = edges.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    const edge = edges[middle];
    let level = 1;
    while (level < edge.length && columns[level][row] === edge[level]) level++;
    if (level === edge.length || columns[level][row] > edge[level]) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * Assigns each row to a partition. `key` holds the columns of the partition key. A partition starts at each chunk, at
 * each of `boundaries`, and within every chunk at each of `bounds`.
 */
export function routeRows(
  key: readonly DimensionColumn[],
  boundaries: readonly Tuple[],
  bounds: readonly Value[],
): Routes {
  const partitions: KeySpan[] = [];
  const routesOfChunk = new Map<number, ChunkRoutes>();
  const addChunk = (chunk: number): ChunkRoutes => {
    const before = (limit: number): number =>
      partitionPoint(0, boundaries.length, (index) => (boundaries[index][0] as number) < limit);
    const inner = [
      ...boundaries.slice(before(chunk), before(chunk + 1)),
      ...bounds.map((bound) => [chunk, bound]),
    ].sort(compareTuples);
    const routes = {
      firstTarget: partitions.length,
      edges: inner.map((edge) => Float64Array.from(edge, (value, level) => ordinalOf(value, key[level]))),
    };
    for (const [index, lower] of [[chunk], ...inner].entries())
      partitions.push({ lower, upper: inner[index] ?? [chunk + 1] });
    routesOfChunk.set(chunk, routes);
    return routes;
  };
  const columns = key.map(({ ordinals }) => ordinals);
  const [chunks] = columns;
  const targets = allocate(Uint32Array, chunks.length);
  // A direct-mapped cache in front of the map, since unsorted rows change chunk constantly.
  const recentChunks = new Float64Array(RECENT_SLOTS).fill(Number.NaN);
  const recentRoutes = new Array<ChunkRoutes>(RECENT_SLOTS);
  for (let row = 0; row < targets.length; row++) {
    const chunk = chunks[row];
    const slot = chunk & (RECENT_SLOTS - 1);
    if (recentChunks[slot] !== chunk) {
      recentChunks[slot] = chunk;
      recentRoutes[slot] = routesOfChunk.get(chunk) ?? addChunk(chunk);
    }
    const { firstTarget, edges } = recentRoutes[slot];
    targets[row] = firstTarget + edgesPassed(edges, columns, row);
  }
  return { partitions, targets };
}
