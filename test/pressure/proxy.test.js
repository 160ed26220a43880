import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BAD_ROW, csv, submit, total } from '../ingest/support.js';
import { eventually, HEADER, Shell, scratchIn } from '../support/cli.js';
import { lacksNginx, manualConfig, plainConfig, startNginx } from '../support/nginx.js';
import { post, SECRET, startServer, subscribe } from '../support/server.js';
import { Upload, uploadFile } from '../support/upload.js';

const BUFFERED = 'client_max_body_size 0;';
const STREAMED = `${BUFFERED} proxy_http_version 1.1; proxy_request_buffering off;`;

/** Long rows make a body that overflows the sockets' buffers, and yet is quick to load. */
const padded = (time, count) => `${time},1,1,${'x'.repeat(1000)}\n`.repeat(count);
const PADDED_HEADER = 'timestamp,userId,serviceId,note\n';

const scratchOf = (store) => scratchIn(join(store.folder, 'data'));

async function behind(config, options) {
  const server = await startServer(options);
  return { ...server, proxy: await startNginx(server.origin, config) };
}

async function expectQueuedUploadToSucceed(mode) {
  const timeouts = 'proxy_read_timeout 2s; proxy_send_timeout 2s;';
  const { store, proxy } = await behind(plainConfig(mode + timeouts), { workers: 1 });
  // A file on the server's own disk keeps its turn, however long it takes.
  const unblock = new AbortController();
  async function* open() {
    if (!unblock.signal.aborted) await once(unblock.signal, 'abort');
    yield Buffer.from(HEADER);
  }
  onTestFinished(() => unblock.abort());
  submit(store, [{ name: 'first', path: store.file(HEADER), sizeBytes: HEADER.length, open }]);
  const upload = uploadFile(proxy, PADDED_HEADER + padded('soon', 2000) + padded(1, 8000), { keepsGoing: true });
  const outcome = upload.outcome();
  await upload.response;
  await sleep(2200);
  unblock.abort();
  expect(await outcome).toMatchObject({ events: 8000, rejected: 2000 });
  expect(upload.reports.flatMap(({ rejected = [] }) => rejected)).toHaveLength(2000);
  expect([await total(store), scratchOf(store)]).toEqual([8000, []]);
}

describe.skipIf(lacksNginx)('behind nginx', () => {
  test("the manual's configuration carries a large file, a large query and a pipe that stays open", async () => {
    const { store, proxy } = await behind(manualConfig(), { workers: 1 });
    const shell = new Shell();
    const file = shell.file('a.csv', PADDED_HEADER + padded(1, 12_000));
    expect(await shell.output(['load', file, '--url', proxy])).toMatch(/^Added 12,000 events/);
    const answer = await post(`${proxy}/graphql`, { query: '{ getCount { total } }', padding: ' '.repeat(2 ** 21) });
    expect(answer.headers.get('content-type')).toContain('json');
    const pipe = new Upload(proxy, { options: { publish: 'EARLY', publishEvery: 5 } }).send(csv(0, 5));
    await eventually(async () => expect(await total(store)).toBe(12_005));
    expect(await pipe.end().outcome()).toMatchObject({ events: 5 });
  });

  // The modes share one test so that their waits overlap.
  test("a buffered or streamed upload of release 1 outwaits the proxy's timeouts, and gets every rejected row", () =>
    Promise.all([BUFFERED, STREAMED].map(expectQueuedUploadToSucceed)));

  test('rows that are rejected while an upload arrives wait on disk, and then come in order', async () => {
    const { store, proxy } = await behind(plainConfig(STREAMED), { workers: 1, splitBytes: 50_000 });
    const upload = new Upload(proxy, { keepsGoing: true, options: { publish: 'EARLY' } });
    upload.send(csv(0, 2000) + BAD_ROW.repeat(20_000));
    await eventually(() => expect(scratchOf(store).join()).toContain('spool-'));
    expect(await upload.end().outcome()).toMatchObject({ events: 2000, rejected: 20_000 });
    const lines = upload.reports.flatMap(({ rejected = [] }) => rejected.map(({ position }) => position));
    expect(lines).toEqual(Array.from({ length: 20_000 }, (_, row) => 2002 + row));
    expect(scratchOf(store)).toEqual([]);
  });

  test("a refusal in the middle of a body arrives as the server's, and not as a 502", async () => {
    const file = `timestamp,note\nsoon,x\n${`1,${'x'.repeat(1000)}\n`.repeat(20_000)}`;
    const open = await behind(plainConfig(BUFFERED));
    expect(await uploadFile(open.proxy, file, { options: { encoding: 'none' } }).outcome()).toMatchObject({
      message: expect.stringContaining('not an encoding'),
    });
    const closed = await behind(plainConfig(BUFFERED), { jwtSecret: SECRET });
    for (let attempt = 0; attempt < 3; attempt++)
      expect(await uploadFile(closed.proxy, file).outcome()).toEqual({ status: 401 });
  });

  test('an export that breaks off is not passed on as complete', async () => {
    const { store, proxy } = await behind(plainConfig());
    await store.loadFiles([store.file(csv(0, 10), 'a.csv')]);
    store.engine.catalog.store.getMany = async () => {
      await sleep(50);
      throw new Error('The disk is gone.');
    };
    const failure = await new Shell().run(['export', '--format', 'csv', '--url', proxy]);
    expect(failure).toMatchObject({ status: 1, stderr: expect.stringMatching(/^The export broke off/) });
  });

  test('a subscription is delivered at once, though nginx buffers responses by default', async () => {
    const { store, proxy } = await behind(plainConfig());
    const watch = await subscribe(`${proxy}/graphql`, 'subscription { watchCount { total } }');
    expect(await watch.next()).toEqual({ data: { watchCount: { total: 0 } } });
    await store.ingest([{ timestamp: 1 }]);
    expect(await watch.next()).toEqual({ data: { watchCount: { total: 1 } } });
  });

  test('a body over the limit of nginx is reported as that', async () => {
    const { proxy } = await behind(plainConfig());
    const shell = new Shell();
    expect(await shell.refusal(['load', shell.file('a.csv', PADDED_HEADER + padded(1, 12_000)), '--url', proxy])).toBe(
      `The proxy at ${proxy} refused the request as too large (status 413). Send less at a time, or raise its limit (in nginx, client_max_body_size).`,
    );
  });
});

test("commands explain a proxy's own error pages, in HTML or JSON", async () => {
  const proxy = createServer((request, response) => {
    const [, status, type] = request.url.split('/');
    response.writeHead(Number(status), { 'content-type': `application/${type}` }).end('{"message": "Sorry"}');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  const origin = `http://127.0.0.1:${proxy.address().port}`;
  const shell = new Shell();
  const refusal = (page, ...args) => shell.refusal([...args, '--url', `${origin}/${page}`]);
  const messages = await Promise.all([
    refusal('502/json', 'query', '{ getCount { total } }'),
    refusal('503/html', 'backup', 'a.backup'),
    refusal('504/html', 'load', '-'),
  ]);
  expect(messages).toEqual([
    expect.stringMatching(/^The proxy at .* could not reach tallyql, or lost it \(status 502\)/),
    expect.stringMatching(/^The proxy at .* has no tallyql ready.* \(status 503\)/),
    expect.stringMatching(/^The proxy at .* gave up waiting for tallyql \(status 504\).*proxy_read_timeout/),
  ]);
});
