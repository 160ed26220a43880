// A real HTTP server on a free loopback port, over a scratch store. It stops when the test ends.
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import jwt from 'jsonwebtoken';
import { onTestFinished } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/model/limits.js';
import { HttpServer } from '../../src/server/http/http-server.js';
import { TestStore } from './store.js';

export const SECRET = 'a secret of thirty-two bytes ...';

/** The header for a token with exactly these claims, as a user's own backend would sign it. */
export const bearer = (claims, secret = SECRET, options = {}) => ({
  authorization: `Bearer ${jwt.sign(claims, secret, options)}`,
});

/** Takes the options of `TestStore.open` and of the server. `limits` need name only those that differ. */
export async function startServer({
  jwtSecret,
  tokens,
  corsOrigins,
  allowedHosts,
  limits,
  mayRestart,
  port = 0,
  ...options
} = {}) {
  const store = await TestStore.open({ ...options, limits: { ...DEFAULT_LIMITS, ...limits } });
  const server = await HttpServer.listen('127.0.0.1', port);
  onTestFinished(() => server.close());
  const logged = [];
  const at = (level) => (fields, msg) => logged.push({ level, msg, ...fields });
  await server.serve({
    engine: store.engine,
    importDir: options.importDir,
    jwtSecret,
    ...tokens,
    corsOrigins,
    allowedHosts,
    mayRestart,
    log: { debug: at('debug'), info: at('info'), warn: at('warn') },
    onFailure: (error) => store.failures.push(error),
  });
  return { store, server, logged, origin: server.origin, url: `${server.origin}/graphql` };
}

/** Unlike `fetch`, it sends any header, `Host` included, and no others. */
export async function send(url, { method = 'POST', headers, body } = {}) {
  const [response] = await once(request(url, { method, headers, agent: false }).end(body), 'response');
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

/** A result's first error as `CODE: message`, or else its data. */
export const outcomeOf = ({ data, errors }) => (errors ? `${errors[0].extensions.code}: ${errors[0].message}` : data);

export async function ask(url, query, { variables, headers } = {}) {
  return outcomeOf(await (await post(url, { query, variables }, { headers })).json());
}

export function post(url, body, { headers, signal } = {}) {
  return fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
    signal,
  });
}

/** Subscribes over server-sent events. `next` gives each result, and undefined once the stream is complete. */
export async function subscribe(url, query, variables, credentials) {
  const headers = { 'content-type': 'application/json', accept: 'text/event-stream', ...credentials };
  const call = request(url, { method: 'POST', headers, agent: false }).end(JSON.stringify({ query, variables }));
  const leave = () => call.destroy();
  onTestFinished(leave);
  const [response] = await once(call, 'response');
  let lines;
  return {
    response,
    leave,
    async next() {
      // Nothing is read before the first call, so a test can play a client that has stalled.
      lines ??= createInterface(response).on('error', leave)[Symbol.asyncIterator]();
      for (;;) {
        const { value, done } = await lines.next();
        if (done || value === 'event: complete') return undefined;
        if (value.startsWith('data: {')) return JSON.parse(value.slice('data: '.length));
      }
    },
  };
}

/** A failed request's errors, each as `CODE: message`. */
export async function refusal(store, query, variables) {
  const { errors } = await store.request(query, variables);
  return errors?.map(({ message, extensions }) => `${extensions.code}: ${message}`).join('\n');
}

export const dataset = (fields, directives = '@dataset') =>
  `type Event ${directives} { timestamp: Timestamp! ${fields} }`;

export const INGEST =
  'mutation ($events: [EventInput!]!, $key: String) { ingest(events: $events, key: $key) { accepted duplicates } }';
