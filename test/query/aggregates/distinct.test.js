import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DistinctAccumulator } from '../../../src/query/aggregates/distinct.js';
import { NULL_ID } from '../../../src/query/aggregates/value-ids.js';
import { check } from '../../support/property.js';

const entries = (idMax, cellMax) => fc.array(fc.tuple(fc.nat(cellMax), fc.nat(idMax)), { minLength: 1, maxLength: 60 });

test('counts stay exact while cells and ids grow, and when the bitmaps become sparse', () => {
  const growing = fc.tuple(entries(40, 2), entries(3000, 2), entries(40, 300), entries(2 ** 24, 300));
  const property = fc.property(growing, (vectors) => {
    const accumulator = new DistinctAccumulator();
    const seen = [];
    // The second round repeats every value, which the first must not have forgotten.
    for (const vector of [...vectors, ...vectors]) {
      const [cells, ids] = [0, 1].map((part) => Int32Array.from(vector, (entry) => entry[part]));
      while (seen.length <= Math.max(...cells)) seen.push(new Set());
      for (const [cell, id] of vector) if (id !== NULL_ID) seen[cell].add(id);
      accumulator.reserve(seen.length);
      accumulator.add(undefined, { cells, length: vector.length }, ids);
      expect([...accumulator.counts.subarray(0, seen.length)]).toEqual(seen.map(({ size }) => size));
    }
  });
  check(property, 30);
});
