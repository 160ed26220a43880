import { expect, test, vi } from 'vitest';
import { dataset, post, refusal, startServer } from '../support/server.js';
import { times } from '../support/store.js';

const sdl = dataset('a: Int b: Int', '@dataset @index(on: ["a"])');
const LONG = `{ ${times(200, (n) => `q${n}: getCount(where: { b: { gte: ${n} } }) { distinct { a } }`).join(' ')} }`;

test('a long scan lets another request through, and stops when its client leaves', async () => {
  const { store, url } = await startServer({ sdl });
  await store.ingest(times(50_000, (n) => ({ timestamp: n, a: n, b: n })));
  const sessions = vi.spyOn(store.engine, 'openSession');
  const client = new AbortController();
  const long = post(url, { query: LONG }, { signal: client.signal }).catch(({ name }) => name);
  await expect.poll(() => sessions.mock.results.length, { timeout: 30_000 }).toBe(1);
  const session = sessions.mock.results[0].value;
  const [closes, scans] = [vi.spyOn(session, 'close'), vi.spyOn(session, 'run')];
  expect(await (await post(url, { query: '{ dataset { total } }' })).json()).toEqual({
    data: { dataset: { total: 50_000 } },
  });
  expect(closes).not.toHaveBeenCalled();
  client.abort();
  expect(await long).toBe('AbortError');
  await expect.poll(() => closes.mock.calls.length, { timeout: 30_000 }).toBeGreaterThan(0);
  await expect(scans.mock.results.at(-1).value).rejects.toThrow('The client has left.');
  expect(store.failures).toEqual([]);
});

test('a query past its deadline names the index that would help', async () => {
  const { store } = await startServer({ sdl, queryTimeoutMs: 0 });
  await store.ingest([{ timestamp: 1, b: 1 }]);
  expect(await refusal(store, '{ getCount(b: 1) { total } }')).toBe(
    'LIMIT_EXCEEDED: The query ran for more than 0 s. Add @index(on: ["b"]) to the dataset, narrow the query, or raise --query-timeout.',
  );
});
