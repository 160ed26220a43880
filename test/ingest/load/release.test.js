import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { TestStore } from '../../support/store.js';
import { csv, streamOf, submit } from '../support.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

test("a load that has ended lets go of its input, though its sender's signal lives on", async () => {
  const store = await TestStore.open({ workers: 1 });
  const sender = new AbortController();
  const load = async (from) => {
    const input = streamOf(csv(from, from + 10));
    await submit(store, [input], {}, { signal: sender.signal }).outcome;
    return new WeakRef(input);
  };
  const first = await load(0);
  await load(10);
  await vi.waitFor(
    () => {
      collectGarbage();
      expect(first.deref()).toBeUndefined();
    },
    { timeout: 20_000, interval: 200 },
  );
  expect(sender.signal.aborted).toBe(false);
});
