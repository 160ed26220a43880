// Tests a filter on the rows of a vector, one column at a time. The filter's values are ordinals.
import type { Block } from '../../columnar/encoding/block.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import { NULL_ORDINAL } from '../../columnar/rows.js';
import type { Filter } from '../../model/filter/filter.js';

const ordinalScratch = new Scratch(Float64Array);
/** One for each level of nesting. */
const flagScratch: Scratch<Uint8Array>[] = [];

/** Writes 1 to `flags` for each entry that matches, and 0 for any other. */
type Test = (block: Block, vector: RowVector, flags: Uint8Array) => void;

function markInRange(ordinals: Float64Array, length: number, from: number, to: number, flags: Uint8Array): void {
  for (let entry = 0; entry < length; entry++) flags[entry] = +(ordinals[entry] >= from) & +(ordinals[entry] < to);
}

function markInRanges(ordinals: Float64Array, length: number, edges: Float64Array, flags: Uint8Array): void {
  for (let entry = 0; entry < length; entry++) {
    let low = 0;
    for (let high = edges.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (edges[middle] <= ordinals[entry]) low = middle + 1;
      else high = middle;
    }
    flags[entry] = low & 1;
  }
}

function combine(flags: Uint8Array, others: Uint8Array, length: number, needsBoth: boolean): void {
  if (needsBoth) for (let entry = 0; entry < length; entry++) flags[entry] &= others[entry];
  else for (let entry = 0; entry < length; entry++) flags[entry] |= others[entry];
}

function compile(filter: Filter, dimensions: readonly string[], depth: number): Test {
  flagScratch[depth] ??= new Scratch(Uint8Array);
  if (typeof filter === 'boolean') return (_block, { length }, flags) => void flags.fill(+filter, 0, length);
  if (filter.kind === 'in') {
    const position = dimensions.indexOf(filter.dimension);
    const edges = Float64Array.from(filter.values as (number | null)[], (edge) => edge ?? NULL_ORDINAL);
    return (block, vector, flags) => {
      const ordinals = ordinalScratch.take(vector.length);
      block.dimensions[position].read(vector, ordinals);
      if (edges.length > 2) markInRanges(ordinals, vector.length, edges, flags);
      else markInRange(ordinals, vector.length, edges[0], edges.length === 2 ? edges[1] : Infinity, flags);
    };
  }
  const [first, ...others] = filter.parts.map((part) => compile(part, dimensions, depth + 1));
  return (block, vector, flags) => {
    first(block, vector, flags);
    for (const test of others) {
      const partFlags = flagScratch[depth + 1].take(vector.length);
      test(block, vector, partFlags);
      combine(flags, partFlags, vector.length, filter.kind === 'and');
    }
  };
}

export type VectorFilter = (block: Block, vector: RowVector) => void;

/** A test of whether a block's header shows that all its rows match. It may say no of any block. */
function compileShortcut(filter: Filter, dimensions: readonly string[]): (block: Block) => boolean {
  if (typeof filter === 'boolean' || filter.kind !== 'in' || filter.values.length === 0) return () => false;
  const position = dimensions.indexOf(filter.dimension);
  const [from, to = Infinity] = (filter.values as (number | null)[]).map((edge) => edge ?? NULL_ORDINAL);
  return (block) => !block.dimensions[position].mayHaveNull && block.dimensions[position].numbers.liesWithin(from, to);
}

/** Gives a function that drops the rows which do not match. `dimensions` names the columns of its blocks. */
export function compileVectorFilter(filter: Filter, dimensions: readonly string[]): VectorFilter {
  // Each part of a conjunction reads only the rows that those before it have left.
  const parts = typeof filter === 'object' && filter.kind === 'and' ? filter.parts : [filter];
  const steps = parts.map((part) => ({
    test: compile(part, dimensions, 0),
    allMatch: compileShortcut(part, dimensions),
  }));
  return (block, vector) => {
    for (const { test, allMatch } of steps) {
      if (allMatch(block)) continue;
      const flags = flagScratch[0].take(vector.length);
      test(block, vector, flags);
      vector.keep(flags);
    }
  };
}
