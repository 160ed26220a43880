import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeKey, encodeKey, prefixRange } from '../../../src/model/values/key-codec.js';
import { compareTuples, compareValues, successor } from '../../../src/model/values/values.js';
import { toExact } from '../../../src/util/exact.js';
import { check } from '../../support/property.js';

const text = fc.string({
  unit: fc.constantFrom('\0', '\x01', '\x02', 'a', 'b', 'é', '\ud7ff', '\ue000', '\uffff', '😀'),
  maxLength: 4,
});
const integer = fc.oneof(
  fc.integer({ min: -2, max: 2 }),
  fc.maxSafeInteger(),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(toExact),
);
const tuple = fc
  .tuple(fc.option(text), fc.option(integer), fc.option(text), fc.nat(3))
  .map((values) => values.slice(0, values[3]));

test('keys sort as their values do, and read back whole', () => {
  const property = fc.property(tuple, tuple, (a, b) => {
    expect(Buffer.compare(encodeKey(a), encodeKey(b))).toBe(Math.sign(compareTuples(a, b)));
    expect(decodeKey(encodeKey(a))).toEqual(a);
  });
  check(property, 5000);
});

test("a prefix's range holds exactly the keys that extend it", () => {
  const property = fc.property(tuple, tuple, (prefix, other) => {
    const { start, end } = prefixRange(prefix);
    const key = encodeKey(other);
    expect(key.compare(start) >= 0 && key.compare(end) < 0).toBe(
      prefix.every((value, index) => other[index] === value),
    );
  });
  check(property, 2000);
});

test('text is ordered by code point, which is not the order of JavaScript', () => {
  expect(['😀', '\uffff', 'a'].sort(compareValues)).toEqual(['a', '\uffff', '😀']);
  check(
    fc.property(
      text,
      text,
      (a, b) => Math.sign(compareValues(a, b)) === Buffer.compare(Buffer.from(a), Buffer.from(b)),
    ),
    2000,
  );
});

test('no value lies between another and its successor', () => {
  const isTight = (type) => (a, b) => compareValues(a, b) < 0 === compareValues(successor(a, type), b) <= 0;
  check(fc.property(fc.option(text), text, isTight('String')), 2000);
  check(fc.property(fc.option(integer), integer, isTight('Long')), 2000);
});

test.each([[[0]], [[2, 0, 0]], [[3, 97]]])('the malformed key %j is refused', (bytes) => {
  expect(() => decodeKey(Buffer.from(bytes))).toThrow(expect.objectContaining({ code: 'DATA_CORRUPTED' }));
});
