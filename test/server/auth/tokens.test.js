import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ask, bearer, dataset, outcomeOf, SECRET, send, startServer, subscribe } from '../../support/server.js';

const query = '{ getCount { total } }';
const scope = 'read';

test('a bad token gets 401 and its cause on every route, and is neither quoted nor logged', async () => {
  const { url, origin, store, logged } = await startServer({ jwtSecret: SECRET });
  const cases = [
    [{}, 'This server needs a token.'],
    [{ authorization: 'Basic dXNlcjpwYXNz' }, 'This server needs a token.'],
    [{ authorization: 'Bearer eyJ.not.one' }, 'The token is not a JWT signed'],
    [bearer({ scope }, SECRET.toUpperCase()), 'The token is not a JWT signed'],
    [bearer({ scope }, SECRET, { algorithm: 'HS512' }), 'The token is not a JWT signed'],
    [bearer({ scope }, null, { algorithm: 'none' }), 'The token is not a JWT signed'],
    [bearer({ scope, exp: 60 }), 'The token expired at 1970-01-01T00:01:00.000Z.'],
    [bearer({ scope, exp: Date.now() }), 'The token\'s "exp" is past the year 9999.'],
    [bearer({ scope, nbf: 2 ** 33 }), 'The token is not valid yet.'],
    [bearer('read'), "The token is not a JWT signed with this server's secret"],
    [bearer({ scope, pins: { userId: 5 } }), 'The token has the claim "pins"'],
    ...[{ userId: undefined }, null, 'userId=5', [5], { userId: [5, 6] }].map((pin) => [
      bearer({ scope, pin }),
      'The token\'s "pin" must',
    ]),
  ];
  for (const [credentials, cause] of cases) {
    const headers = { 'content-type': 'application/json', ...credentials };
    for (const response of [
      await send(url, { headers, body: JSON.stringify({ query }) }),
      await send(`${url}?query=${encodeURIComponent(query)}`, { method: 'GET', headers }),
      await send(`${origin}/metrics`, { method: 'GET', headers }),
    ]) {
      expect(response).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer' } });
      expect(outcomeOf(JSON.parse(response.text))).toContain(`UNAUTHENTICATED: ${cause}`);
      expect(response.text).not.toContain('eyJ');
    }
  }
  await expect.poll(() => logged.filter(({ msg }) => msg === 'request refused').length).toBe(3 * cases.length);
  expect(JSON.stringify(logged)).not.toContain('eyJ');
  expect(store.failures).toEqual([]);
});

test("scopes may be a list, among another service's, and the scheme may be in any case", async () => {
  const { url } = await startServer({ jwtSecret: SECRET });
  const { authorization } = bearer({ scope: ['openid', 'read'] });
  expect(await ask(url, query, { headers: { authorization: authorization.replace('Bearer', 'bearer') } })).toEqual({
    getCount: { total: 0 },
  });
  expect(await ask(url, query, { headers: bearer({ scope: 'reader admins' }) })).toBe(
    'FORBIDDEN: Counting needs the scope read, and this token has none. Use one that has it.',
  );
});

test("an unauthenticated caller's body is not waited for", async () => {
  const { url, origin } = await startServer({ jwtSecret: SECRET });
  for (const target of [url, `${origin}/export`, `${origin}/load`]) {
    for (const length of [{ 'content-length': 100 }, {}]) {
      const call = request(target, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...length },
        agent: false,
      });
      call.on('error', () => undefined).write('{');
      expect((await once(call, 'response'))[0].statusCode).toBe(401);
      call.destroy();
    }
  }
});

test('the open routes need no token, and show nothing of the store', async () => {
  const event = { timestamp: 1, customerName: 'Acme Widgets' };
  const page = async (jwtSecret) => {
    const { url, origin, store } = await startServer({ sdl: dataset('customerName: String'), jwtSecret });
    await store.ingest([event]);
    for (const path of ['/health', '/ready', '/'])
      expect((await fetch(origin + path, { headers: { accept: 'text/html' } })).status).toBe(200);
    const { text } = await send(url, { method: 'GET', headers: { accept: 'text/html' } });
    return ['Acme Widgets', 'customerName', 'This server needs a token'].map((words) => text.includes(words));
  };
  expect(await page(undefined)).toEqual([true, true, false]);
  expect(await page(SECRET)).toEqual([false, false, true]);
});

test.each(['idle', 'due an answer'])('a subscription that is %s ends when its token expires', async (state) => {
  const { url, store } = await startServer({ jwtSecret: SECRET });
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const exp = Math.floor(Date.now() / 1000) + 86_400 * 365;
  const stream = await subscribe(url, 'subscription { watchCount { total } }', {}, bearer({ scope, exp }));
  await stream.next();
  vi.advanceTimersByTime(5000);
  await store.ingest([{ timestamp: 1 }]);
  expect(outcomeOf(await stream.next())).toEqual({ watchCount: { total: 1 } });
  vi.setSystemTime(exp * 1000);
  if (state === 'idle') vi.advanceTimersByTime(1000);
  else await store.ingest([{ timestamp: 1 }]);
  expect(outcomeOf(await stream.next())).toMatch(/^UNAUTHENTICATED: The token expired/);
  expect(await stream.next()).toBeUndefined();
});
