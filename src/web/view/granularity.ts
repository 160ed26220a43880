// The bucket granularities, and how to choose one for a time span.
export const DAY_MS = 86_400_000;

/** The usual length of each unit, finest first. */
export const NOMINAL_MS = {
  MILLISECOND: 1,
  SECOND: 1000,
  MINUTE: 60_000,
  HOUR: 3_600_000,
  DAY: DAY_MS,
  WEEK: 7 * DAY_MS,
  MONTH: 30.44 * DAY_MS,
  QUARTER: 91.31 * DAY_MS,
  YEAR: 365.25 * DAY_MS,
} as const;

export type Granularity = keyof typeof NOMINAL_MS;

export function isGranularity(text: string): text is Granularity {
  return Object.hasOwn(NOMINAL_MS, text);
}

/** The units that a dataset can be counted by, finest first. */
export function granularitiesFrom(stored: Granularity): Granularity[] {
  const all = Object.keys(NOMINAL_MS) as Granularity[];
  return all.slice(all.indexOf(stored));
}

/** The finest unit that needs at most `bucketsMax` buckets, or else years, of which there are at most 9,999. */
export function finestGranularity(spanMs: number, stored: Granularity, bucketsMax: number): Granularity {
  return granularitiesFrom(stored).find((unit) => spanMs / NOMINAL_MS[unit] <= bucketsMax) ?? 'YEAR';
}
