// Validates the arguments of `getCount` and converts them to a `Selection`: a filter, a time range and a calendar.

import type { Filter } from '../../model/filter/filter.js';
import { readFilter } from '../../model/filter/filter-input.js';
import { DEFAULT_LIMITS, type Limits } from '../../model/limits.js';
import type { Dataset } from '../../model/schema/dataset.js';
import { type Calendar, calendarOf, type Granularity, type Weekday } from '../../model/time/calendar.js';
import { readRangeArguments } from '../../model/time/period.js';
import { type TickRange, UNIT_MS } from '../../model/time/time.js';
import type { TimeBounds } from '../../model/time/time-range.js';
import { badInput } from '../../util/errors.js';

export interface CountArguments extends TimeBounds {
  readonly where?: unknown;
  readonly granularity?: Granularity | null;
  readonly step?: number | null;
  readonly timeZone?: string | null;
  readonly weekStart?: Weekday | null;
  readonly [dimension: string]: unknown;
}

export interface Selection {
  readonly dataset: Dataset;
  readonly filter: Filter;
  readonly range: TickRange;
  /** The name of the snapshot to read. */
  readonly asOf: string | undefined;
  /** Whether `count` is a list. */
  readonly isSeries: boolean;
  readonly calendar: Calendar;
  /** A cache key that identifies `calendar`. */
  readonly calendarKey: string;
  readonly bucketsMax: number;
}

/** Arguments that release 1 lacked, so that a dimension may have the name. It then keeps the argument. */
type LaterArgument = 'asOf' | 'period' | 'anchor';

export function takesArgument({ dimensions }: Dataset, argument: LaterArgument): boolean {
  return dimensions.every(({ name }) => name !== argument);
}

function givenFor(dataset: Dataset, args: CountArguments, argument: LaterArgument): unknown {
  const given = args[argument] ?? undefined;
  return given !== undefined && takesArgument(dataset, argument) ? given : undefined;
}

export function readSelection(dataset: Dataset, args: CountArguments, limits: Limits = DEFAULT_LIMITS): Selection {
  const period = givenFor(dataset, args, 'period') as string | undefined;
  const { timestampFrom, timestampTo, timeZone } = args;
  const anchor = givenFor(dataset, args, 'anchor');
  const { range, zone, anchorWallMs } = readRangeArguments(dataset, {
    timestampFrom,
    timestampTo,
    timeZone,
    period,
    anchor,
  });
  const granularity = args.granularity ?? dataset.granularity;
  const step = args.step ?? 1;
  const weekStart = args.weekStart ?? 'MONDAY';
  if (!Number.isInteger(step) || step < 1) throw badInput(`step is ${step}. Give a whole number from 1 up.`);
  const calendar = calendarOf(granularity, step, zone, weekStart, anchorWallMs);
  if (calendar.nominalMs < UNIT_MS[dataset.granularity]) {
    throw badInput(
      `${dataset.name} is stored by the ${dataset.granularity.toLowerCase()}, so it has no finer buckets. ` +
        `Use a granularity of ${dataset.granularity} or more.`,
    );
  }
  return {
    dataset,
    filter: readFilter(dataset, args.where === null ? { ...args, where: undefined } : args, limits),
    range,
    asOf: givenFor(dataset, args, 'asOf') as string | undefined,
    isSeries: Boolean(args.granularity) || (period === undefined && Number.isFinite(range.to - range.from)),
    calendar,
    calendarKey: `${step} ${granularity} ${anchorWallMs ?? weekStart} ${zone.name}`,
    bucketsMax: limits.seriesBuckets,
  };
}
