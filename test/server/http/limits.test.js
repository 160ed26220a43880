// Sets each limit low, and tests it at its value and one past it.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { getIntrospectionQuery } from 'graphql';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_LIMITS, describeBytes, LIMITS } from '../../../src/model/limits.js';
import { boundedCompressors } from '../../../src/sources/parquet/parquet-size.js';
import { loadPipe } from '../../ingest/support.js';
import { rawWorkbook } from '../../support/archives.js';
import {
  ask,
  bearer,
  dataset,
  INGEST,
  outcomeOf,
  post,
  refusal,
  SECRET,
  send,
  startServer,
  subscribe,
} from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const sdl = dataset('id: ID @eventId userId: Int note: String');
const TOTAL = '{ getCount { total } }';
const WATCH = 'subscription { watchCount { total } }';
const aliases = (count, field) => times(count, (index) => `a${index}: ${field}`).join(' ');
const filtered = (count) => `query ($w: EventFilter) { ${aliases(count, 'getCount(where: $w) { total }')} }`;
const users = (count) => ({ w: { userId: { in: times(count, (id) => id) } } });
const nested = (depth) => (depth === 0 ? { userId: { eq: 1 } } : { not: nested(depth - 1) });
const series = (buckets, selection) => `{ getCount(timestampFrom: 0, timestampTo: ${buckets}) { ${selection} } }`;
const parquet = (rows, rowGroupSize) =>
  Buffer.from(
    parquetWriteBuffer({
      columnData: [{ name: 'timestamp', type: 'INT32', data: times(rows, () => 1) }],
      rowGroupSize,
    }),
  );

// Each helper returns a function that makes an attempt of a given size, and returns the error text if it fails.
const asking =
  (make) =>
  async ({ url }, size) => {
    const [query, variables] = [make(size)].flat();
    return ask(url, query, { variables, headers: bearer({ scope: 'admin' }) });
  };
const loading =
  (make, options) =>
  ({ store }, size) =>
    store.loadFiles([store.file(make(size))], options).catch(({ code, message }) => `${code}: ${message}`);
const watching =
  (claims) =>
  async ({ url }, size) => {
    // The first attempt leaves its three subscriptions open, so the second needs only one more.
    const streams = [];
    for (const index of size === 3 ? [0, 1, 2] : [3])
      streams.push(await subscribe(url, WATCH, {}, bearer({ scope: 'read', iat: 1, ...claims(index) })));
    return (
      (await Promise.all(streams.map((stream) => stream.next())))
        .map(outcomeOf)
        .find((outcome) => typeof outcome === 'string') ?? {}
    );
  };

/** Each case: the limit's name, its value, the largest size that fits, the attempt, and optionally the error code. */
const CASES = [
  ['bodyBytes', 100, 100, asking((size) => TOTAL.padEnd(size - '{"query":""}'.length))],
  ['variableValues', 10, 7, asking((size) => [filtered(1), users(size)])],
  ['queryTokens', 20, 15, asking((size) => `{ getCount { ${'total '.repeat(size)} } }`)],
  ['queryFields', 10, 9, asking((size) => `{ getCount { ${aliases(size, 'total')} } }`)],
  ['aliases', 5, 5, asking((size) => `{ ${aliases(size, 'getCount { total }')} }`)],
  [
    'depth',
    5,
    3,
    asking((size) => `{ __type(name: "Query") { ${'... { ofType { '.repeat(size)} name ${'} } '.repeat(size)} } }`),
  ],
  ['filterParts', 5, 4, asking((size) => [filtered(1), { w: nested(size) }])],
  ['filterValues', 5, 5, asking((size) => [filtered(1), users(size)])],
  [
    'filterValues',
    5,
    5,
    asking((size) => [
      'mutation ($w: EventFilter) { replace(events: [], timestampFrom: 0, timestampTo: 1, where: $w, dryRun: true) { added } }',
      users(size),
    ]),
  ],
  ['filterTerms', 20, 7, asking((size) => [filtered(2), users(size)])],
  ['seriesBuckets', 5, 5, asking((size) => series(size, 'count'))],
  ['requestBuckets', 30, 10, asking((size) => series(size, 'groups(by: [userId]) { nodes { count } }'))],
  ['responseFields', 10, 5, asking((size) => series(size, 'buckets { start total }'))],
  ['responseCounts', 10, 5, asking((size) => series(size, aliases(2, 'count')))],
  ['responseBytes', 70, 4, asking((size) => series(size, 'buckets { total }').replace('getCount', 'a: getCount'))],
  ['mutationEvents', 5, 5, asking((size) => [INGEST, { events: times(size, () => ({ timestamp: 1 })) }])],
  ['textLength', 5000, 5000, asking((size) => [INGEST, { events: [{ timestamp: 1, note: 'x'.repeat(size) }] }])],
  // In a file, long text is a bad record like any other.
  ['textLength', 5, 5, loading((size) => `timestamp,note\n1,${'x'.repeat(size)}\n`), 'BAD_USER_INPUT'],
  ['recordBytes', 20, 20, loading((size) => `timestamp,note\n${'1,'.padEnd(size - 1, 'x')}\n2,\n`)],
  ['decompressedBytes', 1000, 1000, loading((size) => gzipSync('timestamp\n1'.padEnd(size, '\n')))],
  ['decompressedBytes', 8000, 1000, loading((size) => parquet(size, 400))],
  [
    'workbookBytes',
    5000,
    5000,
    loading((unpackedBytes) => rawWorkbook('<c r="A2"><v>1</v></c>', { time: 'timestamp', unpackedBytes })),
  ],
  ['rowGroupBytes', 8000, 1000, loading((size) => parquet(2 * size, size))],
  [
    'amendedEvents',
    5,
    5,
    loading((size) => `timestamp,id\n${times(size, (id) => `1,${id}\n`).join('')}`, { amend: true }),
  ],
  [
    'snapshots',
    2,
    2,
    asking(
      (size) =>
        `mutation { ${times(size, (index) => `a${index}: createSnapshot(name: "${size} ${index}") { name }`)} }`,
    ),
  ],
  ['subscriptions', 3, 3, watching((index) => ({ jti: String(index) }))],
  ['tokenSubscriptions', 3, 3, watching(() => ({}))],
];

test.each(CASES)('%s of %i', async (name, limit, size, attempt, code = 'LIMIT_EXCEEDED') => {
  const server = await startServer({ sdl, jwtSecret: SECRET, workers: 1, limits: { [name]: limit } });
  for (const userId of [1, 2]) await server.store.ingest([{ timestamp: 0, userId }]);
  expect(await attempt(server, size)).toBeTypeOf('object');
  expect(await attempt(server, size + 1)).toMatch(new RegExp(`^${code}: .* or raise ${LIMITS[name].flag}\\.`));
});

test('every limit is tried, and documented with its default', () => {
  const page = readFileSync(new URL('../../../docs/operating.md', import.meta.url), 'utf8');
  for (const { flag, byDefault } of Object.values(LIMITS)) {
    const shown = flag.endsWith('-bytes') ? describeBytes(byDefault) : byDefault.toLocaleString('en-US');
    expect(page.replace(/ +/g, ' ')).toContain(`| \`${flag}\` | ${shown} |`);
  }
  expect(new Set([...CASES.map(([name]) => name), 'openLoads', 'tokenRequests', 'idleSeconds'])).toEqual(
    new Set(Object.keys(LIMITS)),
  );
});

test('openLoads of 2', async () => {
  const { store } = await startServer({ workers: 1, limits: { openLoads: 2 } });
  for (let load = 0; load < 2; load++) await loadPipe(store, {});
  await expect(store.load([{ timestamp: 1 }])).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
});

test('tokenRequests of 3, over all routes, for each token and each minute', async () => {
  const { url, origin } = await startServer({ jwtSecret: SECRET, limits: { tokenRequests: 3 } });
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const headers = bearer({ scope: 'read' });
  const [query, metrics] = [
    () => post(url, { query: TOTAL }, { headers }),
    () => fetch(`${origin}/metrics`, { headers }),
  ];
  for (const call of [query, metrics, query]) expect((await call()).status).toBe(200);
  vi.setSystemTime(Date.now() + 15_000);
  for (const response of [await query(), await metrics()]) {
    expect([response.status, response.headers.get('retry-after')]).toEqual([429, '45']);
    expect(outcomeOf(await response.json())).toBe(
      'LIMIT_EXCEEDED: This token has made 3 requests within a minute. Try again in 45 s, or raise --max-token-requests.',
    );
  }
  expect(await ask(url, TOTAL, { headers: bearer({ scope: 'read', sub: 'other' }) })).toBeTypeOf('object');
  vi.setSystemTime(Date.now() + 45_000);
  expect((await query()).status).toBe(200);
});

test('a large body is refused before it has ended', async () => {
  const { url, origin } = await startServer({ limits: { bodyBytes: 100 } });
  const json = { 'content-type': 'application/json' };
  const whole = JSON.stringify({ query: TOTAL }).padEnd(100);
  expect((await send(url, { headers: { ...json, 'transfer-encoding': 'chunked' }, body: whole })).status).toBe(200);
  for (const target of [url, `${origin}/export`]) {
    for (const [length, start] of [
      [{ 'content-length': 101 }, '{'],
      [{}, `${whole} `],
    ]) {
      const call = request(target, { method: 'POST', headers: { ...json, ...length }, agent: false });
      call.on('error', () => undefined).write(start);
      expect((await once(call, 'response'))[0].statusCode).toBe(413);
      call.destroy();
    }
  }
});

test('a subscription stops counting against the limit when its client leaves, or accepts no stream', async () => {
  const { url, origin } = await startServer({ limits: { subscriptions: 1 } });
  const noneOpen = () =>
    expect.poll(async () => (await fetch(`${origin}/metrics`)).text()).toContain('tallyql_subscriptions 0');
  expect((await post(url, { query: WATCH }, { headers: { accept: 'application/json' } })).status).toBe(406);
  await noneOpen();
  for (let round = 0; round < 2; round++) {
    const stream = await subscribe(url, WATCH);
    expect(outcomeOf(await stream.next())).toEqual({ watchCount: { total: 0 } });
    stream.leave();
    await noneOpen();
  }
});

test('a page of Parquet that claims a huge size is not unpacked', () => {
  const { GZIP } = boundedCompressors('in', { rowGroupBytes: 3 });
  expect([...GZIP(gzipSync(Buffer.of(1, 2, 3)), 3)]).toEqual([1, 2, 3]);
  expect(() => GZIP(gzipSync(Buffer.of(1, 2, 3)), 4)).toThrow('--max-row-group-bytes');
});

test('text that is stored stays readable under a lower limit', async () => {
  const note = 'x'.repeat(65_536);
  const store = await TestStore.open({ sdl, workers: 1, limits: { ...DEFAULT_LIMITS, textLength: note.length } });
  await store.ingest([{ timestamp: 1, note }]);
  await store.reopen({ workers: 1, limits: { ...DEFAULT_LIMITS, textLength: 1 } });
  await store.engine.compact();
  expect(await store.getCount(`note: "${note}"`, 'groups(by: [note]) { nodes { key { note } total } }')).toEqual({
    groups: { nodes: [{ key: { note }, total: 1 }] },
  });
});

test('the fixed limits, at and past them', async () => {
  const store = await TestStore.open();
  const fragments = (count) => `{ ${'... { '.repeat(count)} __typename ${'} '.repeat(count)} }`;
  for (const [start, size, make] of [
    ['total is selected more than 50 times', 50, (count) => [`{ getCount { ${'total '.repeat(count)} } }`]],
    ['where is nested more than 32 deep', 31, (depth) => [filtered(1), { w: nested(depth) }]],
    ['The variables are nested more than 100 deep', 98, (depth) => [TOTAL, { w: nested(depth) }]],
    ['The query is nested too deeply', 65, (count) => [fragments(count)]],
    [`"${'a'.repeat(10)}`, 5000, (length) => [`{ ${'a'.repeat(length)}: __typename }`]],
    ['The key is longer than 256 characters', 256, (length) => [INGEST, { events: [], key: 'k'.repeat(length) }]],
    ['first is 10,001', 10_000, (first) => [`{ getCount { groups(by: [userId], first: ${first}) { otherTotal } } }`]],
  ]) {
    expect(await refusal(store, ...make(size)), start).toBeUndefined();
    expect(await refusal(store, ...make(size + 1))).toMatch(`LIMIT_EXCEEDED: ${start}`);
  }
  expect(await refusal(store, `{ getCount(where: ${'{ not: '.repeat(50_000)}`)).toMatch('nested too deeply');
});

test('by default, 200 series, introspection, a long list of buckets and a huge step are answered', async () => {
  const store = await TestStore.open();
  await store.ingest([{ timestamp: 5 }, { timestamp: 19_999 }]);
  const year = 'getCount(timestampFrom: "1970-01-01", timestampTo: "1971-01-01", granularity: DAY) { count }';
  const answers = Object.values(await store.query(`{ ${aliases(200, year)} }`));
  expect(answers).toEqual(times(200, () => ({ count: times(365, (day) => (day === 0 ? 2 : 0)) })));
  expect(await refusal(store, getIntrospectionQuery())).toBeUndefined();
  const { buckets } = await store.getCount('timestampFrom: 0, timestampTo: 20000', 'buckets { total }');
  expect(buckets).toEqual(times(20_000, (second) => ({ total: Number(second === 5 || second === 19_999) })));
  expect(await store.getCount('granularity: HOUR, step: 2147483647, timeZone: "Asia/Tokyo"', 'count')).toEqual({
    count: [2],
  });
});
