import fc from 'fast-check';
import { expect, test } from 'vitest';
import { calendarOf, WEEKDAYS } from '../../../src/model/time/calendar.js';
import { Zone } from '../../../src/model/time/zone.js';
import { check } from '../../support/property.js';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

function edges(zone, granularity, from, count, { step = 1, weekStart = 'MONDAY' } = {}) {
  const calendar = calendarOf(granularity, step, Zone.named(zone), weekStart);
  const found = [calendar.floor(Date.parse(from))];
  while (found.length < count) found.push(calendar.next(found.at(-1)));
  return found.map((ms) => new Date(ms).toISOString().replace(':00.000Z', ''));
}

test.each([
  ['a day of 23 hours', 'America/New_York', 'DAY', '2024-03-10T12:00Z', ['2024-03-10T05:00', '2024-03-11T04:00']],
  ['a day of 25 hours', 'America/New_York', 'DAY', '2024-11-03T12:00Z', ['2024-11-03T04:00', '2024-11-04T05:00']],
  [
    'a missing midnight',
    'Asia/Beirut',
    'DAY',
    '2024-03-30T12:00Z',
    ['2024-03-29T22:00', '2024-03-30T22:00', '2024-03-31T21:00'],
  ],
  ['a doubled midnight', 'America/Havana', 'DAY', '2024-11-03T05:30Z', ['2024-11-03T04:00', '2024-11-04T05:00']],
  [
    'a day that was skipped',
    'Pacific/Apia',
    'DAY',
    '2011-12-29T12:00Z',
    ['2011-12-29T10:00', '2011-12-30T10:00', '2011-12-31T10:00'],
  ],
  [
    'a clock that went back over midnight',
    'America/St_Johns',
    'DAY',
    '2006-10-29T03:00Z',
    ['2006-10-29T02:30', '2006-10-30T03:30'],
  ],
  [
    'a repeated hour',
    'America/New_York',
    'HOUR',
    '2024-11-03T05:10Z',
    ['2024-11-03T05:00', '2024-11-03T06:00', '2024-11-03T07:00'],
  ],
  [
    'a change of half an hour',
    'Australia/Lord_Howe',
    'HOUR',
    '2024-04-06T15:10Z',
    ['2024-04-06T14:00', '2024-04-06T15:30'],
  ],
  ['hours at an odd offset', 'Asia/Kathmandu', 'HOUR', '2024-01-01T00:00Z', ['2023-12-31T23:15', '2024-01-01T00:15']],
  ['quarters before 1970', 'UTC', 'QUARTER', '1969-11-05T00:00Z', ['1969-10-01T00:00', '1970-01-01T00:00']],
  ['years below 100', 'UTC', 'YEAR', '0099-06-01T00:00Z', ['0099-01-01T00:00', '0100-01-01T00:00']],
])('%s', (_name, zone, granularity, from, expected) => {
  expect(edges(zone, granularity, from, expected.length)).toEqual(expected);
});

test('steps count from 1970, and weeks from the week start before it', () => {
  expect(edges('UTC', 'WEEK', '1970-01-01T00:00Z', 2, { step: 2 })).toEqual(['1969-12-29T00:00', '1970-01-12T00:00']);
  expect(edges('UTC', 'WEEK', '1970-01-01T00:00Z', 1, { weekStart: 'FRIDAY' })).toEqual(['1969-12-26T00:00']);
  expect(edges('Asia/Tokyo', 'MONTH', '1970-07-01T00:00Z', 2, { step: 5 })).toEqual([
    '1970-05-31T15:00',
    '1970-10-31T15:00',
  ]);
});

/** The zone's clock, read from a formatted date instead of from offsets. */
function clockOf(timeZone) {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  return (ms) => Date.parse(`${format.format(ms).replace(' ', 'T')}Z`);
}

const CHANGES = [
  ['Europe/Berlin', '2024-03-31T01:00Z'],
  ['Europe/Berlin', '2024-10-27T01:00Z'],
  ['America/Santiago', '2024-04-07T03:00Z'],
  ['America/Santiago', '2024-09-08T04:00Z'],
  ['America/Havana', '2024-11-03T05:00Z'],
  ['Australia/Lord_Howe', '2024-04-06T15:00Z'],
  ['Australia/Lord_Howe', '2024-10-05T15:30Z'],
  ['Antarctica/Troll', '2024-10-27T01:00Z'],
  ['Africa/Casablanca', '2024-04-14T02:00Z'],
  ['Pacific/Apia', '2011-12-30T10:00Z'],
];

test('edges around clock changes are those found by watching the clock every quarter of an hour', () => {
  const size = fc.oneof(
    fc.tuple(fc.constant('MINUTE'), fc.constantFrom(15, 30, 45, 90), fc.constant(MINUTE)),
    fc.tuple(fc.constant('HOUR'), fc.constantFrom(1, 2, 3, 5, 24, 55), fc.constant(60 * MINUTE)),
    fc.tuple(fc.constant('DAY'), fc.integer({ min: 1, max: 3 }), fc.constant(DAY)),
  );
  const property = fc.property(
    fc.constantFrom(...CHANGES),
    size,
    fc.constantFrom(...WEEKDAYS),
    ([zone, change], [unit, step, unitMs], weekStart) => {
      const clock = clockOf(zone);
      const calendar = calendarOf(unit, step, Zone.named(zone), weekStart);
      const firstMs = Date.parse(change) - 4 * DAY;
      let label = Math.floor(clock(firstMs) / (step * unitMs));
      let startMs;
      for (let ms = firstMs + 15 * MINUTE; ms < firstMs + 8 * DAY; ms += 15 * MINUTE) {
        const position = clock(ms) / (step * unitMs);
        const isEdge =
          unit === 'DAY' ? Math.floor(position) > label : Number.isInteger(position) || Math.floor(position) !== label;
        if (isEdge) [label, startMs] = [Math.floor(position), ms];
        if (isEdge !== (calendar.next(ms - 15 * MINUTE) === ms)) return false;
        if (startMs !== undefined && calendar.floor(ms + MINUTE) !== startMs) return false;
      }
      return startMs !== undefined;
    },
  );
  check(property, 150);
});
