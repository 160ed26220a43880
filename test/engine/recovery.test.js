import { join } from 'node:path';
import { expect, test } from 'vitest';
import { blockKey } from '../../src/catalog/keys.js';
import { encodeKey } from '../../src/model/values/key-codec.js';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { orphanRuns, recordsUnder } from '../support/records.js';
import { TestStore } from '../support/store.js';

const corrupted = expect.objectContaining({ code: 'DATA_CORRUPTED' });

async function filledStore() {
  const store = await TestStore.open();
  await store.load([
    { timestamp: 1, userId: 1 },
    { timestamp: 2, userId: 2 },
  ]);
  await store.ingest([{ timestamp: 3, userId: 1 }]);
  return store;
}

async function tamper(store, change) {
  await store.close();
  const raw = await RocksDbStore.open(join(store.folder, 'data', 'rocksdb'));
  await raw.commit(await change(raw));
  await raw.close();
}

test('a store of a newer format is refused', async () => {
  const store = await filledStore();
  await tamper(store, () => ({ put: [[encodeKey(['format']), Buffer.from('3')]] }));
  await expect(store.reopen()).rejects.toThrow(
    'The store has format 3, and this tallyql reads formats up to 2. Upgrade tallyql.',
  );
});

test('blocks that were never committed are swept at the next start', async () => {
  const store = await filledStore();
  const { sweeper, catalog } = store.engine.writer().services;
  await sweeper.markPending('Event', ['lost.0'], catalog.begin());
  await store.engine.catalog.store.putMany([[blockKey('lost.0', 0, 0), Buffer.from('left behind')]]);
  expect(await orphanRuns(store.engine)).toEqual(['lost.0']);
  await store.reopen();
  await store.engine.writer().services.sweeper.idle();
  expect(await orphanRuns(store.engine)).toEqual([]);
  expect(await store.getCount('userId: 1')).toEqual({ total: 2 });
});

test.each(['state', 'definitions', 'run', 'log'])(
  'a damaged or missing %s record stops the store from opening',
  async (kind) => {
    for (const damage of [
      ({ key }) => ({ remove: [key] }),
      ({ key, value }) => ({ put: [[key, value.fill(0x55, 5, 6)]] }),
    ]) {
      const store = await filledStore();
      await tamper(store, async (raw) => damage((await recordsUnder(raw, kind))[0]));
      await expect(store.reopen()).rejects.toThrow(corrupted);
    }
  },
);

test('a damaged block is an error, never a number', async () => {
  const store = await filledStore();
  await tamper(store, async (raw) => ({
    put: (await recordsUnder(raw, 'b')).map(({ key, value }) => [key, value.fill(0x55, 6, 7)]),
  }));
  await store.reopen();
  const { data, errors } = await store.request('{ getCount(userId: 1) { total } }');
  expect([data, errors[0].extensions.code]).toEqual([null, 'DATA_CORRUPTED']);
});
