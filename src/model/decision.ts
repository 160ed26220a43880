import { assume, conditionsOf, type Filter } from './filter.js';
import type { DimensionSpec } from './rows.js';
import { compareValues, successor, type Value } from './values.js';

/** The values in [from, to) of one dimension, and what is left to test for them. */
export interface Branch {
  readonly from: Value;
  /** Undefined if the range is open. */
  readonly to: Value | undefined;
  /** Whether the range holds a single value. */
  readonly isPoint: boolean;
  readonly next: Decision;
}

/**
 * A filter seen through a sort order, one dimension at a time. Branches never overlap, so no row is reached twice.
 * They are worked out on first use, since the whole tree can be far larger than the part that data reaches.
 */
export class Decision {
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

  #findBranches(): Branch[] {
    const { name, type } = this.#order[this.#level];
    const conditions = conditionsOf(this.#filter).filter(({ dimension }) => dimension === name);
    const edges = [...new Set([null, ...conditions.flatMap(({ values }) => values)])].sort(compareValues);
    const rests = edges.map((edge) => assume(this.#filter, name, edge));
    const decisions = new Map<Filter, Decision>();
    const branches: Branch[] = [];
    for (let start = 0, end = 1; start < edges.length; start = end++) {
      const rest = rests[start];
      while (rests[end] === rest) end++;
      if (rest === false) continue;
      const next = decisions.get(rest) ?? new Decision(rest, this.#order, this.#level + 1);
      decisions.set(rest, next);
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
