// A pool of worker threads that start on demand and exit when idle. A task whose worker dies is retried.
import { Piscina } from 'piscina';
import { TallyError } from '../../util/errors.js';
import { type Outcome, runTask, type TaskRequest } from './worker.js';

const ATTEMPTS_MAX = 3;
const IDLE_TIMEOUT_MS = 10_000;
/** Workers run at a lower priority than the thread that answers queries, where the system allows it. */
const NICENESS = 10;
/** Matches the message, since an error's `code` is lost when it is sent from a worker. */
const DISK_FAULT = /^(ENOSPC|EDQUOT|EFBIG|EACCES|EROFS|EMFILE|EIO):/;
// A worker needs compiled JavaScript. This path resolves to it from `src` as well as from `dist`.
const WORKER_FILE = new URL('../../../dist/ingest/build/worker.js', import.meta.url).href;

export class WorkerPool {
  readonly size: number;
  readonly threads: Piscina<TaskRequest, Outcome>;
  readonly #attempts = new Set<AbortController>();

  constructor(size: number) {
    this.size = size;
    this.threads = new Piscina({
      filename: WORKER_FILE,
      minThreads: 0,
      maxThreads: size,
      idleTimeout: IDLE_TIMEOUT_MS,
      niceIncrement: NICENESS,
      // A worker that sleeps on an atomic never collects its garbage.
      atomics: 'disabled',
    });
    // Safe to ignore: a thread that dies while idle is replaced on demand, and a busy one rejects its task.
    this.threads.on('error', () => undefined);
    this.threads.on('workerDestroy', () => setImmediate(() => this.#restartIfStranded()));
  }

  /** With `isInline`, the task runs on this thread. */
  async run(request: TaskRequest, isInline = false): Promise<unknown> {
    const outcome = await (isInline ? runTask(request) : this.#attempt(request, 1));
    if ('output' in outcome) return outcome.output;
    const { code, error } = outcome;
    if (code) throw new TallyError(code, error.message);
    if (!DISK_FAULT.test(error.message)) throw error;
    throw new TallyError(
      'UNAVAILABLE',
      `Cannot use the store's scratch folder (${error.message}). Check the disk's space and permissions; --publish early needs less space.`,
    );
  }

  close(): Promise<void> {
    return this.threads.destroy();
  }

  /**
   * Aborts queued tasks, so that they are retried, if no thread is left. Piscina starts a thread only for a new task,
   * so they would otherwise wait forever.
   */
  #restartIfStranded(): void {
    if (this.threads.threads.length === 0) for (const attempt of [...this.#attempts]) attempt.abort();
  }

  async #attempt(request: TaskRequest, attempt: number): Promise<Outcome> {
    const stranded = new AbortController();
    this.#attempts.add(stranded);
    try {
      return await this.threads
        .run(request, { signal: stranded.signal })
        .finally(() => this.#attempts.delete(stranded));
    } catch (cause) {
      if (attempt < ATTEMPTS_MAX) return this.#attempt(request, attempt + 1);
      throw new TallyError(
        'UNAVAILABLE',
        `A worker died ${ATTEMPTS_MAX} times in the ${request.name} step: ${(cause as Error).message}. ` +
          'If memory ran out, lower --target-rows or --workers.',
        { cause },
      );
    }
  }
}
