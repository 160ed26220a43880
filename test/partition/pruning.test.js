import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFilter } from '../../src/model/filter/filter-input.js';
import { KeyRangeTree } from '../../src/model/filter/key-range-tree.js';
import { defaultDataset } from '../../src/model/schema/definition.js';
import { ALL_TIME } from '../../src/model/time/time.js';
import { compareTuples } from '../../src/model/values/values.js';
import { pruneRanges } from '../../src/partition/pruning.js';
import { matches } from '../support/model.js';
import { check } from '../support/property.js';

const dataset = defaultDataset();

function prune(bounds, depth, where, time = ALL_TIME) {
  const partitions = [[], ...bounds].map((lower, index) => ({ lower, upper: bounds[index] }));
  const tree = new KeyRangeTree(readFilter(dataset, { where }), dataset.dimensions.slice(0, depth));
  return pruneRanges(partitions, tree, depth, time).flatMap(([start, end]) =>
    Array.from({ length: end - start }, (_, index) => start + index),
  );
}

test.each([
  [{ userId: { eq: 20 } }, [2]],
  [{ userId: { lt: 20 } }, [0, 1]],
  [{ userId: { lte: 20 } }, [0, 1, 2]],
  [{ userId: { gt: 19 } }, [2, 3]],
  [{ userId: { gt: 18 } }, [1, 2, 3]],
  [{ userId: { in: [5, 99] } }, [0, 3]],
  [{ userId: { isNull: true } }, [0]],
  [{ not: { userId: { lt: 30 } } }, [0, 3]],
  [{ userId: { gt: 12, lt: 13 } }, []],
  [{ and: [{ userId: { gte: 10 } }, { or: [{ userId: { lt: 15 } }, { userId: { eq: 30 } }] }] }, [1, 3]],
  [{ serviceId: { eq: 1 } }, [0, 1, 2, 3]],
  [{ or: [{ userId: { eq: 1 } }, { serviceId: { eq: 1 } }] }, [0, 1, 2, 3]],
])('with bounds 10, 20 and 30, %j reads %j', (where, expected) => {
  expect(prune([[10], [20], [30]], 1, where)).toEqual(expected);
});

test('a second column prunes only under one value of the first', () => {
  const bounds = [[1, 5], [2], [2, 5]];
  expect(prune(bounds, 2, { userId: { eq: 2 }, serviceId: { gte: 5 } })).toEqual([3]);
  expect(prune(bounds, 2, { userId: { in: [1, 7] }, serviceId: { eq: 0 } })).toEqual([0, 3]);
  expect(prune(bounds, 2, { serviceId: { eq: 0 } })).toEqual([0, 1, 2, 3]);
});

test('a time range prunes the partitions of a hot value', () => {
  expect(prune([[5, 100], [5, 200], [6]], 1, { userId: { eq: 5 } }, { from: 100, to: 200 })).toEqual([1]);
});

test('pruning never drops the partition of a matching row', () => {
  const number = fc.nat(4);
  const key = fc.tuple(fc.option(number), fc.option(number), number);
  const bounds = fc
    .array(fc.tuple(key, fc.integer({ min: 1, max: 3 })).map(([values, length]) => values.slice(0, length)))
    .map((list) => list.sort(compareTuples));
  const leaf = fc
    .tuple(fc.constantFrom('userId', 'serviceId'), fc.constantFrom('eq', 'lt', 'gt'), number)
    .map(([name, operator, operand]) => ({ [name]: { [operator]: operand } }));
  const part = fc.oneof(leaf, fc.record({ not: leaf }), fc.record({ and: fc.tuple(leaf, leaf) }));
  const where = fc.record({ or: fc.array(part, { minLength: 1, maxLength: 3 }) });
  const property = fc.property(bounds, where, key, number, (edges, filter, [userId, serviceId, tick], slack) => {
    fc.pre(matches({ userId, serviceId }, filter));
    const home = edges.filter((edge) => compareTuples(edge, [userId, serviceId, tick]) <= 0).length;
    expect(prune(edges, 2, filter, { from: tick - slack, to: tick + 1 })).toContain(home);
  });
  check(property, 2000);
});
