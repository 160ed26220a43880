import { expect, test } from 'vitest';
import { lanesOf } from '../../src/web/segments/lanes.js';

const DAY = '1970-01-02T00:00:00.000Z';
const DIMENSIONS = [
  { name: 'id', type: 'Long' },
  { name: 'code', type: 'String' },
];

/** The segments of one time chunk, cut at `bounds`. */
const cut = (on, bounds, hashed = false) =>
  [null, ...bounds].map((lower, index) => ({ partitionOn: [on], hashed, lower, upper: bounds[index] ?? null }));

test.each([
  ['id', false, [[null, DAY], ['-20'], ['-3'], ['9'], ['9', DAY], ['10']]],
  ['id', false, [['9007199254740992'], ['9007199254740993'], ['10000000000000000']]],
  ['code', false, [[null], [''], ['10'], ['9'], ['Z'], ['a'], ['a', DAY], ['a, 0'], ['null']]],
  ['id', true, [['#0fffffff'], ['#a0000000', '9'], ['#a0000000', '10']]],
])('the bounds of %s (hashed: %s) are ranked as %j, across chunks', (on, hashed, bounds) => {
  const chunks = bounds.toReversed().flatMap((bound) => cut(on, [bound], hashed));
  expect(lanesOf(chunks, DIMENSIONS)).toMatchObject([{ bounds }]);
});

test('each way of partitioning has a lane, and unbounded segments that share a time are stacked', () => {
  const open = (fromMs, toMs) => ({ ...cut('id', [])[0], fromMs, toMs });
  const segments = [open(0, 5), open(3, 9), open(5, 6), ...cut('id', [['5']]), ...cut('id', [['#80000000']], true)];
  const drawn = lanesOf(segments, DIMENSIONS).map(
    ({ title, boxes }) => `${title}: ${boxes.map(({ top, bottom }) => `${top}-${bottom}`).join(' ')}`,
  );
  expect(drawn).toEqual(['By hash of id: 0-1 1-2', 'By range of id: 0-1 1-2', 'Not cut by key: 0-1 1-2 0-1']);
});
