// Reads filters as clients write them.

import { badInput, formatCount, limitExceeded, withErrorPrefix } from '../../util/errors.js';
import { suggest } from '../../util/suggestion.js';
import { type Limits, orRaise } from '../limits.js';
import type { Dataset, Dimension } from '../schema/dataset.js';
import { dimensionsNamed } from '../schema/partition-options.js';
import { toDimensionValue } from '../values/coerce.js';
import { isText, successor, type Value } from '../values/values.js';
import { allOf, anyOf, type Filter, negate, within } from './filter.js';
import { atLeast, below, intersection, setOf, startingWith, type ValueSet } from './value-set.js';

const FILTER_DEPTH_MAX = 32;
const COMPARISONS = ['eq', 'in', 'gt', 'gte', 'lt', 'lte', 'isNull', 'startsWith'];

type FilterLimits = Pick<Limits, 'filterParts' | 'filterValues'>;

const ANY_SIZE: FilterLimits = { filterParts: Infinity, filterValues: Infinity };

type Fields = Readonly<Record<string, unknown>>;

const UNSET_VARIABLE = 'If it comes from a variable, set the variable.';

function readValue(input: unknown, dimension: Dimension, place: string): Value {
  return withErrorPrefix(place, () => (input === null ? null : toDimensionValue(input, dimension)));
}

class FilterReader {
  readonly #dataset: Dataset;
  readonly #limits: FilterLimits;
  #objects = 0;
  #values = 0;

  constructor(dataset: Dataset, limits: FilterLimits) {
    this.#limits = limits;
    this.#dataset = dataset;
  }

  filter(input: unknown, place: string, depth: number): Filter {
    if (depth > FILTER_DEPTH_MAX)
      throw limitExceeded(`where is nested more than ${FILTER_DEPTH_MAX} deep. Flatten it.`);
    if (++this.#objects > this.#limits.filterParts) {
      throw limitExceeded(
        `where has more than ${formatCount(this.#limits.filterParts)} parts. Use "in" for lists of values, ${orRaise('filterParts')}`,
      );
    }
    return allOf(
      this.#entries(input, place).map(([name, operand]) => {
        const inner = `${place}.${name}`;
        if (name === 'not') return negate(this.filter(operand, inner, depth + 1));
        if (name !== 'and' && name !== 'or') return this.#condition(name, operand, inner);
        const parts = this.#list(operand, inner).map((part, index) =>
          this.filter(part, `${inner}[${index}]`, depth + 1),
        );
        if (name === 'or') return anyOf(parts);
        if (parts.length === 0) throw badInput(`${inner} is empty. Give it a condition, or leave it out.`);
        return allOf(parts);
      }),
    );
  }

  #condition(name: string, input: unknown, place: string): Filter {
    const [dimension] = dimensionsNamed(this.#dataset, [name]);
    const sets = this.#entries(input, place).map(([operator, operand]) =>
      this.#comparison(dimension, operator, operand, `${place}.${operator}`),
    );
    return within(name, intersection(sets));
  }

  #comparison(dimension: Dimension, operator: string, operand: unknown, place: string): ValueSet {
    const { type } = dimension;
    if (operator === 'eq') return setOf([readValue(operand, dimension, place)], type);
    const read = (input: unknown): Value => {
      if (input === null) throw badInput(`${place} cannot be null. To match missing values, use isNull: true.`);
      if (++this.#values <= this.#limits.filterValues) return readValue(input, dimension, place);
      throw limitExceeded(
        `where has more than ${formatCount(this.#limits.filterValues)} values. Use ranges or several queries, ${orRaise('filterValues')}`,
      );
    };
    switch (operator) {
      case 'in':
        return setOf(this.#list(operand, place).map(read), type);
      case 'gt':
        return atLeast(successor(read(operand), type));
      case 'gte':
        return atLeast(read(operand));
      case 'lt':
        return below(read(operand), type);
      case 'lte':
        return below(successor(read(operand), type), type);
      case 'isNull':
        if (typeof operand !== 'boolean') throw badInput(`${place} must be true or false.`);
        return operand ? setOf([null], type) : atLeast(successor(null, type));
      default:
        if (operator === 'startsWith' && isText(type)) return startingWith(read(operand) as string);
        throw badInput(
          `${place} is not a comparison. Use eq, in, gt, gte, lt, lte, isNull or, for text, startsWith.${suggest(operator, COMPARISONS)}`,
        );
    }
  }

  #entries(input: unknown, place: string): [string, unknown][] {
    if (typeof input !== 'object' || input === null || Array.isArray(input)) {
      throw badInput(`${place} must be an object that holds a condition, or be left out. ${UNSET_VARIABLE}`);
    }
    const entries = Object.entries(input).filter(([, operand]) => operand !== undefined);
    if (entries.length > 0) return entries;
    throw badInput(`${place} is empty. Give it a condition, or leave it out. ${UNSET_VARIABLE}`);
  }

  #list(input: unknown, place: string): readonly unknown[] {
    if (Array.isArray(input)) return input;
    throw badInput(`${place} must be a list, or be left out. ${UNSET_VARIABLE}`);
  }
}

/**
 * The filter of `where`, together with an equality for each dimension that `args` gives by name.
 * `limits` are for the first reading of what a client sent.
 */
export function readFilter(dataset: Dataset, args: Fields, limits = ANY_SIZE): Filter {
  const parts: Filter[] = [];
  for (const dimension of dataset.dimensions) {
    const { name, type } = dimension;
    if (!Object.hasOwn(args, name) || args[name] === undefined) continue;
    parts.push(within(name, setOf([readValue(args[name], dimension, name)], type)));
  }
  if (args.where !== undefined) parts.push(new FilterReader(dataset, limits).filter(args.where, 'where', 1));
  return allOf(parts);
}
