import fc from 'fast-check';
import { expect, test } from 'vitest';
import { copyAsJson, toExactJson } from '../../../src/server/graphql/exact-json.js';
import { check } from '../../support/property.js';

function outcomeOf(convert) {
  try {
    return convert();
  } catch ({ message }) {
    return message;
  }
}

test('a copy equals a round trip through JSON text, or fails alike', () => {
  const key = fc.constantFrom('a', 'b', '1', 'toJSON', '__proto__');
  const rare = { withBigInt: true, withDate: true, withMap: true, withBoxedValues: true, withSparseArray: true };
  const value = fc.oneof(
    fc.anything({ key, maxKeys: 3, withDate: true, withNullPrototype: true }),
    fc.anything({ key, maxKeys: 3, withTypedArray: true, ...rare }),
  );
  check(
    fc.property(value, (item) => {
      const given = { item };
      expect(outcomeOf(() => copyAsJson(given))).toEqual(outcomeOf(() => JSON.parse(toExactJson(given))));
    }),
    2000,
  );
});

test('a copy shares no object with the original, and a circular value is refused', () => {
  const given = { events: [{ a: 1 }] };
  expect(copyAsJson(given).events[0]).not.toBe(given.events[0]);
  given.events.push(given);
  expect(() => copyAsJson(given)).toThrow('circular');
});
