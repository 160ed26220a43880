// Opens the stores in test/fixtures for the compatibility tests.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { TestStore } from '../support/store.js';
import { fixture, WRITTEN_MS } from './baseline.js';

/** Opens a copy of a store in test/fixtures, a day after it was written. */
export async function openFixture(name, options = {}) {
  vi.useFakeTimers({ toFake: ['Date'], now: WRITTEN_MS + 86_400_000 });
  onTestFinished(() => vi.useRealTimers());
  const store = new TestStore();
  onTestFinished(() => store.close());
  cpSync(fixture(name), join(store.folder, 'data'), { recursive: true });
  await store.reopen({ workers: 1, ...options });
  return store;
}
