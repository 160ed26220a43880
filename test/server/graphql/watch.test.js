import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bearer, dataset, outcomeOf, SECRET, startServer, subscribe } from '../../support/server.js';
import { times } from '../../support/store.js';

const WATCH = 'subscription { watchCount(userId: 1) { total } }';
const answer = (total) => ({ data: { watchCount: { total } } });
const event = (userId) => [{ timestamp: 1, userId }];

test('the answer comes at once, then only when it changes, until the server stops', async () => {
  const { store, server, url } = await startServer();
  const stream = await subscribe(url, WATCH);
  expect(await stream.next()).toEqual(answer(0));
  await store.ingest(event(1));
  expect(await stream.next()).toEqual(answer(1));
  const sessions = vi.spyOn(store.engine, 'openSession');
  await store.query(
    'mutation { replace(timestampFrom: 0, timestampTo: 9, events: [{ timestamp: 2, userId: 1 }]) { added } }',
  );
  await expect.poll(() => sessions.mock.calls.length).toBe(1);
  await store.ingest(event(1));
  expect(await stream.next()).toEqual(answer(2));
  await server.close();
  expect(await stream.next()).toBeUndefined();
});

test('a gauge is watched for events before its range too', async () => {
  const { store, url } = await startServer({ sdl: dataset('userId: Int seats: Int @gauge(per: ["userId"])') });
  const query = 'subscription { watchCount(period: "2026") { groups(by: [userId]) { nodes { latest { seats } } } } }';
  const stream = await subscribe(url, query);
  const levels = async () => (await stream.next()).data.watchCount.groups.nodes.map(({ latest }) => latest.seats);
  expect(await levels()).toEqual([]);
  await store.ingest([{ timestamp: 1, userId: 1, seats: 12 }]);
  expect(await levels()).toEqual([12]);
});

test('a client that is not reading skips to the latest answer', async () => {
  const { store, url } = await startServer();
  // Each answer is megabytes long, so the socket's buffers hold few of them.
  const padding = times(20, (index) => `c${index}: count`).join(' ');
  const stream = await subscribe(
    url,
    `subscription { watchCount(timestampFrom: 0, timestampTo: 100000) { total ${padding} } }`,
  );
  const writes = 20;
  for (let write = 0; write < writes; write++) {
    await store.ingest(event(1));
    // Longer than the gap within which changes are coalesced for any client.
    await sleep(100);
  }
  let answers = 1;
  while ((await stream.next()).data.watchCount.total < writes) answers++;
  expect(answers).toBeLessThan(writes / 2);
});

test('a client that leaves is forgotten', async () => {
  const { store, url } = await startServer();
  const created = vi.spyOn(store.engine.watchers, 'create');
  const stream = await subscribe(url, WATCH);
  await stream.next();
  const isArmed = () => created.mock.results[0].value.armedAfter !== Infinity;
  expect(isArmed()).toBe(true);
  stream.leave();
  await expect.poll(isArmed).toBe(false);
});

test('bad arguments are refused with their code', async () => {
  const stream = await subscribe((await startServer()).url, 'subscription { watchCount(step: 0) { total } }');
  expect((await stream.next()).errors).toMatchObject([
    { message: 'step is 0. Give a whole number from 1 up.', extensions: { code: 'BAD_USER_INPUT' } },
  ]);
});

test('the stream is pinged, and ends with a located error when its token expires', async () => {
  const { url } = await startServer({ jwtSecret: SECRET });
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const exp = Math.floor(Date.now() / 1000) + 13;
  const { response } = await subscribe(url, WATCH, {}, bearer({ scope: 'read', exp }));
  expect(response.headers).toMatchObject({ 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  let text = '';
  for await (const chunk of response) {
    text += chunk;
    if (text.endsWith('{"total":0}}}\n\n')) vi.advanceTimersByTime(14_000);
  }
  const error = {
    message: `The token expired at ${new Date(exp * 1000).toISOString()}. Get a new one.`,
    locations: [{ line: 1, column: 1 }],
    extensions: { code: 'UNAUTHENTICATED' },
  };
  const next = (result) => `event: next\ndata: ${JSON.stringify(result)}\n\n`;
  expect(text.replace(/(^:\n\n)+/gm, '<ping>')).toBe(
    `<ping>${next(answer(0))}<ping>${next({ errors: [error] })}event: complete\ndata:\n\n`,
  );
});

test('a failed answer is masked, logged, and tried again without a write', async () => {
  const { store, url } = await startServer();
  vi.spyOn(store.engine, 'openSession').mockImplementationOnce(() => {
    throw new Error('a secret');
  });
  const stream = await subscribe(url, WATCH);
  expect(await stream.next()).toEqual({
    data: null,
    errors: [
      {
        message: 'Unexpected error.',
        locations: [{ line: 1, column: 16 }],
        path: ['watchCount'],
        extensions: { code: 'INTERNAL_SERVER_ERROR' },
      },
    ],
  });
  expect(store.failures).toMatchObject([{ message: 'a secret' }]);
  expect(await stream.next()).toEqual(answer(0));
});

test('a subscription whose document was collected is parsed again from its text', async () => {
  const { store, url } = await startServer({ sdl: dataset('userId: Int constructor: Int') });
  const query = 'subscription ($where: EventFilter) { watchCount(where: $where) { total } }';
  const stream = await subscribe(url, query, { where: { userId: { eq: 1 } } });
  await stream.next();
  const collected = vi.spyOn(WeakRef.prototype, 'deref').mockReturnValue(undefined);
  onTestFinished(() => collected.mockRestore());
  await store.ingest(event(1));
  expect(await stream.next()).toEqual(answer(1));
});

test("the requests of one token's subscriptions are limited in size, until one ends", async () => {
  const { url } = await startServer({ jwtSecret: SECRET });
  const [one, other] = ['one', 'other'].map((sub) => bearer({ scope: 'read', sub }));
  const padded = `${WATCH} # ${'x'.repeat(1_100_000)}`;
  const held = await subscribe(url, padded, {}, one);
  const open = async (token) => outcomeOf(await (await subscribe(url, padded, {}, token)).next());
  expect(await open(one)).toMatch(/^LIMIT_EXCEEDED: .* this token's .* 2,000,000 characters/);
  expect(await open(other)).toEqual(answer(0).data);
  held.leave();
  await expect.poll(() => open(one)).toEqual(answer(0).data);
});

test('a subscription that cannot start says why', async () => {
  const { store, url } = await startServer({ limits: { filterTerms: 5 } });
  const refusal = async (query, variables) => outcomeOf(await (await subscribe(url, query, variables)).next());
  const filtered = 'subscription ($where: EventFilter) { watchCount(where: $where) { total } }';
  expect(await refusal(filtered, { where: 1 })).toMatch(/^BAD_USER_INPUT: Variable "\$where" got invalid value 1/);
  expect(await refusal(filtered, { where: { userId: { in: [1, 2, 3] } } })).toMatch(/^LIMIT_EXCEEDED: .* 5 parts/);
  expect(await refusal('subscription { watchCount @skip(if: true) { total } }')).toMatch(/must select one field/);
  expect(store.failures).toEqual([]);
});
