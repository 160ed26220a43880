// Plays a history, and compares the store with the oracle after every step.
import { onTestFinished } from 'vitest';
import { WorkerPool } from '../../../src/ingest/build/worker-pool.js';
import { STEPS } from './steps.js';
import { World } from './world.js';

/** Starting a thread takes longer than a whole history, so until the test ends every store uses the same one. */
export function shareOneWorker() {
  const pool = new WorkerPool(1);
  const { run } = WorkerPool.prototype;
  // A spy would keep the arguments of every task.
  WorkerPool.prototype.run = run.bind(pool);
  onTestFinished(() => {
    WorkerPool.prototype.run = run;
    return pool.close();
  });
}

export async function play(history) {
  const world = new World(history);
  try {
    await world.withStore(async (store) => {
      world.store = store;
      for (const step of history.steps) {
        world.log.push(JSON.stringify(step));
        await STEPS[step.kind](world, step);
        await world.expectAnswers();
      }
      await world.expectNoOrphanRuns();
    });
  } catch (error) {
    error.message += `\n${world.definition.sdl}\n${world.log.join('\n')}`;
    throw error;
  }
}
