import { expect, test, vi } from 'vitest';
import { TestStore } from '../../support/store.js';
import { csv, expectNoLeftovers, total } from '../support.js';

/** Terminates the workers as soon as they are given a task that `shouldKill` picks. */
function killWorkers(store, shouldKill) {
  const { threads: pool } = store.engine.writer().services.pool;
  const run = pool.run.bind(pool);
  const deaths = [];
  const spy = vi.spyOn(pool, 'run').mockImplementation((task, options) => {
    const dies = shouldKill(task.name);
    // A running thread could finish the task before it is killed, so kill those first, then any that the task starts.
    if (dies) for (const thread of pool.threads) thread.terminate();
    const outcome = run(task, options);
    outcome.catch(() => deaths.push(task.name));
    if (dies) for (const thread of pool.threads) thread.terminate();
    return outcome;
  });
  return { deaths, stop: () => spy.mockRestore() };
}

test('a task whose worker died is run again, and counts once', async () => {
  const store = await TestStore.open({ workers: 1, splitBytes: 100_000 });
  const tasksToKill = new Set(['parse', 'shuffle', 'merge']);
  const { deaths } = killWorkers(store, (name) => tasksToKill.delete(name));
  await store.loadFiles([store.file(csv(0, 30_000))], { targetRows: 10_000 });
  expect(deaths.length).toBeGreaterThan(0);
  expect((await store.getCount('granularity: MINUTE', 'count')).count).toEqual(Array(500).fill(60));
  await expectNoLeftovers(store);
});

test('a task that keeps killing its worker fails the load, and the next load works', async () => {
  const store = await TestStore.open({ workers: 1 });
  const file = store.file(csv(0, 30_000));
  const { stop } = killWorkers(store, (name) => name === 'parse');
  await expect(store.loadFiles([file])).rejects.toThrow(/A worker died 3 times in the parse step/);
  await expectNoLeftovers(store);
  stop();
  await store.loadFiles([file]);
  expect(await total(store)).toBe(30_000);
});
