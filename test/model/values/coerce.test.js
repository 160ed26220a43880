import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toMeasureValue } from '../../../src/model/values/coerce.js';
import { parseScaled } from '../../../src/util/exact.js';
import { check } from '../../support/property.js';

test('plain decimal text is read like the same text with a sign, which takes the general path', () => {
  const text = fc.string({ unit: fc.constantFrom(...'0001234567899.'), maxLength: 18, size: 'max' });
  check(
    fc.property(text, fc.nat(18), (digits, scale) => {
      expect(parseScaled(digits, scale)).toBe(parseScaled(`+${digits}`, scale));
    }),
    5000,
  );
});

test.each([
  ['Int', -0, 0],
  ['Int', -(2 ** 31), -(2 ** 31)],
  ['Decimal', 1.25, 125],
  ['Decimal', 1234567890123.45, 123456789012345],
])('the %s %d is stored as %d', (type, input, stored) => {
  expect(toMeasureValue(input, { type, scale: 2 })).toBe(stored);
});
