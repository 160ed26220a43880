// Limits the buckets, groups and distinct values that one request may hold in memory.
import { type Limits, raiseLimitHint } from '../model/limits.js';
import { formatCount, limitExceeded } from '../util/errors.js';
import type { PromiseOrValue } from '../util/promise-or-value.js';
import { DistinctAccumulator } from './aggregates/distinct.js';
import type { JobResult } from './aggregates/job.js';
import type { Series } from './plan/series.js';

const REQUEST_KEYS_MAX = 12_000_000;

function keysHeld({ accumulator, groups }: JobResult): number {
  return accumulator instanceof DistinctAccumulator ? accumulator.held : groups.size;
}

/** Shared by all query executions of a request. Each has limits of its own, but aliases could multiply those. */
export class QueryBudget {
  readonly seriesOfKey = new Map<string, PromiseOrValue<Series>>();
  readonly #counted = new Set<JobResult>();
  readonly #bucketsMax: number;
  #buckets = 0;
  #keys = 0;
  #queueTail: Promise<unknown> = Promise.resolve();

  constructor({ requestBuckets }: Limits) {
    this.#bucketsMax = requestBuckets;
  }

  takeBuckets(buckets: number): void {
    this.#buckets += buckets;
    if (this.#buckets <= this.#bucketsMax) return;
    throw limitExceeded(
      `The request's series have more than ${formatCount(this.#bucketsMax)} buckets in all. Use a coarser granularity, fewer groups or several requests, ${raiseLimitHint('requestBuckets')}`,
    );
  }

  /**
   * Runs a job whose size is unknown until it ends. Such jobs run one at a time, so only one can overshoot the limit.
   */
  runOpenEnded(run: () => Promise<JobResult>): Promise<JobResult> {
    const queued = this.#queueTail.then(async () => {
      if (this.#keys > REQUEST_KEYS_MAX) {
        throw limitExceeded(
          `The request meets more than ${formatCount(REQUEST_KEYS_MAX)} groups and distinct values in all. Narrow the filters, or use several requests.`,
        );
      }
      const result = await run();
      if (!this.#counted.has(result)) this.#keys += keysHeld(result);
      this.#counted.add(result);
      return result;
    });
    this.#queueTail = queued.catch(() => undefined);
    return queued;
  }
}
