import fc from 'fast-check';
import { expect, test } from 'vitest';
import { civilMs, formatTime, timeFromIso } from '../../../src/model/time/time.js';
import { check } from '../../support/property.js';

test('the first and last instants of the days around every new year and every March 1 are written as Date does', () => {
  const wrong = [];
  for (let year = 1; year <= 10_000; year++) {
    for (const ms of [civilMs(year, 1, 1), civilMs(year, 3, 1)].flatMap((edge) => [edge - 1, edge]))
      if (formatTime(ms) !== new Date(ms).toISOString()) wrong.push(ms);
  }
  expect(wrong).toEqual([]);
});

test('any instant is written as Date does, and read back', () => {
  check(
    fc.property(fc.integer({ min: civilMs(1, 1, 1), max: civilMs(10_000, 1, 1) - 1 }), (ms) => {
      expect(formatTime(ms)).toBe(new Date(ms).toISOString());
      expect(timeFromIso(formatTime(ms))).toBe(ms);
    }),
    3000,
  );
});

test('the usual form is read or refused like the same time with a lower-case z', () => {
  const part = (max, length = 2) => fc.nat(max).map((amount) => String(amount).padStart(length, '0'));
  const read = (text) => {
    try {
      return timeFromIso(text);
    } catch ({ code }) {
      return code;
    }
  };
  const parts = fc.tuple(part(9999, 4), part(13), part(32), part(25), part(60), part(60), fc.option(part(999, 3)));
  check(
    fc.property(parts, ([year, month, day, hour, minute, second, ms]) => {
      const text = `${year}-${month}-${day}T${hour}:${minute}:${second}${ms ? `.${ms}` : ''}`;
      expect(read(`${text}Z`)).toBe(read(`${text}z`));
    }),
    3000,
  );
});
