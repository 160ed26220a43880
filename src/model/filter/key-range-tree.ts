import type { DimensionSpec } from '../schema/layout.js';
import { compareValues, type DimensionType, successor, type Value } from '../values/values.js';
import { assume, type Condition, conditionsOf, type Filter } from './filter.js';

/** The values in [from, to) of one dimension, and what is left to test for them. */
export interface Branch {
  readonly from: Value;
  /** Undefined if the range is open. */
  readonly to: Value | undefined;
  /** Whether the range holds a single value. */
  readonly isPoint: boolean;
  readonly next: KeyRangeTree;
}

function isRequired(condition: Condition, filter: Filter): boolean {
  return (
    filter === condition || (typeof filter === 'object' && filter.kind === 'and' && filter.parts.includes(condition))
  );
}

/**
 * What is left of `filter` at each of `edges`, given its `conditions` on their dimension. A long list has many edges
 * at which the same conditions hold, and those share one result.
 */
function restsAt(edges: readonly Value[], filter: Filter, conditions: readonly Condition[]): Filter[] {
  const changingAt = new Map(edges.map((edge): [Value, number[]] => [edge, []]));
  for (const [number, { values }] of conditions.entries())
    for (const edge of values) changingAt.get(edge)?.push(number);
  const holding = new Set<number>();
  const restWhile = new Map<string, Filter>();
  return edges.map((edge) => {
    for (const number of changingAt.get(edge) ?? []) if (!holding.delete(number)) holding.add(number);
    const held = [...holding].sort().join();
    const rest = restWhile.get(held) ?? assume(filter, conditions[0].dimension, edge);
    restWhile.set(held, rest);
    return rest;
  });
}

/**
 * A filter seen through a sort order, one dimension at a time. Branches never overlap, so no row is reached twice.
 * They are worked out on first use, since the whole tree can be far larger than the part that data reaches.
 */
export class KeyRangeTree {
  /** Whether every row that gets this far matches. */
  readonly acceptsAll: boolean;
  readonly #filter: Filter;
  readonly #order: readonly DimensionSpec[];
  readonly #level: number;
  #branches: readonly Branch[] | undefined;

  constructor(filter: Filter, order: readonly DimensionSpec[], level = 0) {
    this.acceptsAll = filter === true;
    this.#filter = filter;
    this.#order = order;
    this.#level = level;
  }

  /** The ranges of this level's dimension that can match, in order. There must be a dimension left. */
  get branches(): readonly Branch[] {
    this.#branches ??= this.#findBranches();
    return this.#branches;
  }

  #below(rest: Filter): KeyRangeTree {
    return new KeyRangeTree(rest, this.#order, this.#level + 1);
  }

  /** The common case, in which the branches are simply the ranges of the dimension's one condition. */
  #branchesOf({ dimension, values }: Condition, type: DimensionType): Branch[] {
    const next = this.#below(assume(this.#filter, dimension, values[0]));
    const branches: Branch[] = [];
    for (let edge = 0; edge < values.length; edge += 2) {
      const [from, to] = [values[edge], values[edge + 1]];
      branches.push({ from, to, isPoint: to === successor(from, type), next });
    }
    return branches;
  }

  #findBranches(): Branch[] {
    if (this.#filter === false) return [];
    const { name, type } = this.#order[this.#level];
    const conditions = conditionsOf(this.#filter, name);
    if (conditions.length === 0)
      return [{ from: null, to: undefined, isPoint: false, next: this.#below(this.#filter) }];
    if (conditions.length === 1 && isRequired(conditions[0], this.#filter))
      return this.#branchesOf(conditions[0], type);
    const edges = [...new Set([null, ...conditions.flatMap(({ values }) => values)])].sort(compareValues);
    const rests = restsAt(edges, this.#filter, conditions);
    const trees = new Map<Filter, KeyRangeTree>();
    const branches: Branch[] = [];
    for (let start = 0, end = 1; start < edges.length; start = end++) {
      const rest = rests[start];
      while (rests[end] === rest) end++;
      if (rest === false) continue;
      const next = trees.get(rest) ?? this.#below(rest);
      trees.set(rest, next);
      branches.push({
        from: edges[start],
        to: edges[end],
        isPoint: edges[end] === successor(edges[start], type),
        next,
      });
    }
    return branches;
  }
}
