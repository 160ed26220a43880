import { expect, test, vi } from 'vitest';
import { dataset, refusal } from '../support/server.js';
import { TestStore, times } from '../support/store.js';

const EVENTS = [
  { timestamp: -1, a: 1, b: 'x', m: 4 },
  { timestamp: 0, a: 1, b: 'x' },
  { timestamp: 2.9, a: 1, b: 'xy', m: -1 },
  { timestamp: 2, a: 0, b: '' },
  { timestamp: 3 },
];

async function filled(directives) {
  const store = await TestStore.open({ sdl: dataset('a: Int b: String m: Int @measure', directives) });
  await store.ingest(EVENTS);
  return store;
}

test.each([
  ['a: 1, b: "x"', 2],
  ['timestampFrom: 0, timestampTo: 3', [1, 0, 2]],
  ['a: 1, timestampFrom: 0, timestampTo: 3', [1, 0, 1]],
  ['a: 1, b: "x", timestampFrom: 0, timestampTo: 3', [1, 0, 0]],
  ['timestampFrom: -0.5, timestampTo: 2.9', [1, 1, 0]],
  ['timestampFrom: 2, timestampTo: 2', []],
  ['timestampFrom: 2', 3],
  ['granularity: SECOND, step: 2', [1, 1, 3]],
  ['a: 9, granularity: DAY', []],
  ['a: null', 1],
  ['a: 0, b: ""', 1],
  ['where: { a: { lt: 1 } }', 1],
  ['where: { not: { a: { lt: 1 } } }', 4],
  ['where: { b: { eq: null } }', 1],
  ['where: { or: [{ b: { startsWith: "x" } }, { a: { in: [1, 1] } }] }', 3],
  ['where: { or: [] }', 0],
  ['where: { a: { in: [] } }', 0],
])('%s counts %j', async (args, count) => {
  expect(await (await filled()).getCount(args, 'count')).toEqual({ count });
});

test.each([
  [
    'timestampFrom: 60, timestampTo: 0',
    'timestampFrom 1970-01-01T00:01:00.000Z is after timestampTo 1970-01-01T00:00:00.000Z. Swap them.',
  ],
  [
    'timestampTo: 1',
    'timestampTo 1970-01-01T00:00:01.000Z falls inside one minute, and Event is stored by the whole minute, in UTC. Move it to a whole minute.',
  ],
  [
    'granularity: SECOND',
    'Event is stored by the minute, so it has no finer buckets. Use a granularity of MINUTE or more.',
  ],
  ['timeZone: "Mars"', 'timeZone: "Mars" is not a time zone. Give an IANA name such as "Europe/Berlin" or "UTC".'],
  [
    'where: { a: {} }',
    'where.a is empty. Give it a condition, or leave it out. If it comes from a variable, set the variable.',
  ],
  ['where: { and: [] }', 'where.and is empty. Give it a condition, or leave it out.'],
  ['where: { a: { gt: null } }', 'where.a.gt cannot be null. To match missing values, use isNull: true.'],
])('%s is refused', async (args, message) => {
  const store = await filled('@dataset(granularity: MINUTE)');
  expect(await refusal(store, `{ getCount(${args}) { count } }`)).toBe(`BAD_USER_INPUT: ${message}`);
});

test('measures and distinct skip nulls', async () => {
  const aggregates = 'sum { m } min { m } max { m } avg { m } distinct { b }';
  const of = (sum, min, max, avg, b) => ({
    sum: { m: sum },
    min: { m: min },
    max: { m: max },
    avg: { m: avg },
    distinct: { b },
  });
  expect(await (await filled()).getCount('step: 2', `${aggregates} buckets { ${aggregates} }`)).toEqual({
    ...of(3, -1, 4, 1.5, 3),
    buckets: [of(4, 4, 4, 4, 1), of(0, null, null, null, 1), of(-1, -1, -1, -1, 2)],
  });
});

test('plan tells what pruning left', async () => {
  const store = await TestStore.open();
  await store.load(
    times(9, (userId) => ({ timestamp: 1, userId })),
    { on: ['userId'], bounds: ['3', '6'] },
  );
  expect(await store.getCount('userId: 4', 'total plan { index segmentsTotal segmentsMatched blocksRead }')).toEqual({
    total: 1,
    plan: { index: 'userId, timestamp', segmentsTotal: 3, segmentsMatched: 1, blocksRead: 1 },
  });
});

test('a request reads one version, and scans once for equal aliases', async () => {
  const store = await filled();
  const session = store.engine.openSession();
  const { version } = session.manifest;
  const scans = vi.spyOn(session, 'run');
  vi.spyOn(store.engine, 'openSession').mockReturnValueOnce(session);
  await store.ingest(EVENTS);
  expect(
    await store.query(
      '{ x: getCount(a: 1) { total } y: getCount(where: { a: { eq: 1 } }) { total } dataset { version total } }',
    ),
  ).toEqual({
    x: { total: 3 },
    y: { total: 3 },
    dataset: { version: String(version), total: 5 },
  });
  const [first, second] = await Promise.all(scans.mock.results.map(({ value }) => value));
  expect(second).toBe(first);
});
