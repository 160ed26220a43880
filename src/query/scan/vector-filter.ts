// Tests a filter on the rows of a vector, one column at a time. The filter's values are ordinals.
import type { Block } from '../../columnar/encoding/block.js';
import { type RowVector, Scratch } from '../../columnar/row-vector.js';
import { NULL_ORDINAL } from '../../columnar/rows.js';
import { anyOf, type Filter, type Junction, negate } from '../../model/filter/filter.js';
import { outlineOf } from '../../model/filter/searchable.js';
import type { Value } from '../../model/values/values.js';
import { KeyedAlternatives } from './keyed-alternatives.js';

/** With no more parts than this, testing each in turn is fastest. */
const FEW_PARTS = 16;

const ordinalScratch = new Scratch(Float64Array);

const ordinalOf = (edge: Value): number => (edge === null ? NULL_ORDINAL : Number(edge));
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
    const edges = Float64Array.from(filter.values, ordinalOf);
    return (block, vector, flags) => {
      const ordinals = ordinalScratch.take(vector.length);
      block.dimensions[position].read(vector, ordinals);
      if (edges.length > 2) markInRanges(ordinals, vector.length, edges, flags);
      else markInRange(ordinals, vector.length, edges[0], edges.length === 2 ? edges[1] : Infinity, flags);
    };
  }
  const { kind, parts } = filter;
  const lookingUp = parts.length > FEW_PARTS && compileLookup(filter, dimensions, depth);
  if (lookingUp) return lookingUp;
  const [first, ...others] = parts.map((part) => compile(part, dimensions, depth + 1));
  return (block, vector, flags) => {
    first(block, vector, flags);
    for (const test of others) {
      const partFlags = flagScratch[depth + 1].take(vector.length);
      test(block, vector, partFlags);
      combine(flags, partFlags, vector.length, kind === 'and');
    }
  };
}

/** For a long `or`, or the long `and` that is the negation of one. Undefined if its parts name too few values. */
function compileLookup(filter: Junction, dimensions: readonly string[], depth: number): Test | undefined {
  const isNegated = filter.kind === 'and';
  const alternatives = isNegated ? filter.parts.map(negate) : filter.parts;
  const keyed = new KeyedAlternatives(alternatives, outlineOf(filter).dimensions, dimensions);
  if (keyed.isEmpty) return undefined;
  const testOthers = compile(anyOf(keyed.others), dimensions, depth);
  return (block, vector, flags) => {
    testOthers(block, vector, flags);
    keyed.mark(block, vector, flags);
    if (isNegated) for (let entry = 0; entry < vector.length; entry++) flags[entry] ^= 1;
  };
}

export type VectorFilter = (block: Block, vector: RowVector) => void;

/** The usual condition, which needs no flags, and which a block's header often shows that all its rows meet. */
function compileRange(position: number, edges: readonly Value[]): VectorFilter {
  const [from, to = Infinity] = edges.map(ordinalOf);
  return (block, vector) => {
    const column = block.dimensions[position];
    if (column.liesWithin(from, to)) return;
    const ordinals = ordinalScratch.take(vector.length);
    column.read(vector, ordinals);
    vector.keepWithin(ordinals, from, to);
  };
}

function compilePart(filter: Filter, dimensions: readonly string[]): VectorFilter {
  if (typeof filter === 'object' && filter.kind === 'in' && filter.values.length <= 2)
    return compileRange(dimensions.indexOf(filter.dimension), filter.values);
  const test = compile(filter, dimensions, 0);
  return (block, vector) => {
    const flags = flagScratch[0].take(vector.length);
    test(block, vector, flags);
    vector.keep(flags);
  };
}

/** Gives a function that drops the rows which do not match. `dimensions` names the columns of its blocks. */
export function compileVectorFilter(filter: Filter, dimensions: readonly string[]): VectorFilter {
  // Each part of a conjunction reads only the rows that those before it have left.
  const parts =
    typeof filter === 'object' && filter.kind === 'and' && filter.parts.length <= FEW_PARTS ? filter.parts : [filter];
  const steps = parts.map((part) => compilePart(part, dimensions));
  return (block, vector) => {
    for (const step of steps) step(block, vector);
  };
}
