// Makes tests that open hundreds of engines quick.
import { onTestFinished, vi } from 'vitest';
import { WorkerPool } from '../../src/ingest/build/worker-pool.js';

/** Runs worker tasks on this thread until the test ends, because starting threads would dominate the run time. */
export function runTasksInline() {
  const { run } = WorkerPool.prototype;
  const spy = vi.spyOn(WorkerPool.prototype, 'run').mockImplementation(function (request) {
    return run.call(this, request, true);
  });
  onTestFinished(() => spy.mockRestore());
}
