// Describes the rows that a filter removed, and later tests a file's rows against that description.
import type { Removal } from '../../catalog/dedup/removals.js';
import type { Scope } from '../../columnar/row-filter.js';
import { sliceRows } from '../../columnar/row-operations.js';
import { dimensionOf, extentOf, type Rows } from '../../columnar/rows.js';
import { conditionsOf, type Filter } from '../../model/filter/filter.js';
import type { Tuple } from '../../model/values/values.js';
import { extendHashes, hashTuple } from '../../partition/hash.js';

/** A removal of more combinations of values than this is recorded by its time range alone. */
const HASHES_MAX = 10_000;

/** A dimension added while an input was partly published, and how many leading rows were stored without it. */
export type LateDimension = readonly [name: string, nullRows: number];

/** The dimensions that an input's rows were stored with. Any other is null in the store, whatever the input says. */
export interface StoredDimensions {
  /** If absent, every dimension is assumed to be stored. */
  readonly dimensions?: readonly string[];
  readonly lateDimensions?: readonly LateDimension[];
}

function hashDimensions(rows: Rows, dimensions: readonly string[]): Float64Array {
  const hashes = new Float64Array(rows.length);
  for (const name of dimensions) extendHashes(hashes, dimensionOf(rows, name));
  return hashes;
}

function describeValues(dimensions: readonly string[], hashes: ReadonlySet<number>): Removal['filtered'] {
  return hashes.size <= HASHES_MAX ? { dimensions, hashes: [...hashes] } : undefined;
}

export function dimensionsOf(filter: Filter): string[] {
  return [...new Set(conditionsOf(filter).map(({ dimension }) => dimension))];
}

/** As `describeRemoved`, from the rows' combinations of values of `dimensions`. */
export function describeRemovedKeys(
  { firstTick, lastTick, keys }: { firstTick: number; lastTick: number; keys: readonly Tuple[] },
  dimensions: readonly string[],
): Removal {
  return { from: firstTick, to: lastTick + 1, filtered: describeValues(dimensions, new Set(keys.map(hashTuple))) };
}

export function describeRemoved(removed: Rows, filter: Filter): Removal {
  const dimensions = dimensionsOf(filter);
  const { min, max } = extentOf(removed.ticks);
  return { from: min, to: max + 1, filtered: describeValues(dimensions, new Set(hashDimensions(removed, dimensions))) };
}

/** Combines the results of `describeRemoved` for the parts of one scope. */
export function joinRemovals({ range, filter }: Scope, parts: readonly Removal[]): Removal {
  if (filter === true) return range;
  const from = parts.reduce((least, part) => Math.min(least, part.from), Infinity);
  const to = parts.reduce((most, part) => Math.max(most, part.to), -Infinity);
  const hashes = new Set<number>();
  for (const { filtered } of parts) {
    if (!filtered || hashes.size > HASHES_MAX) return { from, to };
    for (const hash of filtered.hashes) hashes.add(hash);
  }
  return { from, to, filtered: describeValues(parts[0].filtered?.dimensions ?? [], hashes) };
}

/** Whether any of `rows`, as stored, matches a removal. `rowsBefore` is their offset in the input. */
export function hasRemovedRow(
  rows: Rows,
  removals: readonly Removal[],
  { dimensions, lateDimensions = [] }: StoredDimensions,
  rowsBefore: number,
): boolean {
  const storedFrom = new Map(lateDimensions.map(([name, nullRows]) => [name, nullRows - rowsBefore]));
  const starts = [...new Set([0, ...storedFrom.values()])]
    .filter((row) => row >= 0 && row < rows.length)
    .sort((a, b) => a - b);
  return starts.some((start, index) => {
    const part = sliceRows(rows, start, starts[index + 1] ?? rows.length);
    const isStored = (name: string): boolean =>
      (dimensions?.includes(name) ?? true) && start >= (storedFrom.get(name) ?? 0);
    return matchesRemoval(
      { ...part, dimensions: new Map([...part.dimensions].filter(([name]) => isStored(name))) },
      removals,
    );
  });
}

function matchesRemoval(rows: Rows, removals: readonly Removal[]): boolean {
  return removals.some(({ from, to, filtered }) => {
    const removed = new Set(filtered?.hashes);
    const hashes = filtered && hashDimensions(rows, filtered.dimensions);
    return rows.ticks.some((tick, row) => tick >= from && tick < to && (!hashes || removed.has(hashes[row])));
  });
}
