import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { OriginPolicy } from '../../../src/server/auth/origins.js';
import { UPLOAD_TYPE } from '../../../src/server/http/upload-format.js';
import { ask, bearer, SECRET, send, startServer } from '../../support/server.js';
import { scratchFolder } from '../../support/store.js';

const mutation = 'mutation { ingest(events: [{ timestamp: 1 }]) { accepted } }';
const body = JSON.stringify({ query: mutation });
const form = new URLSearchParams({ query: mutation }).toString();
const json = (headers) => ({ body, headers: { 'content-type': 'application/json', ...headers } });
const preflight = (origin) => ({ method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'POST' } });

test('nothing that a foreign page can send changes the store', async () => {
  const { origin, store } = await startServer();
  const rebound = { host: 'other.test:4000', origin: 'http://other.test:4000' };
  for (const [path, request, status] of [
    ['/graphql', json({ origin: 'http://other.test' }), 403],
    ['/graphql', json({ origin: 'null' }), 403],
    ['/graphql', json({ origin: 'http://127.0.0.1:1' }), 403],
    ['/graphql', preflight('http://other.test'), 403],
    ['/graphql', json(rebound), 403],
    ['/graphql?query={dataset{total}}', { method: 'GET', headers: { host: 'localhost.other.test' } }, 403],
    ['/graphql', { body: form, headers: { 'content-type': 'application/x-www-form-urlencoded' } }, 415],
    ['/graphql', json({ 'content-type': 'multipart/form-data; boundary=x' }), 415],
    ['/graphql', json({ 'content-type': 'text/plain; application/json' }), 415],
    ['/graphql', { body }, 415],
    [`/graphql?${form}`, { method: 'GET' }, 405],
    ['/load', { headers: { 'content-type': UPLOAD_TYPE, ...rebound } }, 403],
    ['/load', json({ 'content-type': 'text/plain' }), 400],
    ['/export', { body: '{ "format": "csv" }', headers: { 'content-type': 'text/plain' } }, 415],
    ['/metrics', { method: 'GET', headers: rebound }, 403],
  ]) {
    const response = await send(origin + path, request);
    expect(response.status, JSON.stringify([path, request])).toBe(status);
    expect(response.headers['access-control-allow-origin']).toBeUndefined();
  }
  expect(await store.getCount('')).toEqual({ total: 0 });
  expect((await send(`${origin}/graphql`, json({ origin }))).status).toBe(200);
  expect(await store.getCount('')).toEqual({ total: 1 });
});

test('behind a proxy, a server answers to the names that it is given, or with a secret to any', async () => {
  const named = await startServer({ allowedHosts: ['Counts.test'] });
  const passedOn = { host: 'counts.test', origin: 'https://counts.test' };
  expect((await send(named.url, json(passedOn))).status).toBe(200);
  expect((await send(named.url, json({ origin: 'https://counts.test' }))).status).toBe(200);
  expect((await send(named.url, json({ origin: 'https://counts.test:8443' }))).status).toBe(403);
  expect((await send(named.url, json({ host: 'other.test' }))).text).toContain('--allow-host');
  expect((await send(`${named.origin}/ready`, { method: 'GET', headers: { host: 'other.test' } })).status).toBe(200);
  const { url } = await startServer({ jwtSecret: SECRET });
  expect((await send(url, json({ ...passedOn, ...bearer({ scope: 'write' }) }))).status).toBe(200);
});

test('a listed origin may call the server, and read its refusals', async () => {
  const { url } = await startServer({ jwtSecret: SECRET, corsOrigins: ['https://App.test/'] });
  const origin = 'https://app.test';
  const headers = { 'access-control-allow-origin': origin, vary: 'origin' };
  expect(await send(url, preflight(origin))).toMatchObject({
    status: 204,
    headers: { ...headers, 'access-control-allow-headers': 'authorization, content-type' },
  });
  expect(await send(url, json({ origin, ...bearer({ scope: 'write' }) }))).toMatchObject({ status: 200, headers });
  expect(await send(url, json({ origin }))).toMatchObject({ status: 401, headers });
  expect((await send(url, preflight('http://app.test'))).status).toBe(403);
  const open = await startServer({ jwtSecret: SECRET, corsOrigins: ['*'] });
  expect(await send(open.url, preflight(origin))).toMatchObject({ status: 204, headers });
});

test.each([
  [{ corsOrigins: ['*'] }, 'would let any web page change the data'],
  [{ corsOrigins: ['app.test'] }, 'is not an origin'],
  [{ corsOrigins: ['https://app.test/page'] }, 'is not an origin'],
  [{ allowedHosts: ['https://counts.test'] }, 'is not a host name'],
])('%o is refused', (options, message) => expect(() => new OriginPolicy(options, false)).toThrow(message));

test('the import folder cannot be left through a linked folder or a glob', async () => {
  const folder = scratchFolder();
  const [importDir, outside] = ['in', 'in-not'].map((name) => join(folder, name));
  for (const path of [importDir, outside]) {
    mkdirSync(path);
    writeFileSync(join(path, 'a.csv'), 'timestamp\n1\n');
  }
  symlinkSync(outside, join(importDir, 'link'));
  const { url, store } = await startServer({ importDir });
  const rejects = '["a.csv"], options: { rejects: "link/bad" }';
  for (const args of ['["link/a.csv"]', '["link"]', '["**/*.csv"]', '["../in-not/a.csv"]', rejects]) {
    expect(await ask(url, `mutation { load(files: ${args}) { id } }`), args).toMatch(/^FORBIDDEN/);
  }
  expect(readdirSync(outside)).toEqual(['a.csv']);
  expect(await store.query('{ loads { id } }')).toEqual({ loads: [] });
});
