import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { startServer, subscribe } from '../../support/server.js';
import { times } from '../../support/store.js';

const WATCH = 'subscription { watchCount(userId: 1) { total } }';
const answer = (total) => ({ data: { watchCount: { total } } });
const event = (userId) => [{ timestamp: 1, userId }];

test('the answer comes at once, then only when it changes, until the server stops', async () => {
  const { store, server, url } = await startServer();
  const stream = await subscribe(url, WATCH);
  expect(await stream.next()).toEqual(answer(0));
  const sessions = vi.spyOn(store.engine, 'openSession');
  await store.ingest(event(2));
  await expect.poll(() => sessions.mock.calls.length).toBe(1);
  await store.ingest(event(1));
  expect(await stream.next()).toEqual(answer(1));
  await server.close();
  expect(await stream.next()).toBeUndefined();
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
  const listeners = () => store.engine.catalog.listenerCount('change');
  const before = listeners();
  const stream = await subscribe(url, WATCH);
  await stream.next();
  expect(listeners()).toBe(before + 1);
  stream.leave();
  await expect.poll(listeners).toBe(before);
});

test('bad arguments are refused with their code', async () => {
  const stream = await subscribe((await startServer()).url, 'subscription { watchCount(step: 0) { total } }');
  expect((await stream.next()).errors).toMatchObject([
    { message: 'step is 0. Give a whole number from 1 up.', extensions: { code: 'BAD_USER_INPUT' } },
  ]);
});
