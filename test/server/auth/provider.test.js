// Tokens from an identity provider.
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkTokenOptions } from '../../../src/server/auth/token-options.js';
import { newKey, startProvider } from '../../support/provider.js';
import { ask, bearer, dataset, SECRET, startServer } from '../../support/server.js';
import { times } from '../../support/store.js';

const INGEST = 'mutation { ingest(events: [{ timestamp: 9 }]) { accepted } }';
const now = () => Math.floor(Date.now() / 1000);

async function serving(more) {
  const provider = await startProvider();
  const started = await startServer({ sdl: dataset('customer: ID'), tokens: { ...provider.options, ...more } });
  await started.store.ingest(['1', '2', '2', '3'].map((customer) => ({ timestamp: 1, customer })));
  const totalFor = async (headers) => {
    const outcome = await ask(started.url, '{ getCount { total } }', { headers: await headers });
    return outcome.getCount?.total ?? outcome;
  };
  return { ...started, provider, totalFor };
}

function skip(seconds) {
  vi.setSystemTime(Date.now() + 1000 * seconds);
  onTestFinished(() => vi.useRealTimers());
}

test("a provider's token needs its key, issuer, audience and expiry, beside the secret's own", async () => {
  const { provider, totalFor } = await serving({ jwtSecret: SECRET });
  const [rsa, ed, other] = [await newKey('r', 'RS256'), await newKey('e', 'EdDSA'), await newKey('o', 'ES384')];
  provider.keys.push(rsa, ed, other);
  for (const key of provider.keys.slice(0, 3)) expect(await totalFor(provider.bearer({}, key))).toBe(4);
  for (const claims of [{ aud: ['other', 'usage'] }, { exp: now() - 10 }, { nbf: now() + 10 }])
    expect(await totalFor(provider.bearer(claims))).toBe(4);
  expect(await totalFor(bearer({ scope: 'read' }))).toBe(4);
  const { authorization } = await provider.bearer({});
  const unsigned = `Bearer ${Buffer.from('{"alg":"none"}').toString('base64url')}.${authorization.split('.')[1]}.`;
  for (const [headers, reason] of [
    [provider.bearer({ iss: 'https://other.example' }), '--jwt-issuer'],
    [provider.bearer({ aud: undefined }), '--jwt-audience'],
    [provider.bearer({ exp: undefined }), 'no valid "exp"'],
    [provider.bearer({ exp: now() - 40 }), 'expired'],
    [provider.bearer({ nbf: now() + 60 }), 'not valid yet'],
    [provider.bearer({}, other), "provider's keys"],
    [provider.bearer({}, await newKey('first')), "provider's keys"],
    [{ authorization: unsigned }, "provider's keys"],
    [bearer({ scope: 'read' }, JSON.stringify(rsa.jwk)), "this server's secret"],
  ])
    expect(await totalFor(headers)).toMatch(new RegExp(`^UNAUTHENTICATED: .*${reason}`));
});

test('it only reads unless its scope says more, and is pinned by its claim', async () => {
  const { provider, totalFor, url } = await serving({ pinClaim: ['customer=org.id'] });
  const signIn = (id, scope) => provider.bearer({ org: { id }, scope });
  expect([await totalFor(signIn(2)), await totalFor(signIn(['1', 2, '2']))]).toEqual([2, 3]);
  expect(await totalFor(provider.bearer({ 'org.id': '3' }))).toBe(1);
  for (const id of [undefined, null, '', [], ['1', null], {}, 2 ** 60])
    expect(await totalFor(signIn(id, 'tallyql:admin'))).toMatch(/^UNAUTHENTICATED: The token's claim "org.id"/);
  expect(await totalFor(bearer({ scope: 'read' }))).toMatch(/^UNAUTHENTICATED/);
  const ingest = async (...claims) => ask(url, INGEST, { headers: await signIn(...claims) });
  expect(await ingest('3', 'openid write admin')).toMatch(/^FORBIDDEN/);
  expect(await ingest(['3'], 'openid tallyql:write')).toEqual({ ingest: { accepted: 1 } });
  expect(await totalFor(signIn('3', 'tallyql:write'))).toBe(2);
});

test('--require-pin refuses tokens of either kind that see everyone, but for admin', async () => {
  const { provider, totalFor } = await serving({ jwtSecret: SECRET, requirePin: true });
  for (const headers of [provider.bearer({}), bearer({ scope: 'read write' })])
    expect(await totalFor(headers)).toMatch(/^FORBIDDEN: This server takes only tokens that have a pin/);
  expect(await totalFor(provider.bearer({ scope: 'tallyql:admin' }))).toBe(4);
  expect(await totalFor(bearer({ scope: 'read', pin: { customer: 1 } }))).toBe(1);
});

test('keys follow a rotation, outlast an outage, and are not fetched for each unknown one', async () => {
  const { provider, totalFor, logged } = await serving();
  provider.isDown = true;
  expect(await totalFor(provider.bearer({}))).toMatch(/^UNAVAILABLE/);
  provider.isDown = false;
  skip(6);
  expect([await totalFor(provider.bearer({})), provider.fetches]).toEqual([4, 2]);
  const [old] = provider.keys;
  provider.keys.unshift(await newKey('second'));
  expect([await totalFor(provider.bearer({})), provider.fetches]).toEqual([4, 3]);
  skip(6);
  for (const key of await Promise.all(times(10, (index) => newKey(`unknown ${index}`))))
    expect(await totalFor(provider.bearer({}, key))).toMatch(/^UNAUTHENTICATED/);
  expect(provider.fetches).toBe(4);

  provider.isDown = true;
  skip(600);
  for (let request = 0; request < 5; request++) expect(await totalFor(provider.bearer({}, old))).toBe(4);
  expect([provider.fetches, logged.filter(({ msg }) => msg === 'keys not fetched').length]).toEqual([5, 2]);
  Object.assign(provider, { isDown: false, keys: provider.keys.slice(0, 1) });
  skip(6);
  await expect.poll(() => totalFor(provider.bearer({}, old))).toMatch(/^UNAUTHENTICATED/);
});

test("without a secret, a pin's cursor outlasts the server", async () => {
  const { provider, store } = await serving();
  const key = await store.engine.cursorKey();
  await store.reopen();
  expect([key.length, await store.engine.cursorKey(), provider.fetches]).toEqual([32, key, 0]);
});

test.each([
  [{ jwksUrl: 'http://id.example/keys', jwtIssuer: 'a', jwtAudience: 'b' }, 'must begin with https://'],
  [{ jwksUrl: 'https://id.example/keys', jwtIssuer: 'a' }, 'needs --jwt-issuer and --jwt-audience'],
  [{ jwtSecret: SECRET, pinClaim: ['customer=org'] }, 'Give --jwks-url too'],
  [{ requirePin: true }, 'none is needed'],
  [{ pinClaim: ['org_id'] }, 'Write it like customer=org_id'],
])('refuses %j', (options, message) => expect(() => checkTokenOptions(options)).toThrow(message));
