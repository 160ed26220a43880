import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { backUp } from '../../../src/engine/admin/backup.js';
import { restore } from '../../../src/engine/admin/restore.js';
import { verifyStore } from '../../../src/engine/admin/verify.js';
import { total } from '../../ingest/support.js';
import { interposed, Pause } from '../../support/interposed-store.js';
import { recordsUnder } from '../../support/records.js';
import { scratchFolder, TestStore, times } from '../../support/store.js';

const users = (count, timestamp) => times(count, (userId) => ({ timestamp, userId, serviceId: userId % 3 }));
const restoreInto = (dataDir, bytes) => restore({ dataDir }, Readable.from([bytes]), 'a.backup');

async function filledStore(options) {
  const store = await TestStore.open({ blockRows: 4, ...options });
  for (const timestamp of [1, 2]) await store.load(users(10, timestamp));
  await store.ingest(users(5, 3), 'a key');
  return store;
}

test('a backup holds one instant, with its keys and loaded files, whatever is written and merged meanwhile', async () => {
  const pause = new Pause();
  const readsBlocks = (name, keys) => name === 'getMany' && keys[0]?.subarray(1, 3).equals(Buffer.from('b\0'));
  const store = await filledStore();
  const { catalog } = store.engine;
  const paused = pause.at(readsBlocks);
  const backingUp = buffer(backUp({ store: interposed(catalog.store, pause.before), retain: () => catalog.retain() }));
  await paused;
  await store.ingest(users(7, 4), 'a later key');
  await store.engine.compact();
  pause.resume();

  const dataDir = join(scratchFolder(), 'copy');
  expect(await restoreInto(dataDir, await backingUp)).toMatchObject({ events: 25, segments: 2, problems: [] });
  const copy = await TestStore.open({ dataDir });
  expect((await copy.ingest(users(5, 3), 'a key')).accepted).toBe(0);
  expect((await copy.load(users(10, 1))).events).toBe(0);
  expect((await copy.ingest(users(7, 4), 'a later key')).accepted).toBe(7);
  expect(await total(copy, 'serviceId: 1')).toBe(await total(store, 'serviceId: 1'));
});

test('a damaged backup is refused and leaves the store empty, and a full store is never overwritten', async () => {
  const bytes = await buffer(backUp((await filledStore()).engine.catalog));
  const dataDir = join(scratchFolder(), 'copy');
  const flipped = Buffer.from(bytes);
  flipped[bytes.length - 50] ^= 1;
  await expect(restoreInto(dataDir, flipped)).rejects.toThrow('The backup a.backup fails its checksum.');
  await expect(restoreInto(dataDir, bytes.subarray(0, -1))).rejects.toThrow('The backup a.backup is cut short.');
  await expect(restoreInto(dataDir, Buffer.from('timestamp\n'))).rejects.toThrow('a.backup is not a backup.');
  await expect(TestStore.open({ dataDir, mustExist: true })).rejects.toThrow('There is no store in that place');
  expect((await restoreInto(dataDir, bytes)).events).toBe(25);
  await expect(restoreInto(dataDir, bytes)).rejects.toThrow('The store is not empty.');
  expect(await total(await TestStore.open({ dataDir }))).toBe(25);
});

test.each([
  ['is missing', 'b', ([first]) => ({ remove: [first.key] })],
  ['fails its checksum', 'b', (all) => ({ put: [[all.at(-1).key, all.at(-1).value.fill(9, 5, 6)]] })],
  ['is not the block that belongs there', 'b', ([, first, second]) => ({ put: [[first.key, second.value]] })],
  ['"receipt" fails its checksum', 'receipt', ([first]) => ({ put: [[first.key, first.value.fill(9, 5, 6)]] })],
])('verify finds a record that %s, even if it is cached', async (problem, kind, damage) => {
  const store = await filledStore();
  const { catalog } = store.engine;
  await store.getCount('', 'groups(by: [userId, serviceId]) { otherTotal }');
  expect((await verifyStore(catalog)).problems).toEqual([]);
  await catalog.store.commit(damage(await recordsUnder(catalog.store, kind)));
  expect((await verifyStore(catalog)).problems).toEqual([expect.stringContaining(problem)]);
});
