// Describes the rows that a filter removed, and later tests a file's rows against that description.
import type { Removal } from '../catalog/removals.js';
import { conditionsOf, type Filter } from '../model/filter.js';
import type { Scope } from '../model/filter-rows.js';
import { dimensionOf, extentOf, type Rows } from '../model/rows.js';
import { extendHashes } from '../partition/hash.js';

/** A removal of more combinations of values than this is recorded by its time range alone. */
const HASHES_MAX = 10_000;

function hashDimensions(rows: Rows, dimensions: readonly string[]): Float64Array {
  const hashes = new Float64Array(rows.length);
  for (const name of dimensions) extendHashes(hashes, dimensionOf(rows, name));
  return hashes;
}

function describeValues(dimensions: readonly string[], hashes: ReadonlySet<number>): Removal['filtered'] {
  return hashes.size <= HASHES_MAX ? { dimensions, hashes: [...hashes] } : undefined;
}

export function describeRemoved(removed: Rows, filter: Filter): Removal {
  const dimensions = [...new Set(conditionsOf(filter).map(({ dimension }) => dimension))];
  const { min, max } = extentOf(removed.ticks);
  return { from: min, to: max + 1, filtered: describeValues(dimensions, new Set(hashDimensions(removed, dimensions))) };
}

/** Joins what `describeRemoved` gave for each part of one scope. */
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

/** `stored` are the dimensions that the dataset had when the rows were loaded. Any other is null in the store. */
export function hasRemovedRow(
  rows: Rows,
  removals: readonly Removal[],
  stored: readonly string[] | undefined,
): boolean {
  const asStored = {
    ...rows,
    dimensions: new Map([...rows.dimensions].filter(([name]) => stored?.includes(name) ?? true)),
  };
  return removals.some(({ from, to, filtered }) => {
    const removed = new Set(filtered?.hashes);
    const hashes = filtered && hashDimensions(asStored, filtered.dimensions);
    return rows.ticks.some((tick, row) => tick >= from && tick < to && (!hashes || removed.has(hashes[row])));
  });
}
