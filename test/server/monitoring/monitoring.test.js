import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Histogram, Registry } from 'prom-client';
import { expect, test, vi } from 'vitest';
import { RequestTimes } from '../../../src/server/monitoring/request-times.js';
import { ask, bearer, INGEST, SECRET, startServer, subscribe } from '../../support/server.js';
import { scratchFolder } from '../../support/store.js';

async function scrape(origin) {
  const lines = (await (await fetch(`${origin}/metrics`)).text()).split('\n').filter((line) => /^\w/.test(line));
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]));
}

test('metrics and logs follow requests, ingestion, segments, the cache and the backlog', async () => {
  const importDir = scratchFolder();
  writeFileSync(join(importDir, 'a.csv'), 'timestamp\n1\n2\n');
  const { url, origin, store, logged } = await startServer({ importDir, workers: 1 });
  for (let load = 0; load < 4; load++) {
    await ask(url, `mutation { load(files: ["a.csv"], options: { key: "${load}" }) { id } }`);
    await store.engine.loads.idle();
  }
  for (let retry = 0; retry < 2; retry++)
    await ask(url, INGEST, { variables: { key: 'k', events: [{ timestamp: 1 }] } });
  for (let read = 0; read < 2; read++) await ask(url, `query Chosen${read} { getCount(timestampFrom: 2) { total } }`);
  await ask(url, '{ getCount(step: 0) { total } }');
  await fetch(`${origin}/Chosen`);
  await (await subscribe(url, 'subscription { watchCount { total } }')).next();
  const metrics = await scrape(origin);
  expect(metrics).toMatchObject({
    'tallyql_request_duration_seconds_count{route="graphql",status="200"}': 9,
    'tallyql_request_duration_seconds_count{route="other",status="404"}': 1,
    'tallyql_request_errors_total{code="BAD_USER_INPUT"}': 1,
    'tallyql_ingested_events_total{dataset="Event",by="load"}': 8,
    'tallyql_ingested_events_total{dataset="Event",by="ingest"}': 1,
    'tallyql_duplicate_events_total{dataset="Event",by="ingest"}': 1,
    'tallyql_loads_total{dataset="Event",state="SUCCEEDED"}': 4,
    'tallyql_events{dataset="Event"}': 9,
    'tallyql_live_events{dataset="Event"}': 1,
    'tallyql_segments{dataset="Event"}': 4,
    'tallyql_compaction_backlog_segments{dataset="Event"}': 4,
    tallyql_subscriptions: 1,
  });
  for (const name of ['hits_total', 'misses_total', 'bytes'])
    expect(metrics[`tallyql_cache_${name}`]).toBeGreaterThan(0);
  expect(Object.keys(metrics).join()).not.toContain('Chosen');
  const page = readFileSync(new URL('../../../docs/operating.md', import.meta.url), 'utf8');
  const names = Object.keys(metrics).map((name) => name.replace(/(_bucket|_sum|_count)?(\{.*)?$/, ''));
  expect(new Set(page.match(/(?<=`)(tallyql(?!_kafka)|process)_\w+/g))).toEqual(new Set(names));
  expect(logged).toContainEqual(expect.objectContaining({ msg: 'load ended', id: '4', state: 'SUCCEEDED', events: 2 }));
  await store.engine.compact();
  expect(await scrape(origin)).toMatchObject({
    'tallyql_live_events{dataset="Event"}': 0,
    'tallyql_compaction_backlog_segments{dataset="Event"}': 0,
  });
});

test("request times come out as the library's own histogram has them", async () => {
  const [times, ours, theirs] = [new RequestTimes(), new Registry(), new Registry()];
  const buckets = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30];
  const histogram = new Histogram({ ...times.get(), buckets, labelNames: ['route', 'status'], registers: [theirs] });
  ours.registerMetric(times.metric);
  for (const [index, seconds] of [0, ...buckets, 0.3, 31, 1000].entries()) {
    const [route, status] = [index % 4 ? 'graphql' : 'load', index % 3 ? 200 : 401];
    times.observe(route, status, seconds);
    histogram.observe({ route, status }, seconds);
  }
  const normalized = async (registry) =>
    (await registry.metrics())
      .split('\n')
      .map((line) =>
        line
          .split(/[{,} ]/)
          .sort()
          .join(),
      )
      .sort();
  expect(await normalized(ours)).toEqual(await normalized(theirs));
});

test("refused and slow requests are logged, with their token's subject", async () => {
  const { url, store, logged } = await startServer({ jwtSecret: SECRET });
  const headers = bearer({ scope: 'read', sub: 'dashboard' });
  await ask(url, 'mutation { compact { total } }', { headers });
  const now = performance.now.bind(performance);
  const openSession = store.engine.openSession.bind(store.engine);
  let clock;
  vi.spyOn(store.engine, 'openSession').mockImplementation((...args) => {
    clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 1000);
    return openSession(...args);
  });
  await ask(url, '{ getCount { total } }', { headers });
  await expect
    .poll(() => logged.length)
    .toBe(2)
    .finally(() => clock.mockRestore());
  expect(logged).toMatchObject([
    { level: 'info', msg: 'request refused', route: 'graphql', code: 'FORBIDDEN', subject: 'dashboard' },
    { level: 'warn', msg: 'slow request', route: 'graphql', status: 200, subject: 'dashboard' },
  ]);
});
