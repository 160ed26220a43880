// Compares periods and anchored buckets with Luxon, which shares no code with them.
import fc from 'fast-check';
import { DateTime } from 'luxon';
import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { readSelection } from '../../../src/query/plan/selection.js';
import { check } from '../../support/property.js';
import { dataset } from '../../support/server.js';
import { times } from '../../support/store.js';

const storedBy = (unit, fields = '') =>
  parseDefinition(dataset(fields, `@dataset(granularity: ${unit})`), 'the test')[0];
const BY_SECOND = storedBy('SECOND');
/** Each zone with a day on which its clocks changed oddly. */
const CHANGES = [
  ['UTC', '2024-02-29'],
  ['America/New_York', '2024-03-10'],
  ['America/New_York', '2024-11-03'],
  ['Europe/Berlin', '2024-03-31'],
  ['Asia/Beirut', '2024-03-31'],
  ['America/Havana', '2024-11-03'],
  ['America/Asuncion', '2023-10-01'],
  ['Australia/Lord_Howe', '2024-10-06'],
  ['Antarctica/Troll', '2024-10-27'],
  ['Pacific/Apia', '2011-12-30'],
  ['Asia/Kathmandu', '1986-01-01'],
];

const wall = (text) => DateTime.fromISO(text, { zone: 'UTC' });

/** The first instant with that wall time. Luxon guesses an offset from the time that it starts at, so that must be near. */
function instantOf(wallTime, zone) {
  const near = DateTime.fromMillis(wallTime.minus({ days: 1 }).toMillis(), { zone });
  return Math.min(
    ...near
      .set(wallTime.toObject())
      .getPossibleOffsets()
      .map((time) => time.toMillis()),
  );
}

const rangeMs = (args) => Object.values(readSelection(BY_SECOND, args).range).map((tick) => 1000 * tick);

const anchored = fc
  .tuple(
    fc.constantFrom(...CHANGES),
    fc.integer({ min: -14, max: 14 }),
    fc.constantFrom(0, 0, 1, -1, 20),
    fc.constantFrom(0, 30, 90, 135, 150, 700, 1439),
  )
  .map(([[timeZone, day], months, days, minutes]) => {
    const anchorMs = instantOf(wall(day).plus({ months, days, minutes }), timeZone);
    const anchorWall = DateTime.fromMillis(anchorMs, { zone: timeZone }).setZone('UTC', { keepLocalTime: true });
    return { timeZone, day: wall(day), anchorWall, anchor: new Date(anchorMs).toISOString() };
  });

test.each(CHANGES)('the year, month and day of a change in %s, on %s', (timeZone, day) => {
  for (const [unit, period] of [
    ['years', day.slice(0, 4)],
    ['months', day.slice(0, 7)],
    ['days', day],
  ]) {
    const bounds = [wall(period), wall(period).plus({ [unit]: 1 })];
    const expected = bounds.map((time) => instantOf(time, timeZone));
    expect(rangeMs({ period, timeZone }), period).toEqual(expected);
    expect(rangeMs({ period: bounds.map((time) => time.toISODate()).join('/'), timeZone })).toEqual(expected);
  }
});

test('anchored buckets begin at whole steps from the anchor, on the wall clock', () => {
  const units = fc.constantFrom('days', 'weeks', 'months', 'quarters', 'years');
  return check(
    fc.property(anchored, units, fc.constantFrom(1, 1, 2, 5), ({ timeZone, day, anchor, anchorWall }, unit, step) => {
      const { calendar } = readSelection(BY_SECOND, {
        timeZone,
        anchor,
        step,
        granularity: unit.slice(0, -1).toUpperCase(),
      });
      const near = Math.floor(day.diff(anchorWall, unit).get(unit) / step);
      const edges = [
        ...new Set(times(7, (index) => instantOf(anchorWall.plus({ [unit]: step * (near + index - 3) }), timeZone))),
      ];
      for (const [index, endMs] of edges.slice(1).entries())
        for (const ms of [edges[index], edges[index] + 600_000, endMs - 600_000, endMs - 1])
          expect([calendar.floor(ms), calendar.next(ms)]).toEqual([edges[index], endMs]);
    }),
    300,
  );
});

test('an anchored month or year is the cycle that begins in it', () => {
  return check(
    fc.property(anchored, fc.constantFrom('month', 'year'), ({ timeZone, day, anchor, anchorWall }, unit) => {
      const cycles = day.startOf(unit).diff(anchorWall.startOf(unit), unit).get(unit);
      const period = day.toFormat(unit === 'year' ? 'yyyy' : 'yyyy-MM');
      expect(rangeMs({ period, timeZone, anchor, granularity: 'DAY' })).toEqual(
        [cycles, cycles + 1].map((count) => instantOf(anchorWall.plus({ [unit]: count }), timeZone)),
      );
    }),
    200,
  );
});

test('anchored hours keep their minute, and a repeated hour makes two buckets', () => {
  const { calendar } = readSelection(BY_SECOND, {
    timeZone: 'America/New_York',
    anchor: '2020-01-01T00:20:00.500Z',
    granularity: 'HOUR',
  });
  const edges = [calendar.floor(Date.parse('2024-11-03T05:00Z'))];
  while (edges.length < 4) edges.push(calendar.next(edges.at(-1)));
  expect(edges).toEqual(['04', '05', '06', '07'].map((hour) => Date.parse(`2024-11-03T${hour}:20Z`)));
});

test.each([
  [{ period: 'November' }, /^period: "November" is not a period/],
  [{ period: '2026-13' }, /^period: "2026-13" is not a period/],
  [{ period: '2026-02-30' }, /^period: .* is not a real date/],
  [{ period: '2026-12-05/2026-11-05' }, /Swap them/],
  [{ period: '2026', timestampTo: 5 }, /^period cannot go with/],
  [{ period: '2026', timeZone: 'Asia/Kolkata' }, /^period: .* inside one hour.*Choose a timeZone/],
  [{ anchor: '2026-01-01T00:30Z' }, /^anchor .* inside one hour/],
])('%j is refused in a dataset that is stored by the hour', (args, message) => {
  expect(() => readSelection(storedBy('HOUR'), args)).toThrow(message);
});

test('a period makes a list only with a granularity, and a dimension of its name wins', () => {
  const isSeries = (args) => readSelection(BY_SECOND, { period: '2026', timestampFrom: null, ...args }).isSeries;
  expect([isSeries(), isSeries({ granularity: 'MONTH' })]).toEqual([false, true]);
  const { range, filter } = readSelection(storedBy('SECOND', 'period: String anchor: String'), {
    period: 'lunch',
    anchor: 'bow',
  });
  expect([range.from, filter.parts.length]).toEqual([-Infinity, 2]);
});
