import { expect, onTestFinished, test, vi } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { textsOnDisk } from '../../support/disk.js';
import { orphanRuns } from '../../support/records.js';
import { dataset, refusal } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const FIELDS = 'customer: String region: String seats: Int @gauge(per: ["customer"])';
const open = (fields = FIELDS, directive = undefined, settings = {}) =>
  TestStore.open({ sdl: dataset(fields, directive), workers: 1, ...settings });
const seats = (...rows) => rows.map(([timestamp, customer, level]) => ({ timestamp, customer, seats: level }));
const customersOf = ({ groups }) => groups.nodes.map(({ key }) => key.customer);

test('a level holds into a month with no event, and is weighted by time', async () => {
  const store = await open();
  await store.ingest(seats(['2026-10-05', 'a', 12], ['2026-10-20', 'b', 10], ['2026-11-16', 'b', 40]));
  await store.ingest(seats(['2026-11-16', 'b', 7], ['2026-11-20', 'b', null], ['2026-10-01', 'c', null]));
  expect(await store.getCount('period: "2026-11"', 'latest { seats } integral(unit: DAY) { seats }')).toEqual({
    latest: { seats: 52 },
    integral: { seats: 12 * 30 + 10 * 15 + 40 * 15 },
  });
  expect(await store.getCount('period: "2026-09"', 'latest { seats } integral(unit: DAY) { seats }')).toEqual({
    latest: { seats: null },
    integral: { seats: 0 },
  });
  const query = `query ($levels: Boolean!) { getCount(period: "2026-11") { groups(by: [customer], orderBy: KEY_ASC) {
    nodes { key { customer } ... on EventGroup @include(if: $levels) { latest { seats } } } } } }`;
  for (const levels of [false, true, false])
    expect(customersOf((await store.query(query, { levels })).getCount)).toEqual(levels ? ['a', 'b'] : ['b']);
});

test('an integral is rounded once, at sizes that a float cannot hold on the way', async () => {
  const store = await open(
    'user: Int bytes: Long @gauge(per: ["user"]) gb: Decimal @measure(scale: 3) @gauge(per: ["user"])',
    '@dataset(granularity: MILLISECOND)',
  );
  await store.ingest(
    times(300, (n) => ({ timestamp: (n * 7919 + 1) / 1000, user: n % 3, bytes: 500_000_000_001, gb: '0.1' })),
  );
  const range = 'timestampFrom: 3600, timestampTo: 2595600, granularity: DAY';
  expect(await store.getCount(range, 'integral(unit: HOUR) { bytes gb }')).toEqual({
    integral: { bytes: 3 * 720 * 500_000_000_001, gb: 216 },
  });
  expect(await store.getCount('period: "1970-01-02"', 'integral(unit: SECOND) { gb }')).toEqual({
    integral: { gb: 25_920 },
  });
});

test('the last level is found behind blocks of nulls and of one tick, without reading all history', async () => {
  const store = await open(FIELDS, undefined, { blockRows: 4 });
  const atOneTick = times(20, (n) => ({ timestamp: 1000, customer: 'a', region: `r${n}`, seats: n === 1 ? 99 : n }));
  const others = times(1000, (n) => [n < 900 ? n : n + 200, 'a', n < 900 ? 500 : null]);
  await store.load([...atOneTick, ...seats(...others)], { on: ['customer'] });
  const { latest, plan } = await store.getCount('customer: "a"', 'latest { seats } plan { blocksRead }');
  expect(latest.seats).toBe(99);
  expect(plan.blocksRead).toBeLessThan(12);
});

test.each([
  ['(region: "eu") { latest { seats } }', /level for each customer.*cannot be filtered by region/],
  ['(where: { seats: { gt: 1 } }) { buckets { latest { seats } } }', /cannot be filtered by seats/],
  ['{ groups(by: [region]) { nodes { latest { seats } } } }', /cannot be grouped by region/],
  ['(timestampFrom: 0) { integral(unit: HOUR) { seats } }', /both ends.*period/],
  ['(period: "2026") { integral(unit: MONTH) { seats } }', /cannot be MONTH. Use DAY/],
])('getCount %s is refused', async (rest, message) => {
  const store = await open(`id: ID @eventId ${FIELDS}`);
  expect(await refusal(store, `{ getCount ${rest} }`)).toMatch(new RegExp(`^BAD_USER_INPUT: .*${message.source}`));
});

test.each([
  ['seats: Int @gauge(per: ["costumer"])', /costumer.*customer/],
  ['seats: String @gauge(per: [])', /@gauge does not take/],
  ['gb: Decimal @gauge(per: [])', /@measure\(scale: 2\)/],
  ['seats: Int @gauge', /"per"/],
])('the definition %s is refused', (field, message) => {
  expect(() => parseDefinition(dataset(`customer: ID ${field}`), 'the test')).toThrow(message);
});

test('a stored measure can become a gauge, but its series cannot change', async () => {
  const store = await open('customer: String region: String seats: Int @measure');
  await store.load(seats([1, 'a', 3], [2, 'a', 2], [1, 'b', 5]));
  await store.reopen({ sdl: dataset(FIELDS) });
  expect(await store.getCount('', 'latest { seats }')).toEqual({ latest: { seats: 7 } });
  await expect(store.reopen({ sdl: dataset(FIELDS.replace('["customer"]', '["region"]')) })).rejects.toThrow(
    'another per',
  );
});

test('old runs are read through a summary, which late events add to and a correction drops', async () => {
  const store = await open(FIELDS, '@dataset @partition(timeChunk: MONTH)', { compactsInBackground: true });
  await store.load(
    seats(['2025-01-09', 'quiet-customer', 100], ...times(12, (n) => [Date.UTC(2025, n, 5) / 1000, 'a', n + 1])),
  );
  const read = async (period) => {
    const { latest, plan } = await store.getCount(`period: "${period}"`, 'latest { seats } plan { segmentsMatched }');
    return [latest.seats, plan.segmentsMatched];
  };
  await expect.poll(() => read('2025-12')).toEqual([112, 4]);
  expect(await read('2025-06')).toEqual([106, 6]);
  await store.reopen({ ...store.options, compactsInBackground: false });
  await store.load(seats(['2025-01-10', 'quiet-customer', 200], ['2025-01-10', 'a', 50]));
  expect(await read('2025-12')).toEqual([212, 5]);
  await store.query('mutation { compact { total } }');
  expect(await read('2025-12')).toEqual([212, 4]);
  await store.query('mutation { erase(where: { customer: { eq: "quiet-customer" } }) { removed } }');
  expect(await read('2025-12')).toEqual([12, 12]);
  expect([textsOnDisk(store, ['quiet-customer']), await orphanRuns(store.engine), store.failures]).toEqual([
    [],
    [],
    [],
  ]);
});

test('retention drops events and keeps levels, which snapshots keep and erasure reaches', async () => {
  vi.setSystemTime('2026-03-01');
  onTestFinished(() => vi.useRealTimers());
  const store = await open(FIELDS, '@dataset(retention: "P10D")');
  await store.ingest(
    seats(['2026-02-25', 'quiet-customer', 3], ['2026-02-26', 'quiet-customer', 2], ['2026-02-27', 'b', 5]),
  );
  const figures = async (args = '') => {
    const { total, latest } = await store.getCount(args, 'total latest { seats }');
    return [total, latest.seats];
  };
  vi.setSystemTime('2026-04-01');
  await store.ingest(seats(['2026-03-30', 'b', 6]));
  await store.engine.compact();
  expect([await figures(), await figures('period: "2026-02"')]).toEqual([
    [1, 8],
    [0, 7],
  ]);
  await store.query('mutation { createSnapshot(name: "s") { name } }');
  await store.ingest(seats(['2026-03-31', 'b', 1]));
  vi.setSystemTime('2026-05-01');
  await store.engine.compact();
  await store.reopen();
  expect([await figures(), await figures('asOf: "s"')]).toEqual([
    [0, 3],
    [1, 8],
  ]);
  expect((await store.query('{ dataset { total first } }')).dataset).toEqual({ total: 0, first: null });

  await store.query(
    'mutation { erase(where: { not: { region: { eq: "eu" } } }, timestampTo: "2026-03-01") { removed } }',
  );
  expect(await figures()).toEqual([0, 3]);
  for (const dryRun of [true, false]) {
    const erasure = `mutation { erase(where: { customer: { eq: "quiet-customer" } }, dryRun: ${dryRun}) { removed } }`;
    expect((await store.query(erasure)).erase.removed).toBe(1);
  }
  expect((await store.query('{ snapshots { erased } }')).snapshots).toEqual([{ erased: 1 }]);
  expect([await figures(), await figures('asOf: "s"')]).toEqual([
    [0, 1],
    [1, 6],
  ]);
  expect(textsOnDisk(store, ['quiet-customer'])).toEqual([]);
  await store.query('mutation { close(before: "2026-04-01") { name } }');
  for (const dryRun of [true, false]) {
    const voiding = `mutation { void(where: { customer: { eq: "b" } }, dryRun: ${dryRun}) { removed } }`;
    expect(await refusal(store, voiding)).toMatch(/^CONFLICT.*closed/);
  }
  expect(store.failures).toEqual([]);
});
