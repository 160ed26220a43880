import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PairTable } from '../../src/util/pair-table.js';
import { check } from '../support/property.js';

const word = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.integer(), fc.constantFrom(-(2 ** 31), 2 ** 31 - 1));
const operations = fc.array(fc.tuple(fc.constantFrom('numberOf', 'numberOf', 'find'), word, word), {
  maxLength: 600,
  size: 'max',
});

test('pairs are numbered in the order in which they are added, as the table grows, and find adds none', () => {
  const property = fc.property(operations, (list) => {
    const table = new PairTable();
    const numbers = new Map();
    const expected = list.map(([method, ...pair]) => {
      if (method === 'numberOf' && !numbers.has(pair.join())) numbers.set(pair.join(), numbers.size);
      return numbers.get(pair.join()) ?? -1;
    });
    expect(list.map(([method, a, b]) => table[method](a, b))).toEqual(expected);
    expect([...numbers.keys()].map((pair) => table.find(...pair.split(',').map(Number)))).toEqual([
      ...numbers.values(),
    ]);
    expect(table.size).toBe(numbers.size);
  });
  check(property, 30);
});
