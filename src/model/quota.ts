// Validates the `quotas` of a mutation.
import { badInput, limitExceeded, withErrorPrefix } from '../util/errors.js';
import type { Exact } from '../util/exact.js';
import type { Filter } from './filter/filter.js';
import { readFilter, sumTypeOf } from './filter/filter-input.js';
import type { Limits } from './limits.js';
import type { Dataset, Measure } from './schema/dataset.js';
import { type RangeArguments, readRangeArguments } from './time/period.js';
import type { TickRange } from './time/time.js';
import { toMeasureValue } from './values/coerce.js';

export const QUOTAS_MAX = 100;

export interface QuotaInput extends RangeArguments {
  readonly where?: unknown;
  readonly total?: unknown;
  readonly sum?: Readonly<Record<string, unknown>> | null;
}

/** The most that a measure's sum may be, in its stored units. Without a measure, it is about the total. */
export interface FigureLimit {
  readonly measure: Measure | undefined;
  readonly limit: Exact;
}

export interface Quota {
  readonly filter: Filter;
  readonly range: TickRange;
  readonly limits: readonly FigureLimit[];
}

export const figureName = (measure: Measure | undefined): string => (measure ? `sum.${measure.name}` : 'total');

function readLimits({ measures }: Dataset, { total, sum }: QuotaInput): FigureLimit[] {
  const limits = [undefined, ...measures].flatMap((measure) => {
    const given = measure ? sum && Object.hasOwn(sum, measure.name) && sum[measure.name] : total;
    if (given === undefined || given === null || given === false) return [];
    const limit = withErrorPrefix(figureName(measure), () => toMeasureValue(given, sumTypeOf(measure)) as Exact);
    if (!measure && limit < 0) throw badInput(`total is ${limit}. Give a number from 0 up.`);
    return { measure, limit };
  });
  if (limits.length > 0) return limits;
  const example = measures.length > 0 ? ` or sum: { ${measures[0].name}: 100000 }` : '';
  throw badInput(
    `It limits nothing. Give a figure, such as total: 1000${example}. If that comes from a variable, set it.`,
  );
}

function readQuota(dataset: Dataset, input: QuotaInput, limits: Limits): Quota {
  if ((input.anchor ?? null) !== null && (input.period ?? null) === null)
    throw badInput('anchor alone chooses no cycle. Give the period in which the cycle begins too, such as "2026-11".');
  return {
    filter: readFilter(dataset, { where: input.where ?? undefined }, limits),
    range: readRangeArguments(dataset, input).range,
    limits: readLimits(dataset, input),
  };
}

export function readQuotas(dataset: Dataset, inputs: readonly QuotaInput[], limits: Limits): Quota[] {
  if (inputs.length > QUOTAS_MAX)
    throw limitExceeded(`There are ${inputs.length} quotas, and the limit is ${QUOTAS_MAX}. Use several mutations.`);
  return inputs.map((input, index) => withErrorPrefix(`quotas[${index}]`, () => readQuota(dataset, input, limits)));
}
