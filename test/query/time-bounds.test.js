import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { exportText } from '../../src/engine/admin/export.js';
import { dataset, refusal, startServer, subscribe } from '../support/server.js';
import { TestStore } from '../support/store.js';

const STEPS = ['SECOND', 'MINUTE', 'HOUR', 'DAY'];
const APRIL_END = '"2024-04-30T23:59:59.999Z"';
const APRIL = `timestampFrom: "2024-03-31T23:59:59.999Z", timestampTo: ${APRIL_END}`;
const EVENTS = [
  '1969-12-30T23:59:59Z',
  '1969-12-31T23:59:59Z',
  '2024-03-31T23:59:59Z',
  '2024-04-01T00:00:00Z',
  '2024-04-30T23:59:59.999Z',
  '2024-05-01T00:00:00Z',
  '9999-12-31T23:59:59Z',
].map((timestamp) => ({ timestamp, a: 1 }));

async function filled(granularity, timeUnit = 'SECOND') {
  const directives = `@dataset(granularity: ${granularity}, timeUnit: ${timeUnit})`;
  const store = await TestStore.open({ sdl: dataset('a: Int', directives) });
  await store.ingest(EVENTS);
  return store;
}

async function expectSplit(store, bound, before) {
  const { to, from } = await store.query(
    `query ($at: Timestamp) { to: getCount(timestampTo: ${bound}) { total } from: getCount(timestampFrom: $at) { total } }`,
    { at: JSON.parse(bound) },
  );
  expect([to.total, from.total], bound).toEqual([before, EVENTS.length - before]);
}

test.each(STEPS)('stored by the %s, the last millisecond of a step means its end', async (granularity) => {
  const store = await filled(granularity);
  for (const [bound, before] of [
    [APRIL_END, 5],
    ['"2024-04-30T23:59:59.999999Z"', 5],
    ['"2024-04-30T23:59:59.9999999Z"', 5],
    ['"2024-05-01T05:29:59.999+05:30"', 5],
    ['"2024-04-30T19:59:59.999-04:00"', 5],
    ['1714521599.999', 5],
    ['1714521599.999999', 5],
    ['1714521599.9999999', 5],
    ['-0.001', 2],
    ['-0.000001', 2],
    ['-86400.001', 1],
    ['"1969-12-30T23:59:59.999Z"', 1],
    ['"9999-12-31T23:59:59.999Z"', 7],
  ]) {
    await expectSplit(store, bound, before);
  }
});

test('numbers in milliseconds are read alike', async () => {
  await expectSplit(await filled('SECOND', 'MILLISECOND'), '1714521599999', 5);
});

test('storage by the millisecond takes the bound as it is', async () => {
  await expectSplit(await filled('MILLISECOND'), APRIL_END, 4);
});

test('any other bound is floored to the second, or refused inside a longer step', async () => {
  await expectSplit(await filled('SECOND'), '"2024-04-30T23:59:59.998999Z"', 4);
  const store = await filled('HOUR');
  for (const bound of ['2024-04-30T23:59:59.998Z', '2024-04-30T23:58:59.999Z']) {
    expect(await refusal(store, `{ getCount(timestampTo: "${bound}") { total } }`)).toBe(
      `BAD_USER_INPUT: timestampTo ${bound} falls inside one hour, and Event is stored by the whole hour, in UTC. Move it to a whole hour.`,
    );
  }
});

test.each(STEPS)('stored by the %s, a series between such bounds has whole buckets', async (granularity) => {
  const store = await filled(granularity);
  expect(await store.getCount(`${APRIL}, granularity: MONTH`, 'count buckets { start end partial }')).toEqual({
    count: [2],
    buckets: [{ start: '2024-04-01T00:00:00.000Z', end: '2024-05-01T00:00:00.000Z', partial: false }],
  });
  const lastYear = 'timestampFrom: "9999-01-01", timestampTo: "9999-12-31T23:59:59.999Z", granularity: YEAR';
  expect(await store.getCount(lastYear, 'count')).toEqual({ count: [1] });
});

test('two spellings of one edge make an empty range, but reversed bounds are still refused', async () => {
  const store = await filled('SECOND');
  for (const args of ['timestampFrom: 1, timestampTo: 0.999', 'timestampFrom: 0.999, timestampTo: 1'])
    expect(await store.getCount(args, 'count')).toEqual({ count: [] });
  for (const args of ['timestampFrom: 0.7, timestampTo: 0.2', 'timestampFrom: 2, timestampTo: 0.999'])
    expect(await refusal(store, `{ getCount(${args}) { count } }`)).toMatch(/is after timestampTo .* Swap them\.$/);
});

test('subscriptions and exports read bounds as queries do', async () => {
  const { store, url } = await startServer({ sdl: dataset('a: Int') });
  await store.ingest(EVENTS);
  const stream = await subscribe(url, `subscription { watchCount(timestampTo: ${APRIL_END}) { total } }`);
  expect(await stream.next()).toEqual({ data: { watchCount: { total: 5 } } });
  const request = { format: 'jsonl', timestampFrom: '2024-03-31T23:59:59.999Z', timestampTo: 1714521599.999 };
  const lines = (await text(exportText(store.engine, request))).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).timestamp).sort()).toEqual([
    '2024-04-01T00:00:00.000Z',
    '2024-04-30T23:59:59.000Z',
  ]);
});

test.each(['SECOND', 'DAY'])('stored by the %s, a change refuses such a bound and names the edge', async (step) => {
  const store = await filled(step);
  const unit = step.toLowerCase();
  const message =
    `timestampTo 2024-04-30T23:59:59.999Z falls inside one ${unit}, and Event is stored by the whole ${unit}, in UTC. ` +
    `Move it to a whole ${unit}: a query would read it as 2024-05-01T00:00:00.000Z.`;
  for (const change of ['replace(events: [], timestampFrom: 0', 'erase(where: { a: { eq: 1 } }']) {
    expect(await refusal(store, `mutation { ${change}, timestampTo: ${APRIL_END}) { removed } }`)).toBe(
      `BAD_USER_INPUT: ${message}`,
    );
  }
  await expect(store.load([], { replace: '2024-04-01/2024-04-30T23:59:59.999Z' })).rejects.toThrow(message);
  expect(await store.getCount('')).toEqual({ total: EVENTS.length });
});
