import { expect, test } from 'vitest';
import { dataset, refusal } from '../support/server.js';
import { TestStore, times } from '../support/store.js';
import { total } from './support.js';

const FIELDS = 'customer: String tokens: Int @measure cost: Decimal @measure(scale: 2) share: Float @measure';
const open = (id = '', settings = {}) => TestStore.open({ sdl: dataset(`${id} ${FIELDS}`), workers: 1, ...settings });
const INGEST = `mutation ($events: [EventInput!]!, $quotas: [EventQuota!], $key: String, $onError: OnError) {
  ingest(events: $events, quotas: $quotas, key: $key, onError: $onError) { accepted duplicates } }`;

async function send(store, events, quotas, rest) {
  const variables = { events: events.map((event) => ({ timestamp: 1, ...event })), quotas, ...rest };
  const { data, errors } = await store.request(INGEST, variables);
  return errors?.[0].extensions ?? data.ingest;
}

test('a refusal names the quota and its figure, and uses up no key or id', async () => {
  const store = await open('id: ID @eventId');
  const quotas = (cost) => [{ total: 10 }, { where: { customer: { eq: 'a' } }, period: '1970', sum: { cost } }];
  await send(store, [
    { id: 1, customer: 'a', cost: '0.75' },
    { customer: 'b', cost: '9' },
    { customer: 'a', cost: '9', timestamp: '1971-01-01' },
  ]);
  const events = [
    { id: 1, customer: 'a', cost: '0.75' },
    { id: 2, customer: 'a', cost: '0.26' },
  ];
  expect(await send(store, events, quotas('1'), { key: 'k' })).toEqual({
    code: 'QUOTA_EXCEEDED',
    quota: 1,
    figure: 'sum.cost',
    used: '0.75',
    limit: '1.00',
  });
  expect(await send(store, events, quotas('1.01'), { key: 'k' })).toEqual({ accepted: 1, duplicates: 1 });
  for (const key of ['k', undefined])
    expect(await send(store, events, quotas('0'), { key })).toEqual({ accepted: 0, duplicates: 2 });
});

test("mutations that commit together count each other's events, and a refused one leaves its ids to the next", async () => {
  const store = await open('id: ID @eventId');
  const sent = [
    [{ tokens: 1 }],
    [{ tokens: 5 }],
    [{ id: 'x', tokens: 5 }, [{ sum: { tokens: 10 } }]],
    [{ id: 'x', tokens: 4 }, [{ sum: { tokens: 10 } }, { total: 3 }]],
    [{ tokens: 0 }, [{ total: 3 }]],
  ];
  const results = await Promise.all(sent.map(([event, quotas]) => send(store, [event], quotas)));
  expect(results.map(({ accepted, used }) => accepted ?? `used ${used}`)).toEqual([1, 1, 'used 6', 1, 'used 3']);
});

test('a large mutation is held to its quota too, and floats add up as a sum does', async () => {
  const store = await open('', { loggedRowsMax: 4 });
  const tenths = times(30, () => ({ share: 0.1 }));
  expect(await send(store, tenths, [{ total: 29 }])).toMatchObject({ code: 'QUOTA_EXCEEDED', used: 0, limit: 29 });
  expect(await send(store, tenths, [{ sum: { share: 3 } }])).toEqual({ accepted: 30, duplicates: 0 });
});

test.each([
  [
    [{ total: 1 }, { where: { customer: { eq: 'a' } }, sum: { tokens: null } }],
    /^BAD_USER_INPUT: quotas\[1\]: It limits nothing.*total: 1000/,
  ],
  [[{ total: -1 }], /^BAD_USER_INPUT: quotas\[0\]: total is -1/],
  [[{ sum: { cost: '0.001' } }], /^BAD_USER_INPUT: quotas\[0\]: sum.cost/],
  [[{ sum: { cost: 'much' } }], /^BAD_USER_INPUT: .*much/],
  [[{ total: 1, period: '1970', timestampFrom: 0 }], /^BAD_USER_INPUT: quotas\[0\]: period cannot go with/],
  [[{ total: 1, anchor: 0 }], /^BAD_USER_INPUT: quotas\[0\]: anchor alone.*period/],
  [[{ total: 1, where: { customer: {} } }], /^BAD_USER_INPUT: quotas\[0\]: where.customer is empty/],
  [times(101, () => ({ total: 1 })), /^LIMIT_EXCEEDED: There are 101 quotas/],
])('bad quotas are refused, even if bad events are skipped (%#)', async (quotas, message) => {
  const store = await open();
  expect(await refusal(store, INGEST, { events: [{ timestamp: 1 }], quotas, onError: 'SKIP' })).toMatch(message);
  expect(await total(store)).toBe(0);
});
