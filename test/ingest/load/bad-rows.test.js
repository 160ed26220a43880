import { expect, test } from 'vitest';
import { rows } from '../../support/cli.js';
import { TestStore } from '../../support/store.js';
import { BAD_ROW, csv, expectNoLeftovers, total } from '../support.js';

test('a bad row in a late split of a later file is reported with its line, and nothing is published', async () => {
  const store = await TestStore.open({ splitBytes: 500 });
  const good = store.file(csv(0, 300), 'good.csv');
  const bad = store.file(`${csv(300, 800)}\n800,x7,1\n${rows(801, 900)}${BAD_ROW}`, 'bad.csv');
  await expect(store.loadFiles([good, bad])).rejects.toThrow(/bad\.csv, line 503: column "userId": "x7" is not/);
  expect(await total(store)).toBe(0);
  await expectNoLeftovers(store);
  expect(await store.loadFiles([good])).toMatchObject({ events: 300, skipped: [] });
});

test('rejected rows come in order with their positions, and the rest is loaded', async () => {
  const store = await TestStore.open({ splitBytes: 500 });
  const a = store.file(`${csv(0, 200)}${BAD_ROW}${rows(200, 400)}7\n`);
  const b = store.file('{"timestamp":1}\n{"timestamp":\n{"timestamp":2}\n');
  const rejected = [];
  const result = await store.loadFiles([a, b], {}, { onRejected: async (records) => rejected.push(...records) });
  expect(rejected.map(({ file, position, text }) => [file, position, text])).toEqual([
    [a, 202, 'soon,1,1'],
    [a, 403, '7'],
    [b, 2, '{"timestamp":'],
  ]);
  expect(result).toMatchObject({ events: 402, rejected: 3 });
  expect(await total(store)).toBe(402);
});
