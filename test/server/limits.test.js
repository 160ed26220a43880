import { expect, test } from 'vitest';
import { INGEST, refusal } from '../support/server.js';
import { TestStore, times } from '../support/store.js';

const LONGEST = 'timestampFrom: 0, timestampTo: 100000';
const aliases = (count, field) => times(count, (index) => `a${index}: ${field}`).join(' ');
const filtered = (count) => `query ($w: EventFilter) { ${aliases(count, 'getCount(where: $w) { total }')} }`;
const users = (count) => ({ w: { userId: { in: times(count, (id) => id) } } });
const nested = (depth) => (depth === 0 ? { userId: { eq: 1 } } : { not: nested(depth - 1) });

test.each([
  ['The series would have about 100,001 buckets', '{ getCount(timestampFrom: 0, timestampTo: 100001) { count } }'],
  ["The request's series have more than 2,000,000 buckets", `{ ${aliases(500, `getCount(${LONGEST}) { count }`)} }`],
  ['The response would hold more than 5,000,000 counts', `{ getCount(${LONGEST}) { ${aliases(60, 'count')} } }`],
  [
    'The response would hold more than 1,000,000 fields',
    `{ getCount(${LONGEST}) { ${aliases(99, 'buckets { start end total }')} } }`,
  ],
  [
    'The query selects more than 20,000 fields',
    `{ ${aliases(200, 'getCount { ...F }')} } fragment F on EventCount { ${aliases(200, 'total')} }`,
  ],
  ['total is selected more than 50 times', `{ getCount { ${'total '.repeat(51)} } }`],
  [
    'The query has more than 500,000 tokens',
    `{ getCount(where: { userId: { in: [${'1 '.repeat(500_000)}] } }) { total } }`,
  ],
  ['The query is nested too deeply', `{ getCount(where: ${'{ not: '.repeat(50_000)}`],
  ['The variables are nested more than 100 deep', filtered(1), { w: nested(100) }],
  ['where is nested more than 32 deep', filtered(1), { w: nested(32) }],
  ['where has more than 2,000 parts', filtered(1), { w: { or: times(2000, () => nested(0)) } }],
  ['where has more than 20,000 values', filtered(1), users(20_001)],
  ["The request's filters have more than 250,000 parts", filtered(100), users(20_000)],
  ['There are 100,001 events', INGEST, { events: times(100_001, () => ({ timestamp: 1 })) }],
  ['The key is longer than 256 characters', INGEST, { events: [], key: 'k'.repeat(257) }],
  ['first is 10,001, and the limit is 10,000', '{ getCount { groups(by: [userId], first: 10001) { otherTotal } } }'],
])('%s', async (start, query, variables) => {
  expect(await refusal(await TestStore.open(), query, variables)).toMatch(`LIMIT_EXCEEDED: ${start}`);
});

test('200 series, a long list of buckets and a huge step are answered', async () => {
  const store = await TestStore.open();
  await store.ingest([{ timestamp: 5 }, { timestamp: 19_999 }]);
  const year = 'getCount(timestampFrom: "1970-01-01", timestampTo: "1971-01-01", granularity: DAY) { count }';
  const answers = Object.values(await store.query(`{ ${aliases(200, year)} }`));
  expect(answers).toEqual(times(200, () => ({ count: times(365, (day) => (day === 0 ? 2 : 0)) })));
  const { buckets } = await store.getCount('timestampFrom: 0, timestampTo: 20000', 'buckets { total }');
  expect(buckets).toEqual(times(20_000, (second) => ({ total: Number(second === 5 || second === 19_999) })));
  expect(await store.getCount('granularity: HOUR, step: 2147483647, timeZone: "Asia/Tokyo"', 'count')).toEqual({
    count: [2],
  });
});
