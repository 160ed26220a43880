import { expect, onTestFinished, test } from 'vitest';
import { RocksDbStore } from '../../src/store/rocksdb-store.js';
import { scratchFolder } from '../support/store.js';

const bytes = (...numbers) => Buffer.from(numbers);

async function open(folder = scratchFolder()) {
  const store = await RocksDbStore.open(folder);
  onTestFinished(() => store.close());
  return store;
}

async function keysOf(store, start = bytes(0), end = bytes(255)) {
  const keys = [];
  for await (const [key] of store.scan({ start, end })) keys.push([...key]);
  return keys;
}

test('ranges are half-open, and in the order of bytes', async () => {
  const store = await open();
  await store.putMany([bytes(200), bytes(2), bytes(1, 0), bytes(1)].map((key) => [key, bytes(9)]));
  expect(await keysOf(store, bytes(1), bytes(200))).toEqual([[1], [1, 0], [2]]);
  await store.deleteRange({ start: bytes(1, 0), end: bytes(200) });
  expect(await keysOf(store)).toEqual([[1], [200]]);
  expect(await store.getMany([bytes(2), bytes(1)])).toEqual([undefined, bytes(9)]);
});

test('of commits that expect the same value, one lands, and the others change nothing', async () => {
  const store = await open();
  const claim = (id) =>
    store.commit({
      expect: [[bytes(1), undefined]],
      put: [
        [bytes(1), bytes(id)],
        [bytes(id), bytes(id)],
      ],
    });
  expect(await Promise.all([claim(7), claim(8)])).toEqual([true, false]);
  expect(await store.commit({ expect: [[bytes(1), bytes(8)]], remove: [bytes(7)] })).toBe(false);
  expect(await keysOf(store)).toEqual([[1], [7]]);
});

test('a store that is open is refused, with the remedy', async () => {
  const folder = scratchFolder();
  await open(folder);
  await expect(RocksDbStore.open(folder)).rejects.toThrow(/is in use by another process\. Stop that one/);
});
