import { expect, test } from 'vitest';
import { formatTime, parseDuration, parseTimestamp } from '../../../src/model/time/time.js';

test.each([
  [1.005, 'SECOND', '1970-01-01T00:00:01.005Z'],
  [-0.0005, 'SECOND', '1969-12-31T23:59:59.999Z'],
  [1.9, 'MILLISECOND', '1970-01-01T00:00:00.001Z'],
  ['2024-02-29', 'SECOND', '2024-02-29T00:00:00.000Z'],
  ['2024-05-01T12:00', 'SECOND', '2024-05-01T12:00:00.000Z'],
  ['2024-05-01 12:00:00.123999-0230', 'SECOND', '2024-05-01T14:30:00.123Z'],
  ['2024-05-01T24:00:00Z', 'SECOND', '2024-05-02T00:00:00.000Z'],
  ['0001-01-01', 'SECOND', '0001-01-01T00:00:00.000Z'],
  ['9999-12-31T23:59:59.999Z', 'SECOND', '9999-12-31T23:59:59.999Z'],
])('%j in %s is %s', (input, unit, expected) => {
  expect(formatTime(parseTimestamp(input, unit))).toBe(expected);
});

test.each([
  ['2023-02-29', /not a real date/],
  ['2024-13-01', /not a real date/],
  ['2024-05-01T24:00:01Z', /not a real date/],
  ['0000-12-31', /outside the years/],
  [1_714_564_800_000, /timeUnit: MILLISECOND/],
  ['May 1', /not a timestamp/],
  [Number.NaN, /outside the years/],
])('%j is refused', (input, message) => {
  expect(() => parseTimestamp(input, 'SECOND')).toThrow(message);
});

test('durations have fixed lengths', () => {
  expect(parseDuration('P1W1DT1H1M1S')).toBe((8 * 86_400 + 3661) * 1000);
  for (const text of ['P1M', 'P', 'P0D', '32D']) expect(() => parseDuration(text)).toThrow(/not a duration/);
});
