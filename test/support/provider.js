// A key set on loopback, with tokens signed by its keys as an identity provider would.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { onTestFinished } from 'vitest';

export async function newKey(kid, alg = 'ES256') {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  return { privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

/** Its `keys` and `isDown` may be changed. `options` are those of a server that trusts it. */
export async function startProvider() {
  const provider = { keys: [await newKey('first')], isDown: false, fetches: 0 };
  const server = createServer((_, response) => {
    provider.fetches++;
    response.writeHead(provider.isDown ? 503 : 200).end(JSON.stringify({ keys: provider.keys.map(({ jwk }) => jwk) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const iss = `http://127.0.0.1:${server.address().port}`;
  provider.options = { jwksUrl: `${iss}/keys`, jwtIssuer: iss, jwtAudience: 'usage' };
  provider.bearer = async (claims, { privateKey, jwk: { kid, alg } } = provider.keys[0]) => {
    const all = { iss, aud: 'usage', exp: Math.floor(Date.now() / 1000) + 3600, ...claims };
    return { authorization: `Bearer ${await new SignJWT(all).setProtectedHeader({ kid, alg }).sign(privateKey)}` };
  };
  return provider;
}
