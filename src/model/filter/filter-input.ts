// Validates a client's filter arguments and converts them to a filter in normal form.

import { badInput, formatCount, limitExceeded, withErrorPrefix } from '../../util/errors.js';
import type { Exact } from '../../util/exact.js';
import { suggest } from '../../util/suggestion.js';
import { type Limits, raiseLimitHint } from '../limits.js';
import type { Dataset, Dimension, Measure } from '../schema/dataset.js';
import { dimensionsNamed } from '../schema/partition-options.js';
import { toDimensionValue, toMeasureValue } from '../values/coerce.js';
import { isText, successor, type Value } from '../values/values.js';
import { ID_COLUMN, measureColumn, nextAmount } from './event-conditions.js';
import { allOf, anyOf, type Filter, negate, within } from './filter.js';
import { atLeast, below, intersection, setOf, startingWith, union, type ValueSet } from './value-set.js';

const FILTER_DEPTH_MAX = 32;
const COMPARISONS = ['eq', 'in', 'gt', 'gte', 'lt', 'lte', 'isNull', 'startsWith'];

type FilterLimits = Pick<Limits, 'filterParts' | 'filterValues'>;

const UNLIMITED: FilterLimits = { filterParts: Infinity, filterValues: Infinity };

type Fields = Readonly<Record<string, unknown>>;

const NO_AMOUNT: ValueSet = [null, -Infinity];
const NO_NULL = 'To match missing values, use isNull: true.';
const UNSET_VARIABLE = 'If it comes from a variable, set the variable.';

function readValue(input: unknown, dimension: Dimension, path: string): Value {
  return withErrorPrefix(path, () => (input === null ? null : toDimensionValue(input, dimension)));
}

function readBoolean(operand: unknown, path: string): boolean {
  if (typeof operand === 'boolean') return operand;
  throw badInput(`${path} must be true or false.`);
}

function notAComparison(operator: string, path: string): Error {
  return badInput(
    `${path} is not a comparison. Use eq, in, gt, gte, lt, lte, isNull or, for text, startsWith.${suggest(operator, COMPARISONS)}`,
  );
}

/** The values that a measure's sum may have, in its stored units. Without a measure, it is about the total. */
export interface FigureCondition {
  readonly measure: Measure | undefined;
  readonly values: ValueSet;
}

/** The measure as its sums are read, or without one, totals. The sum of an Int may be far past an Int's range. */
export function sumTypeOf(measure: Measure | undefined): Measure {
  return measure && measure.type !== 'Int' ? measure : ({ ...measure, type: 'Long' } as Measure);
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

  filter(input: unknown, path: string, depth: number): Filter {
    if (depth > FILTER_DEPTH_MAX)
      throw limitExceeded(`where is nested more than ${FILTER_DEPTH_MAX} deep. Flatten it.`);
    if (++this.#objects > this.#limits.filterParts) {
      throw limitExceeded(
        `where has more than ${formatCount(this.#limits.filterParts)} parts. Use "in" for lists of values, ${raiseLimitHint('filterParts')}`,
      );
    }
    return allOf(
      this.#entries(input, path).map(([name, operand]) => {
        const inner = `${path}.${name}`;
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

  having(input: unknown): FigureCondition[] {
    const read = (measure: Measure | undefined, comparisons: unknown, path: string): FigureCondition => {
      const sets = this.#entries(comparisons, path).map(([operator, operand]) =>
        this.#amounts(sumTypeOf(measure), operator, operand, `${path}.${operator}`, 'Give a number, or leave it out.'),
      );
      return { measure, values: intersection(sets) };
    };
    const measureNamed = (name: string): Measure | undefined =>
      this.#dataset.measures.find((measure) => measure.name === name);
    return this.#entries(input, 'having').flatMap(([figure, inner]) =>
      figure === 'total'
        ? read(undefined, inner, 'having.total')
        : this.#entries(inner, 'having.sum').map(([name, comparisons]) =>
            read(measureNamed(name), comparisons, `having.sum.${name}`),
          ),
    );
  }

  #condition(name: string, input: unknown, path: string): Filter {
    const { eventId, measures } = this.#dataset;
    const setOfAll = (compare: (operator: string, operand: unknown, path: string) => ValueSet): ValueSet =>
      intersection(
        this.#entries(input, path).map(([operator, operand]) => compare(operator, operand, `${path}.${operator}`)),
      );
    if (name === eventId?.field.name)
      return within(
        ID_COLUMN,
        setOfAll((...rest) => this.#ids(eventId.field, ...rest)),
      );
    const measure = measures.find((candidate) => candidate.name === name);
    if (measure && eventId)
      return within(
        measureColumn(measure),
        setOfAll((...rest) => this.#amounts(measure, ...rest)),
      );
    const [dimension] = dimensionsNamed(this.#dataset, [name]);
    return within(
      name,
      setOfAll((...rest) => this.#comparison(dimension, ...rest)),
    );
  }

  /** Reads an operand that is no null, and counts it against the limit. */
  #operand<Read>(input: unknown, path: string, read: (input: unknown) => Read, remedy = NO_NULL): Read {
    if (input === null) throw badInput(`${path} cannot be null. ${remedy}`);
    if (++this.#values <= this.#limits.filterValues) return withErrorPrefix(path, () => read(input));
    throw limitExceeded(
      `where has more than ${formatCount(this.#limits.filterValues)} values. Use ranges or several queries, ${raiseLimitHint('filterValues')}`,
    );
  }

  #ids(field: Dimension, operator: string, operand: unknown, path: string): ValueSet {
    if (operator !== 'eq' && operator !== 'in') throw badInput(`${path} is no comparison of ids. Use eq or in.`);
    const read = (input: unknown): Value =>
      this.#operand(input, path, (id) => String(toDimensionValue(id, field)), 'Give an id.');
    return setOf((operator === 'eq' ? [operand] : this.#list(operand, path)).map(read), 'ID');
  }

  #amounts(measure: Measure, operator: string, operand: unknown, path: string, remedy?: string): ValueSet {
    const read = (input: unknown): Exact =>
      this.#operand(input, path, (given) => toMeasureValue(given, measure) as Exact, remedy);
    const only = (amount: Exact): ValueSet => [amount, nextAmount(amount, measure)];
    switch (operator) {
      case 'eq':
        return operand === null ? NO_AMOUNT : only(read(operand));
      case 'in':
        return union(this.#list(operand, path).map((input) => only(read(input))));
      case 'gt':
        return atLeast(nextAmount(read(operand), measure));
      case 'gte':
        return atLeast(read(operand));
      case 'lt':
        return [-Infinity, read(operand)];
      case 'lte':
        return [-Infinity, nextAmount(read(operand), measure)];
      case 'isNull':
        return readBoolean(operand, path) ? NO_AMOUNT : atLeast(-Infinity);
      default:
        throw notAComparison(operator, path);
    }
  }

  #comparison(dimension: Dimension, operator: string, operand: unknown, path: string): ValueSet {
    const { type } = dimension;
    if (operator === 'eq') return setOf([readValue(operand, dimension, path)], type);
    const read = (input: unknown): Value => this.#operand(input, path, (given) => toDimensionValue(given, dimension));
    switch (operator) {
      case 'in':
        return setOf(this.#list(operand, path).map(read), type);
      case 'gt':
        return atLeast(successor(read(operand), type));
      case 'gte':
        return atLeast(read(operand));
      case 'lt':
        return below(read(operand), type);
      case 'lte':
        return below(successor(read(operand), type), type);
      case 'isNull':
        return readBoolean(operand, path) ? setOf([null], type) : atLeast(successor(null, type));
      default:
        if (operator === 'startsWith' && isText(type)) return startingWith(read(operand) as string);
        throw notAComparison(operator, path);
    }
  }

  #entries(input: unknown, path: string): [string, unknown][] {
    if (typeof input !== 'object' || input === null || Array.isArray(input)) {
      throw badInput(`${path} must be an object that holds a condition, or be left out. ${UNSET_VARIABLE}`);
    }
    const entries = Object.entries(input).filter(([, operand]) => operand !== undefined);
    if (entries.length > 0) return entries;
    throw badInput(`${path} is empty. Give it a condition, or leave it out. ${UNSET_VARIABLE}`);
  }

  #list(input: unknown, path: string): readonly unknown[] {
    if (Array.isArray(input)) return input;
    throw badInput(`${path} must be a list, or be left out. ${UNSET_VARIABLE}`);
  }
}

/**
 * The filter of `where`, combined with an equality for each dimension that `args` gives by name. Pass `limits` when the
 * client's input has not been checked against them yet.
 */
export function readFilter(dataset: Dataset, args: Fields, limits = UNLIMITED): Filter {
  const parts: Filter[] = [];
  for (const dimension of dataset.dimensions) {
    const { name, type } = dimension;
    if (!Object.hasOwn(args, name) || args[name] === undefined) continue;
    parts.push(within(name, setOf([readValue(args[name], dimension, name)], type)));
  }
  if (args.where !== undefined) parts.push(new FilterReader(dataset, limits).filter(args.where, 'where', 1));
  return allOf(parts);
}

/** The conditions of `having`, which must fit its GraphQL type. */
export function readHaving(dataset: Dataset, input: unknown): FigureCondition[] {
  return input === undefined || input === null ? [] : new FilterReader(dataset, UNLIMITED).having(input);
}
