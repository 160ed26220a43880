// Converts the arguments that name a range, by its bounds or as a `period` on a time zone's calendar, to a range of ticks.
import { badInput, quote, withErrorPrefix } from '../../util/errors.js';
import type { Dataset } from '../schema/dataset.js';
import { anchorIn } from './calendar.js';
import { monthOf, monthStartMs, type TickRange, timeFromIso, UNIT_MS } from './time.js';
import { insideTickError, readQueryInstant, readQueryRange, type TimeBounds } from './time-range.js';
import { Zone } from './zone.js';

const DATE = String.raw`(\d{4}(?:-(?:0[1-9]|1[0-2])(?:-\d\d)?)?)`;
const PERIOD = new RegExp(`^${DATE}(?:/${DATE})?$`);
const MONTHS_OF_LENGTH: Partial<Record<number, number>> = { ['2026'.length]: 12, ['2026-11'.length]: 1 };

/** The wall time at which a year, a month or a day begins. */
const startOf = (date: string): number => timeFromIso(`${date}-01-01`.slice(0, '2026-11-05'.length)) as number;

function instantsOf(period: string, zone: Zone, anchorWallMs: number | undefined): number[] {
  const [, first, end] = PERIOD.exec(period.trim()) ?? [];
  if (first === undefined) {
    throw badInput(
      `${quote(period)} is not a period. Give a year, a month, a day or two dates, as "2026", "2026-11", "2026-11-05" or "2026-11-05/2026-12-05".`,
    );
  }
  const startMs = startOf(first);
  const months = end === undefined ? MONTHS_OF_LENGTH[first.length] : undefined;
  if (months === undefined) {
    const endMs = end === undefined ? startMs + UNIT_MS.DAY : startOf(end);
    if (endMs < startMs) throw badInput(`${first} is after ${end}. Swap them.`);
    return [startMs, endMs].map((wallMs) => zone.firstReaching(wallMs));
  }
  const month = monthOf(startMs);
  if (anchorWallMs === undefined) return [month, month + months].map((each) => zone.firstReaching(monthStartMs(each)));
  const cycleMonth = month + (months === 12 ? new Date(anchorWallMs).getUTCMonth() : 0);
  return [cycleMonth, cycleMonth + months].map((each) => zone.instantOf(anchorIn(each, anchorWallMs)));
}

/** With an anchor, a year or a month means the cycle of that length which begins in it. */
function readPeriod(dataset: Dataset, period: string, zone: Zone, anchorWallMs: number | undefined): TickRange {
  const tickMs = UNIT_MS[dataset.granularity];
  const [from, to] = instantsOf(period, zone, anchorWallMs).map((ms) => {
    if (ms % tickMs === 0) return ms / tickMs;
    throw insideTickError(
      dataset,
      'Its bound',
      ms,
      `Choose a timeZone whose days begin on a whole ${dataset.granularity.toLowerCase()}.`,
    );
  });
  return { from, to };
}

export interface RangeArguments extends TimeBounds {
  readonly period?: string | null;
  readonly anchor?: unknown;
  readonly timeZone?: string | null;
}

export interface ZonedRange {
  readonly range: TickRange;
  readonly zone: Zone;
  /** The anchor's time on the zone's clock. */
  readonly anchorWallMs: number | undefined;
}

export function readRangeArguments(dataset: Dataset, args: RangeArguments): ZonedRange {
  const [period, anchor] = [args.period ?? undefined, args.anchor ?? undefined];
  if (period !== undefined && (args.timestampFrom ?? args.timestampTo ?? null) !== null)
    throw badInput('period cannot go with timestampFrom or timestampTo. Give either the period or the bounds.');
  const bounds = readQueryRange(dataset, args);
  const zone = withErrorPrefix('timeZone', () => Zone.named(args.timeZone ?? 'UTC'));
  const anchorMs = anchor === undefined ? undefined : readQueryInstant(dataset, 'anchor', anchor);
  const anchorWallMs = anchorMs === undefined ? undefined : anchorMs + zone.offsetAt(anchorMs);
  const range =
    period === undefined ? bounds : withErrorPrefix('period', () => readPeriod(dataset, period, zone, anchorWallMs));
  return { range, zone, anchorWallMs };
}
