import { expect, test, vi } from 'vitest';
import { datasetVersionOf } from '../../../src/catalog/version/manifest.js';
import { replaceEvents } from '../../../src/ingest/delete/replace-events.js';
import { readSelection } from '../../../src/query/plan/selection.js';
import { CountResult } from '../../../src/query/result/count-result.js';
import { orphanRuns, recordsUnder } from '../../support/records.js';
import { TestStore, times } from '../../support/store.js';

const DAY = 86_400;
const datasetVersion = ({ engine }) => datasetVersionOf(engine.catalog.current, 'Event');
const segments = async (store, fields = 'rows events') =>
  (await store.query(`{ dataset { segments { ${fields} } } }`)).dataset.segments;
const users = (count, timestamp = 0) => times(count, (userId) => ({ timestamp, userId }));

async function flushEach(store, batches) {
  for (const events of batches) {
    await store.ingest(events);
    await store.engine.writer().flusher.flushThrough();
  }
}

test('live events are flushed at the threshold, and their log records go with them', async () => {
  const store = await TestStore.open({ flushRows: 10 });
  for (let round = 0; round < 3; round++) await store.ingest(users(4, round));
  await store.engine.writer().idle();
  await store.ingest(users(1));
  expect(await segments(store)).toEqual([{ rows: 12, events: 12 }]);
  await store.engine.writer().services.sweeper.idle();
  expect(await recordsUnder(store.engine.catalog.store, 'log')).toHaveLength(1);
  await store.reopen();
  expect(await store.getCount('')).toEqual({ total: 13 });
});

test('a thousand small mutations leave few batches for a query to visit', async () => {
  const store = await TestStore.open();
  for (let timestamp = 0; timestamp < 1000; timestamp++) await store.ingest([{ timestamp }]);
  expect(datasetVersion(store).head.length).toBeLessThanOrEqual(10);
});

test('background compaction merges small segments and restores their rollup', async () => {
  const store = await TestStore.open({ compactsInBackground: true });
  await flushEach(
    store,
    times(4, () => users(5)),
  );
  await vi.waitFor(async () => expect(await segments(store)).toEqual([{ rows: 5, events: 20 }]), 30_000);
});

test('compaction turns a dynamic load into ranges of the declared size', async () => {
  const store = await TestStore.open();
  await store.load([...users(200), ...users(200)], { by: 'DYNAMIC', targetRows: 100 });
  expect(await segments(store, 'rows lower')).toEqual(times(4, () => ({ rows: 100, lower: null })));
  await store.engine.compact();
  const after = await segments(store);
  expect(after.reduce((sum, { rows }) => sum + rows, 0)).toBe(200);
  expect(Math.max(...after.map(({ rows }) => rows))).toBeLessThanOrEqual(150);
  expect(await store.getCount('userId: 7', 'total plan { segmentsMatched }')).toEqual({
    total: 2,
    plan: { segmentsMatched: 1 },
  });
});

test('compaction keeps declared bounds and chunks, and does nothing the second time', async () => {
  const store = await TestStore.open();
  for (const key of ['a', 'b'])
    await store.load([...users(4), ...users(4, DAY)], { key, timeChunk: 'DAY', bounds: ['2'] });
  await store.engine.compact();
  expect(await segments(store)).toEqual(times(4, () => ({ rows: 2, events: 4 })));
  const { version } = store.engine.catalog.current;
  await store.engine.compact();
  expect(store.engine.catalog.current.version).toBe(version);
});

test('compaction builds an index that was added later', async () => {
  const sdl = (indexes) => `type Event @dataset @index(on: ["a"]) ${indexes} { timestamp: Timestamp! a: Int b: Int }`;
  const store = await TestStore.open({ sdl: sdl('') });
  await store.load(times(2000, (a) => ({ timestamp: 0, a, b: 2000 - a })));
  await store.reopen({ sdl: sdl('@index(on: ["b"])') });
  const ask = () => store.getCount('b: 2', 'total plan { index }');
  expect(await ask()).toEqual({ total: 1, plan: { index: 'a, timestamp' } });
  await store.engine.compact();
  expect(await ask()).toEqual({ total: 1, plan: { index: 'b, timestamp' } });
});

test('a retained version stays readable after compaction, and its blocks go when it is released', async () => {
  const store = await TestStore.open({ cacheBytes: 1 });
  await flushEach(store, [users(3), users(3)]);
  const session = store.engine.openSession();
  await store.ingest(users(3));
  await store.engine.compact();
  expect((await orphanRuns(store.engine)).length).toBeGreaterThanOrEqual(2);
  expect(await new CountResult(session, readSelection(store.engine.dataset(), { userId: 1 })).total()).toBe(2);
  session.close();
  await store.engine.writer().services.sweeper.idle();
  expect(await orphanRuns(store.engine)).toEqual([]);
});

test.each(['before', 'after'])(
  'a compaction that begins just %s a replacement neither brings rows back nor loses later ones',
  async (when) => {
    const store = await TestStore.open();
    await flushEach(store, [users(3), users(3)]);
    const early = when === 'before' && store.engine.compact();
    const replacing = replaceEvents(store.engine.writer(), { events: users(1), timestampFrom: 0, timestampTo: 1 });
    await store.ingest(users(10));
    await Promise.all([early, replacing, store.engine.compact()]);
    expect(await store.getCount('')).toEqual({ total: 11 });
  },
);

test('writers wait for flushing and compaction, so neither live events nor runs pile up', async () => {
  const store = await TestStore.open({ flushRows: 2 });
  let liveMax = 0;
  let runsMax = 0;
  for (let timestamp = 0; timestamp < 90; timestamp++) {
    await store.ingest(users(2, timestamp));
    liveMax = Math.max(
      liveMax,
      datasetVersion(store).head.reduce((sum, { events }) => sum + events, 0),
    );
    runsMax = Math.max(runsMax, datasetVersion(store).runs.all.length);
  }
  expect(liveMax).toBeLessThanOrEqual(10);
  expect(runsMax).toBeLessThanOrEqual(70);
  expect(await store.getCount('')).toEqual({ total: 180 });
});

test('bounds stay with their dimension when the dataset gains one ahead of it', async () => {
  const sdl = (fields) => `type Event @dataset { timestamp: Timestamp! ${fields} region: String }`;
  const store = await TestStore.open({ sdl: sdl('') });
  await store.load(
    ['a', 'x'].map((region) => ({ timestamp: 0, region })),
    { bounds: ['m'] },
  );
  await store.reopen({ sdl: sdl('tier: Int') });
  await store.engine.compact();
  expect(await segments(store, 'upper events')).toEqual([
    { upper: 'm', events: 1 },
    { upper: null, events: 1 },
  ]);
});
