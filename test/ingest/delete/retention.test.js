import { expect, onTestFinished, test, vi } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { eventually } from '../../support/cli.js';
import { dataset } from '../../support/server.js';
import { jsonLines, TestStore } from '../../support/store.js';
import { total } from '../support.js';

const keeping = (retention, partition = '') =>
  dataset('userId: Int', `@dataset(retention: "${retention}") ${partition}`);
const on = (...days) => days.map((timestamp) => ({ timestamp, userId: 1 }));
const extent = async (store) => (await store.query('{ dataset { first completeFrom } }')).dataset;

function setDate(date) {
  vi.setSystemTime(date);
  onTestFinished(() => vi.useRealTimers());
}

test('without retention nothing expires', async () => {
  const store = await TestStore.open();
  await store.ingest(on('0001-01-01'));
  await store.engine.compact();
  expect(await extent(store)).toEqual({ first: '0001-01-01T00:00:00.000Z', completeFrom: null });
});

test.each([
  ['P100D', '', '2024-02-01'],
  ['P100D', '@partition(timeChunk: DAY)', '2024-02-22'],
  ['P100D', '@partition(timeChunk: YEAR)', '2024-01-31'],
  ['PT2400H', '@partition(timeChunk: ALL)', '2024-02-01'],
])('%s %s drops whole chunks, loaded or live, and keeps from %s', async (retention, partition, first) => {
  setDate('2024-03-01');
  const sdl = keeping(retention, partition);
  const store = await TestStore.open({ sdl });
  await store.load(on('2023-12-31', '2024-01-31', '2024-02-01', '2024-02-22'));
  await store.ingest(on('2023-12-30', '2024-02-23'));
  setDate('2024-06-01T12:00:00.500Z');
  await store.reopen({ sdl, compactsInBackground: true });
  await eventually(async () =>
    expect(await extent(store)).toEqual({ first: `${first}T00:00:00.000Z`, completeFrom: '2024-02-22T12:00:00.000Z' }),
  );
  expect(await total(store, 'timestampFrom: "2024-02-22"')).toBe(2);
  expect(store.failures).toEqual([]);
});

test('an expired event is refused by mutations and loads, and one at the edge is kept', async () => {
  setDate('2024-03-11');
  const store = await TestStore.open({ sdl: keeping('P10D') });
  const events = on('2024-03-01T00:00:00Z', '2024-02-29T23:59:59Z');
  const reason = 'It has already expired: the retention of Event keeps events from 2024-03-01T00:00:00.000Z on.';
  await expect(store.ingest(events)).rejects.toThrow(
    `events[1].timestamp: The time is 2024-02-29T23:59:59.000Z. ${reason}`,
  );
  const replace = 'mutation ($e: [EventInput!]!) { replace(events: $e, timestampFrom: 0, timestampTo: 2e9) { added } }';
  await expect(store.query(replace, { e: events })).rejects.toThrow(reason);
  for (const options of [{}, { replace: '2024-02-01/2024-04-01' }])
    await expect(store.load(events, options)).rejects.toThrow(new RegExp(`line 2: .*${reason}`));
  expect(await total(store)).toBe(0);
  const rejected = [];
  await store.loadFiles([store.file(jsonLines(events))], {}, { onRejected: async (some) => rejected.push(...some) });
  await store.engine.compact();
  expect([await total(store), rejected.length]).toEqual([1, 1]);
});

test('a retry is still known as one when some of its events have expired', async () => {
  setDate('2024-03-01');
  const store = await TestStore.open({ sdl: keeping('P10D') });
  const events = on('2024-02-21', '2024-03-01');
  const replace = `mutation ($events: [EventInput!]!) {
    replace(events: $events, timestampFrom: 0, timestampTo: 2e9, key: "swap") { added } }`;
  await store.query(replace, { events });
  await store.ingest(events, 'batch');
  setDate('2024-03-05');
  expect(await store.ingest(events, 'batch')).toMatchObject({ accepted: 0, duplicates: 2 });
  expect(await store.query(replace, { events })).toEqual({ replace: { added: 0 } });
  await expect(store.ingest(events, 'another')).rejects.toThrow('It has already expired');
  expect(await store.ingest(events.slice(1), 'another')).toMatchObject({ accepted: 1 });
});

test('what was dropped is reported, and stays known after retention is turned off', async () => {
  setDate('2024-03-01');
  const onExpiry = vi.fn();
  const store = await TestStore.open({ sdl: keeping('P10D'), onExpiry });
  await store.ingest(on('2024-02-25', '2024-03-01'));
  setDate('2024-03-08T06:00:00Z');
  await store.engine.compact();
  expect(onExpiry.mock.calls).toEqual([[{ dataset: 'Event', events: 1, before: '2024-02-27T00:00:00.000Z' }]]);
  await store.reopen({ sdl: dataset('userId: Int') });
  expect(await extent(store)).toEqual({ first: '2024-03-01T00:00:00.000Z', completeFrom: '2024-02-27T00:00:00.000Z' });
});

test('a retention that is no duration is refused with its line', () => {
  expect(() => parseDefinition(`\n${keeping('400 days')}`, 'a.graphql')).toThrow(/^a.graphql, line 2: .*"400 days"/);
});
