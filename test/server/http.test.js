import { once } from 'node:events';
import { request } from 'node:http';
import { auditServer } from 'graphql-http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HttpServer } from '../../src/server/http-server.js';
import { post, refusal, startServer } from '../support/server.js';

const query = '{ getCount { total } }';
const failure = (code, message) => ({ errors: [{ message, extensions: { code } }] });
const outcome = async (response) => [response.status, await response.json()];

test('every audit of GraphQL over HTTP passes', async () => {
  const results = await auditServer({ url: (await startServer()).url });
  expect(results.length).toBeGreaterThan(50);
  expect(results.filter(({ status }) => status !== 'ok').map(({ name }) => name)).toEqual([]);
});

test('a server is alive before it is ready', async () => {
  const starting = await HttpServer.listen('127.0.0.1', 0);
  onTestFinished(() => starting.close());
  expect(await outcome(await fetch(`${starting.origin}/health`))).toEqual([200, { status: 'alive' }]);
  expect(await outcome(await fetch(`${starting.origin}/ready`))).toEqual([
    503,
    failure('UNAVAILABLE', 'tallyql is starting. Try again shortly.'),
  ]);
  expect(await outcome(await fetch(`${(await startServer()).origin}/ready`))).toEqual([200, { status: 'ready' }]);
});

test.each([{ 'content-length': 2 ** 25 + 1 }, { 'transfer-encoding': 'chunked' }])(
  'a large body is refused: %o',
  async (headers) => {
    const call = request((await startServer()).url, { method: 'POST', headers, agent: false }).on(
      'error',
      () => undefined,
    );
    call.write(Buffer.alloc(headers['content-length'] ? 1 : 2 ** 25 + 1));
    const [response] = await once(call, 'response');
    call.destroy();
    expect(response.statusCode).toBe(413);
  },
);

test('pages of other origins are refused', async () => {
  const { url, origin } = await startServer();
  expect((await post(url, { query }, { headers: { origin } })).status).toBe(200);
  expect(await outcome(await post(url, { query }, { headers: { origin: 'http://other.test' } }))).toEqual([
    403,
    failure('FORBIDDEN', 'Pages from other origins may not use this server. Call it from your backend.'),
  ]);
});

test("our bugs are masked and logged, and a client's mistakes are neither", async () => {
  const { store } = await startServer();
  expect(await refusal(store, '{ getCount(step: 0) { total } }')).toBe(
    'BAD_USER_INPUT: step is 0. Give a whole number from 1 up.',
  );
  expect(await refusal(store, '{ loads(first: -1) { id } }')).toBe(
    'BAD_USER_INPUT: first is -1. Give a number from 0 up.',
  );
  expect(await refusal(store, 'query ($u: Int) { getCount(userId: $u) { total } }', { u: 'x' })).toMatch(
    /^BAD_USER_INPUT: Variable "\$u"/,
  );
  expect(await refusal(store, '{')).toMatch(/^GRAPHQL_PARSE_FAILED: /);
  expect(store.failures).toEqual([]);
  vi.spyOn(store.engine, 'openSession').mockImplementation(() => {
    throw new Error('a detail');
  });
  expect(await refusal(store, query)).toBe('INTERNAL_SERVER_ERROR: Unexpected error.');
  expect(store.failures.map(({ message }) => message)).toEqual(['a detail']);
});
