// A real HTTP server on a free loopback port, over a scratch store. It stops when the test ends.
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { HttpServer } from '../../src/server/http-server.js';
import { TestStore } from './store.js';

/** Takes the options of `TestStore.open`. */
export async function startServer(options) {
  const store = await TestStore.open(options);
  const server = await HttpServer.listen('127.0.0.1', 0);
  onTestFinished(() => server.close());
  server.serve({ engine: store.engine, onFailure: (error) => store.failures.push(error) });
  return { store, server, origin: server.origin, url: `${server.origin}/graphql` };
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
export async function subscribe(url, query, variables) {
  const headers = { 'content-type': 'application/json', accept: 'text/event-stream' };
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
