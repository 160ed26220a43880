import { expect, test, vi } from 'vitest';
import { INGEST, refusal } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const events = [
  { timestamp: 1, userId: 1 },
  { timestamp: 1, userId: 2 },
];

test('a key makes a retry safe, across a restart too', async () => {
  const store = await TestStore.open();
  expect(await store.query(INGEST, { events, key: 'k' })).toEqual({ ingest: { accepted: 2, duplicates: 0 } });
  await store.reopen();
  expect(await store.query(INGEST, { events, key: 'k' })).toEqual({ ingest: { accepted: 0, duplicates: 2 } });
  expect(await refusal(store, INGEST, { events: [events[0]], key: 'k' })).toBe(
    'CONFLICT: The key "k" was already used with other events. Send the same events to retry, or use a new key.',
  );
  expect(await store.getCount('')).toEqual({ total: 2 });
});

test('concurrent calls share a sync', async () => {
  const store = await TestStore.open();
  const commits = vi.spyOn(store.engine.catalog.store, 'commit');
  await Promise.all(times(40, () => store.query(INGEST, { events })));
  expect(commits.mock.calls.length).toBeLessThan(10);
  expect(await store.getCount('')).toEqual({ total: 80 });
});

test.each([
  ['$v: Int', '{ userId: { gte: 1, lt: $v } }', 2],
  ['$v: EventFilter', '$v', { userId: { eq: 1 } }],
])('replace refuses an unset %s', async (declaration, where, v) => {
  const store = await TestStore.open();
  await store.ingest(events);
  const mutation = `mutation (${declaration}) { replace(events: [], timestampFrom: 0, timestampTo: 5, where: ${where}) { removed } }`;
  expect(await refusal(store, mutation)).toBe(
    'BAD_USER_INPUT: $v in where is not set, which would widen what is removed. Set it, or take it out.',
  );
  expect(await refusal(store, mutation, { v: null })).toMatch(/^BAD_USER_INPUT: where/);
  expect(await refusal(store, mutation.replace('[],', '[], dryRun: null,'), { v })).toContain('dryRun is null');
  expect(await store.query(mutation, { v })).toEqual({ replace: { removed: 1 } });
  expect(await store.getCount('')).toEqual({ total: 1 });
});
