import { Piscina } from 'piscina';
import { TallyError } from '../../util/errors.js';
import type { Outcome, TaskRequest } from './worker.js';

const ATTEMPTS_MAX = 3;
const IDLE_TIMEOUT_MS = 10_000;
/** Workers give way to the thread that answers queries, where the system allows it. */
const NICENESS = 10;
/** An error's `code` does not survive the trip from a worker, but its message begins with it. */
const DISK_FAULT = /^(ENOSPC|EDQUOT|EFBIG|EACCES|EROFS|EMFILE|EIO):/;
// Node runs only JavaScript in a worker. This path finds it from `src` as well as from `dist`.
const WORKER_FILE = new URL('../../../dist/ingest/build/worker.js', import.meta.url).href;

/** Threads that start when there is work, and end when there has been none for a while. */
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
    // A thread that dies while idle is replaced on demand. One that dies at work rejects its task.
    this.threads.on('error', () => undefined);
    this.threads.on('workerDestroy', () => setImmediate(() => this.#restartIfStranded()));
  }

  async run(request: TaskRequest): Promise<unknown> {
    const outcome = await this.#attempt(request, 1);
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

  /** Piscina starts a thread only for a new task, so if the last one dies while starting, queued tasks wait for ever. */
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
