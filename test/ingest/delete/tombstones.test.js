import { expect, test } from 'vitest';
import { datasetVersionOf } from '../../../src/catalog/version/manifest.js';
import { replaceEvents } from '../../../src/ingest/delete/replace-events.js';
import { recordsUnder } from '../../support/records.js';
import { dataset } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';
import { expectNoLeftovers, total, totalsBy } from '../support.js';

const runsOf = ({ engine }) => datasetVersionOf(engine.catalog.current, 'Event').runs.all;
const tombstonesOf = (store) => runsOf(store).map(({ tombstones }) => tombstones.length);
const blocksOf = ({ engine }) => recordsUnder(engine.catalog.store, 'b');

async function remove(store, where, [timestampFrom, timestampTo] = [0, 1000]) {
  return (await replaceEvents(store.engine.writer(), { events: [], where, timestampFrom, timestampTo })).removed;
}

test('removing a few events writes no block, and the extremes and the extent forget them', async () => {
  const store = await TestStore.open({ sdl: dataset('user: Int size: Int @measure') });
  await store.load(times(100, (timestamp) => ({ timestamp, user: timestamp % 10, size: timestamp })));
  const blocks = await blocksOf(store);
  expect(await remove(store, { user: { eq: 9 } })).toBe(10);
  expect(await remove(store, undefined, [0, 10])).toBe(9);
  expect(await remove(store, { user: { gte: 8 } }, [50, 1000])).toBe(5);
  expect(tombstonesOf(store)).toEqual([3]);
  const ask = () =>
    store.query('{ getCount { total min { size } max { size } distinct { user } } dataset { total first last } }');
  const answer = {
    getCount: { total: 76, min: { size: 10 }, max: { size: 97 }, distinct: { user: 9 } },
    dataset: { total: 76, first: '1970-01-01T00:00:10.000Z', last: '1970-01-01T00:01:37.000Z' },
  };
  expect(await ask()).toEqual(answer);
  await store.reopen();
  await expectNoLeftovers(store);
  expect([await ask(), await blocksOf(store)]).toEqual([answer, blocks]);
  await store.engine.compact();
  expect([await ask(), tombstonesOf(store)]).toEqual([answer, [0]]);
  await expectNoLeftovers(store);
});

test('a tombstone does not hide the events that arrive later, even once they are merged', async () => {
  const store = await TestStore.open();
  await store.load(times(10, (userId) => ({ timestamp: 1, userId })));
  await remove(store, { userId: { eq: 3 } });
  await store.ingest(times(2, () => ({ timestamp: 1, userId: 3 })));
  expect([tombstonesOf(store), await total(store, 'userId: 3')]).toEqual([[1], 2]);
  await store.engine.compact();
  expect([tombstonesOf(store), await total(store, 'userId: 3')]).toEqual([[0], 2]);
});

const LONG_MAX = '9223372036854775807';
const LONG_MIN = '-9223372036854775808';

// A filter is stored as the edges of its ranges, and the edge after the greatest value is not itself a value.
test.each([
  ['Long', { eq: LONG_MAX }, [LONG_MAX], [LONG_MIN, 0, '9223372036854775806']],
  ['Long', { lte: LONG_MIN }, [LONG_MIN], ['-9223372036854775807', 0, LONG_MAX]],
  ['Int', { in: [-(2 ** 31), 2 ** 31 - 1] }, [-(2 ** 31), 2 ** 31 - 1], [null, 0, 1]],
  ['Boolean', { eq: true }, [true], [null, false]],
  ['String', { eq: null }, [null], ['', '\0']],
  ['String', { startsWith: '\ud7ff' }, ['\ud7ff', '\ud7ffa'], ['\ue000', '\ufffd', '😀']],
  ['String', { startsWith: 'a\u{10ffff}' }, ['a\u{10ffff}', 'a\u{10ffff}a'], ['a\ufffd', 'a😀', 'b']],
])('a tombstone on a %s with %j means the same after a restart', async (type, condition, removed, kept) => {
  const store = await TestStore.open({ sdl: dataset(`key: ${type}`) });
  await store.load([...removed, ...kept].map((key) => ({ timestamp: 1, key })));
  expect(await remove(store, { key: condition })).toBe(removed.length);
  expect(tombstonesOf(store)).toEqual([1]);
  for (const change of [() => undefined, () => store.reopen(), () => store.engine.compact()]) {
    await change();
    expect(await totalsBy(store, 'key')).toEqual(kept.map((key) => [key, 1]));
  }
});

test('a tombstone from before a dimension was added, and one that names it, both hold', async () => {
  const store = await TestStore.open({ sdl: dataset('user: Int') });
  await store.load(times(10, (user) => ({ timestamp: 1, user })));
  await remove(store, { user: { lt: 2 } });
  await store.reopen({ sdl: dataset('plan: String user: Int') });
  expect(await remove(store, { or: [{ plan: { eq: 'free' } }, { plan: { isNull: true }, user: { gt: 7 } }] })).toBe(2);
  expect(tombstonesOf(store)).toEqual([2]);
  for (const change of [() => store.reopen(), () => store.engine.compact()]) {
    await change();
    expect([await totalsBy(store, 'plan'), await total(store, 'user: 9')]).toEqual([[[null, 6]], 0]);
  }
});
