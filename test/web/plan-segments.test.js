import { expect, test } from 'vitest';
import { dataset as datasetOf } from '../support/server.js';
import { TestStore, times } from '../support/store.js';

const SEGMENT = 'id lower upper partitionOn hashed';

async function planned(store, args) {
  const { dataset, getCount } = await store.query(
    `{ dataset { segments { ${SEGMENT} } } getCount(${args}) { total plan { segmentsMatched segments { ${SEGMENT} } } } }`,
  );
  const { segments, segmentsMatched } = getCount.plan;
  expect(new Set(dataset.segments.map(({ id }) => id)).size).toBe(dataset.segments.length);
  expect(dataset.segments).toEqual(expect.arrayContaining(segments));
  expect(segments).toHaveLength(segmentsMatched);
  return segments;
}

test.each([
  ['userId: 4', ['3..6']],
  ['where: { userId: { in: [0, 8] } }', ['null..3', '6..null']],
  ['timestampFrom: 100', ['null..null']],
  ['userId: 4, timestampFrom: 50, timestampTo: 60', []],
])('the plan of (%s) lists the segments %j', async (args, expected) => {
  const store = await TestStore.open();
  await store.load(
    times(9, (userId) => ({ timestamp: 1, userId })),
    { on: ['userId'], bounds: ['3', '6'] },
  );
  if (args.includes('timestamp')) await store.load([{ timestamp: 100, userId: 4 }]);
  expect((await planned(store, args)).map(({ lower, upper }) => `${lower}..${upper}`)).toEqual(expected);
});

test('a segment says how it was partitioned', async () => {
  const store = await TestStore.open();
  await store.load(
    times(400, (serviceId) => ({ timestamp: 1, serviceId })),
    { by: 'HASH', on: ['serviceId'], targetRows: 100 },
  );
  expect(await planned(store, 'serviceId: 7')).toMatchObject([{ partitionOn: ['serviceId'], hashed: true }]);
});

test('the values of a bound tell a missing key from the text "null"', async () => {
  const store = await TestStore.open({ sdl: datasetOf('name: String') });
  await store.load(
    [null, 'null'].flatMap((name) => times(200, (timestamp) => ({ timestamp, name }))),
    { on: ['name'], targetRows: 100, maxRows: 100, splitAbove: 100 },
  );
  const { segments } = (await store.query('{ dataset { segments { lower lowerValues } } }')).dataset;
  const bounded = segments.filter(({ lower }) => lower?.startsWith('null'));
  expect(new Set(bounded.map(({ lowerValues }) => lowerValues[0]))).toEqual(new Set([null, 'null']));
});
