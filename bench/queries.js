// The queries that every side answers. Keys and bounds are drawn afresh for each one.
import { DAY_SECONDS, seededRandom } from './generator.js';

export const HOUR_SECONDS = 3600;
const ZONE = 'Europe/Berlin';
const RANGE_OF_B = 10;

const forKeys = (name, kind) =>
  ['hot', 'middling', 'rare'].map((heat) => ({ ...kind, name: `${name}, ${heat}`, heat, isShape: true }));

/** `heat` picks the key in `a`. `b` is 'one' value, a 'range' of them, or the 'top' ten. Without `unit`, it is a total. */
export const KINDS = [
  ...forKeys('Two keys', { b: 'one' }),
  { name: '90 days', days: 90, unit: 'DAY', isShape: true },
  ...forKeys('One key, 90 days', { days: 90, unit: 'DAY' }),
  ...forKeys('Two keys, 90 days', { b: 'one', days: 90, unit: 'DAY' }),
  { name: 'A week by hour', b: 'one', days: 7, unit: 'HOUR' },
  { name: 'A year by month, in Berlin', heat: 'hot', days: 360, unit: 'MONTH' },
  { name: 'A sum over 90 days', b: 'one', days: 90, sums: true },
  { name: 'Two ranges', b: 'range', days: 90 },
  { name: 'Top ten, with 30 days', b: 'top', days: 30, unit: 'DAY' },
];

/** The four shapes, with keys as busy as they are in the events. */
export const SHAPES = [
  { name: 'Two keys', heat: 'any', b: 'one' },
  { name: '90 days', days: 90, unit: 'DAY' },
  { name: 'One key, 90 days', heat: 'any', days: 90, unit: 'DAY' },
  { name: 'Two keys, 90 days', heat: 'any', b: 'one', days: 90, unit: 'DAY' },
];

/** A function that draws one query's parameters. Bounds are multiples of `alignSeconds`. */
export function drawer({ as, bs, ranks, firstSecond, seconds }, kind, seed, alignSeconds = 1) {
  const random = seededRandom(seed);
  const between = (low, high) => low + Math.floor(random() * (high - low));
  return () => {
    const drawn = {};
    // A uniform logarithm gives each rank a chance in proportion to 1 / rank.
    if (kind.heat)
      drawn.a = as[kind.heat === 'any' ? Math.floor(as.length ** random()) - 1 : between(...ranks[kind.heat])];
    const first = between(0, bs.length - (kind.b === 'range' ? RANGE_OF_B - 1 : 0));
    if (kind.b === 'one' || kind.b === 'range') drawn.b = bs[first];
    if (kind.b === 'range') drawn.lastB = bs[first + RANGE_OF_B - 1];
    if (kind.days) {
      const length = Math.min(kind.days * DAY_SECONDS, seconds - 5 * DAY_SECONDS);
      drawn.from = firstSecond + alignSeconds * between(0, (seconds - length) / alignSeconds);
      drawn.to = drawn.from + length;
    }
    return drawn;
  };
}

/** The seconds at which the months of the data's year begin in `ZONE`, from February to the next January. */
export function monthEdges({ firstSecond }) {
  const year = new Date(1000 * firstSecond).getUTCFullYear();
  const hourIn = new Intl.DateTimeFormat('en-GB', { timeZone: ZONE, hour: 'numeric' });
  return Array.from({ length: 12 }, (_, month) => {
    const utcMs = Date.UTC(year, month + 1, 1);
    return utcMs / 1000 - HOUR_SECONDS * Number(hourIn.format(utcMs));
  });
}

/** The arguments of `getCount`. */
export function countArguments({ a, b }, kind, drawn) {
  return {
    [a]: drawn.a,
    ...(kind.b === 'range' ? { where: { [b]: { gte: drawn.b, lte: drawn.lastB } } } : { [b]: drawn.b }),
    timestampFrom: drawn.from,
    timestampTo: drawn.to,
    granularity: kind.unit,
    timeZone: kind.unit === 'MONTH' ? ZONE : undefined,
  };
}

export const SHAPE_QUERY = `query($userId: Int, $serviceId: Int, $timestampFrom: Timestamp, $timestampTo: Timestamp, $granularity: Granularity) {
  getCount(userId: $userId, serviceId: $serviceId, timestampFrom: $timestampFrom, timestampTo: $timestampTo, granularity: $granularity) { count }
}`;
