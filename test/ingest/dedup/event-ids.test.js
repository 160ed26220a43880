import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../../support/cli.js';
import { jsonLines, TestStore, times } from '../../support/store.js';
import { EARLY, loadPipe, total } from '../support.js';

const sdl = 'type Event @dataset { timestamp: Timestamp! id: ID @eventId(window: "P2D") }';
const events = (...ids) => ids.map((id) => ({ timestamp: 1, id }));

test('an id counts once across mutations, files and restarts, and events without one all count', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(events('a', 7));
  expect(await store.load(events('a', '7', 'b', 'b', null, null))).toMatchObject({ events: 3, duplicates: 3 });
  await store.reopen();
  expect(await store.ingest(events('b', 'c'))).toMatchObject({ accepted: 1, duplicates: 1 });
  expect(await store.load(events('c', 'b', 'd'), { key: 'k' })).toMatchObject({ events: 1, duplicates: 2 });
  expect(await total(store)).toBe(7);
});

test('a failed load and a dry run use up no id', async () => {
  const store = await TestStore.open({ sdl, splitBytes: 30 });
  await expect(store.load([...events('a', 'b', 'c'), { timestamp: 'soon' }])).rejects.toThrow(/line 4/);
  expect(await store.load(events('a', 'b', 'a'), { dryRun: true })).toMatchObject({ events: 2, duplicates: 1 });
  expect((await store.ingest(events('a'))).accepted).toBe(1);
  await store.reopen();
  expect((await store.load(events('a', 'b', 'c'))).events).toBe(2);
});

test('an early load uses up only the ids that it published', async () => {
  const store = await TestStore.open({ sdl });
  const all = events(...times(250, String));
  await expect(store.load([...all, { timestamp: 'soon' }], EARLY)).rejects.toThrow(/line 251/);
  expect(await store.ingest(events('199', '200'))).toMatchObject({ accepted: 1, duplicates: 1 });
  await store.load(all, EARLY);
  expect(await total(store)).toBe(250);
});

test('a mutation does not wait for a running load that has read its id, and the load leaves that id out', async () => {
  const store = await TestStore.open({ sdl, splitBytes: 50_000 });
  const { pipe, record, ending } = loadPipe(store, {});
  pipe.write(jsonLines(events(...times(20_000, String))));
  await eventually(() => expect(record.events).toBeGreaterThan(0));
  expect((await store.ingest([{ timestamp: 2, id: '0' }])).accepted).toBe(1);
  pipe.end();
  expect(await ending).toMatchObject({ events: 19_999, duplicates: 1 });
  expect([await total(store), await total(store, 'timestampFrom: 2')]).toEqual([20_000, 1]);
});

test('a replacement skips the check, and its ids are remembered', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(events('a'));
  expect(await store.load(events('a', 'b'), { replace: '0/5' })).toMatchObject({ removed: 1, events: 2 });
  await store.query(
    'mutation($e: [EventInput!]!) { replace(events: $e, timestampFrom: 0, timestampTo: 5) { added } }',
    { e: events('a', 'b', 'c') },
  );
  expect((await store.ingest(events('a', 'b', 'c'))).accepted).toBe(0);
  expect(await total(store)).toBe(3);
});

test('an id is forgotten after its window', async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime('2030-01-01T00:00:00Z');
  const store = await TestStore.open({ sdl });
  await store.ingest(events('a'));
  await store.load(events('b'));
  vi.setSystemTime('2030-01-02T23:59:59Z');
  expect((await store.ingest(events('a', 'b'))).accepted).toBe(0);
  vi.setSystemTime('2030-01-03T00:00:00Z');
  expect((await store.ingest(events('a', 'b'))).accepted).toBe(2);
});
