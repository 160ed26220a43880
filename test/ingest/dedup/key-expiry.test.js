import { expect, onTestFinished, test, vi } from 'vitest';
import { KEYS } from '../../../src/catalog/keys.js';
import { prefixRange } from '../../../src/model/values/key-codec.js';
import { eventually } from '../../support/cli.js';
import { TestStore } from '../../support/store.js';
import { csv, total } from '../support.js';

test('a key lasts 32 days, a file ten years, and then their records are deleted', async () => {
  onTestFinished(() => vi.useRealTimers());
  vi.setSystemTime('2030-01-01T00:00:00Z');
  const store = await TestStore.open();
  const file = store.file(csv(0, 10));
  await store.ingest([{ timestamp: 1 }], 'live');
  await store.loadFiles([file], { key: 'file' });
  vi.setSystemTime('2030-02-01T23:59:59Z');
  expect((await store.ingest([{ timestamp: 1 }], 'live')).duplicates).toBe(1);
  vi.setSystemTime('2030-02-02T00:00:00Z');
  expect((await store.ingest([{ timestamp: 1 }], 'live')).accepted).toBe(1);
  expect((await store.loadFiles([file], { key: 'file' })).skipped).toEqual([file]);
  expect(await total(store)).toBe(12);

  vi.setSystemTime('2040-02-02T00:00:00Z');
  await store.reopen();
  await eventually(async () => {
    const kept = [];
    for (const kind of [KEYS.idempotencyRecords, KEYS.expiries])
      for await (const [key] of store.engine.catalog.store.scan(prefixRange(kind))) kept.push(key);
    expect(kept).toEqual([]);
  });
});
