import fc from 'fast-check';
import { expect, test } from 'vitest';
import { subtract } from '../../src/web/api/comparison.js';

const decimal = (units, scale) =>
  `${units < 0n ? '-' : ''}${String(units < 0n ? -units : units).padStart(scale + 1, '0')}`.replace(
    new RegExp(`\\d{${scale}}$`),
    (fraction) => (scale > 0 ? `.${fraction}` : ''),
  );

test('decimals of any size and scale are subtracted exactly', () => {
  const units = fc.oneof(fc.bigInt(-200n, 200n), fc.bigInt());
  fc.assert(
    fc.property(units, units, fc.nat(9), (a, b, scale) => {
      expect(subtract(decimal(a, scale), decimal(b, scale))).toBe(decimal(a - b, scale));
    }),
  );
});

test.each([
  [0, '0.25', '-0.25'],
  [Number.MAX_SAFE_INTEGER, -2, '9007199254740993'],
  [1.5, 1, 0.5],
  [1e21, 0, 1e21],
  [null, 1, null],
])('%j less %j is %j', (a, b, difference) => expect(subtract(a, b)).toBe(difference));
