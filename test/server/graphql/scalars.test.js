import { expect, test } from 'vitest';
import { dataset, INGEST, outcomeOf, refusal, send, startServer } from '../../support/server.js';
import { TestStore } from '../../support/store.js';

const sdl = dataset('n: Long id: ID price: Decimal @measure(scale: 2)');

test('large values keep every digit', async () => {
  const store = await TestStore.open({ sdl });
  await store.query(
    'mutation { ingest(events: [{ timestamp: 1, n: 9007199254740993, id: 9007199254740993, price: 12345678901234567.89 }]) { accepted } }',
  );
  await store.query(INGEST, { events: [{ timestamp: 1, n: '9007199254740992', price: 1234567890123.45 }] });
  expect(await store.getCount('id: "9007199254740993"', 'groups(by: [n]) { nodes { key { n } } }')).toEqual({
    groups: { nodes: [{ key: { n: '9007199254740993' } }] },
  });
  expect(await store.getCount('', 'sum { price } distinct { n }')).toEqual({
    sum: { price: '12346913469124691.34' },
    distinct: { n: 2 },
  });
});

test.each([
  [{ n: 2 ** 53 }, '9007199254740992 is too large for a JSON number to hold exactly. Give it as text, in quotes.'],
  [{ id: 2 ** 53 }, '9007199254740992 is too large for a JSON number to hold exactly. Give it as text, in quotes.'],
  [
    { price: 12345678901234.56 },
    'events[1].price: 12345678901234.56 has more than 15 digits, which a JSON number may have rounded. Give it as text, in quotes.',
  ],
  [{ price: 0.125 }, 'events[1].price: 0.125 has more than 2 decimal places. Round it, or raise @measure(scale:).'],
  [{ timestamp: '2023-02-29' }, 'events[1].timestamp: "2023-02-29" is not a real date and time. Correct it.'],
])('%o is refused, and nothing is stored', async (fields, message) => {
  const store = await TestStore.open({ sdl });
  const refused = await refusal(store, INGEST, { events: [{ timestamp: 1 }, { timestamp: 1, ...fields }] });
  expect([refused.split(':')[0], refused.slice(-message.length)]).toEqual(['BAD_USER_INPUT', message]);
  expect(await store.getCount('')).toEqual({ total: 0 });
});

const REPLACE =
  'mutation ($events: [EventInput!]!) { replace(events: $events, timestampFrom: 0, timestampTo: 9) { added } }';

test('a Decimal that parsing JSON would shorten is refused, and other long numbers pass', async () => {
  const { store, url } = await startServer({ sdl: dataset('fee: Decimal @measure(scale: 18) share: Float @measure') });
  const write = async (query, fields) => {
    const events = `[{"timestamp": 1, "fee": 1}, {"timestamp": 1, ${fields}}]`;
    const body = `{"query": ${JSON.stringify(query)}, "variables": {"events": ${events}}}`;
    return outcomeOf(JSON.parse((await send(url, { headers: { 'content-type': 'application/json' }, body })).text));
  };
  for (const query of [INGEST, REPLACE]) {
    for (const fee of ['2.000000000000000001', '4503599627370496.25', '-99999999999999999e-17']) {
      expect(await write(query, `"fee":\n${fee}`)).toBe(
        `BAD_USER_INPUT: events[1].fee: The number "${fee}" has more digits than a JSON number keeps. Give it as text, in quotes.`,
      );
    }
  }
  await write(INGEST, '"fee": "1.000000000000000001", "share": 0.10000000000000001');
  await write(INGEST, '"fee": 2.500000000000000000');
  expect(await store.getCount('', 'sum { fee share }')).toEqual({ sum: { fee: '5.500000000000000001', share: 0.1 } });
});
