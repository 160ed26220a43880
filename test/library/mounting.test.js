import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import express from 'express';
import { expect, onTestFinished, test } from 'vitest';
import { ask, bearer, INGEST, post, SECRET, send, subscribe } from '../support/server.js';
import { failureOf, open } from './support.js';

const TOTAL = '{ getCount { total } }';
const JSON_TYPE = { 'content-type': 'application/json' };

async function listen(listener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

const behind = (parser) => (handler) => express().use(parser).use('/api/counts', handler);

test.each([
  ['node:http', '/api/counts/', (handler) => handler],
  ['Express, after express.json()', undefined, behind(express.json())],
  ['Express, after express.raw()', undefined, behind(express.raw({ type: 'application/json' }))],
  ['Express, with a part of the prefix', '/counts', (handler) => express().use('/api', handler)],
])('under a prefix in %s, it is the whole server', async (_name, prefix, app) => {
  const store = await open({ maxBodyBytes: 1000 });
  const base = `${await listen(app(await store.createHandler({ prefix, jwtSecret: SECRET })))}/api/counts`;
  const url = `${base}/graphql`;
  const headers = bearer({ scope: 'read write', pin: { userId: 5 } });
  await store.ingest([{ timestamp: 0, userId: 6 }]);

  const watching = await subscribe(url, 'subscription { watchCount { total } }', {}, headers);
  expect((await watching.next()).data.watchCount.total).toBe(0);
  await ask(url, INGEST, { variables: { events: [{ timestamp: 1 }] }, headers });
  expect((await watching.next()).data.watchCount.total).toBe(1);
  expect(await (await fetch(`${url}?query=${TOTAL}`, { headers })).json()).toEqual({
    data: { getCount: { total: 1 } },
  });
  expect(await (await post(`${base}/export`, { format: 'csv' }, { headers })).text()).toContain(':01.000Z,5,,1\n');

  expect(await ask(url, TOTAL)).toMatch('UNAUTHENTICATED');
  expect(await ask(url, TOTAL.padEnd(1000), { headers })).toMatch('LIMIT_EXCEEDED');
  expect(await (await post(url, {}, { headers })).text()).toContain('Must provide query string');

  const page = await fetch(`${base}?by=userId`);
  expect([page.url, await page.text()]).toEqual([`${base}/?by=userId`, expect.stringContaining('tallyql explorer')]);
  expect((await fetch(`${base}/explorer.css`)).status).toBe(200);
  for (const path of ['/other', 'x/graphql']) expect((await fetch(base + path)).status).toBe(404);

  await store.close();
  expect(await watching.next()).toBeUndefined();
  expect(await ask(url, TOTAL, { headers })).toMatch('UNAVAILABLE');
});

test('a body that was parsed is held to the limit as unpacked, and one that was lost is refused', async () => {
  const handler = await (await open({ maxBodyBytes: 1000 })).createHandler({ allowUnauthenticated: true });
  const origin = await listen(
    express()
      .use('/parsed', express.json(), handler)
      .use('/lost', (request, _response, next) => request.resume().on('end', next), handler),
  );
  const zipped = (query) => ({
    headers: { ...JSON_TYPE, 'content-encoding': 'gzip' },
    body: gzipSync(JSON.stringify({ query })),
  });
  expect((await send(`${origin}/parsed/graphql`, zipped(TOTAL))).text).toBe('{"data":{"getCount":{"total":0}}}');
  expect((await send(`${origin}/parsed/graphql`, zipped(TOTAL.padEnd(1000)))).status).toBe(413);
  expect(await ask(`${origin}/lost/graphql`, TOTAL)).toMatch('Mount tallyql before that middleware.');
});

test('a secret that is unset or short opens nothing', async () => {
  const store = await open();
  expect(await failureOf(store.createHandler({ jwtSecret: undefined }))).toMatch('BAD_USER_INPUT: Without a secret');
  expect(await failureOf(store.createHandler({ jwtSecret: 'short' }))).toMatch('shorter than 32 bytes');
  expect(await failureOf(store.createHandler({ allowUnauthenticated: 'false' }))).toMatch('Give true or false.');
});
