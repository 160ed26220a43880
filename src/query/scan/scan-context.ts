// The context that a scan runs in, and the time slicer that makes it yield to other requests.
import { setImmediate } from 'node:timers/promises';
import type { BlockCache } from '../../catalog/blocks/block-cache.js';
import type { Manifest } from '../../catalog/version/manifest.js';
import { limitExceeded, TallyError } from '../../util/errors.js';
import type { ValueIdCache } from '../aggregates/value-ids.js';

/** The longest that a request keeps the thread before others get a turn. */
const TURN_MS = 2;

/** Shares the thread among requests, and ends those that were given up or ran too long. */
export class TimeSlicer {
  readonly #timeoutMs: number;
  readonly #isAbandoned: () => boolean;
  readonly #deadlineMs: number;
  #turnEndMs: number;
  #pause: Promise<void> | undefined;

  constructor(timeoutMs = Infinity, isAbandoned: () => boolean = () => false) {
    const nowMs = performance.now();
    this.#timeoutMs = timeoutMs;
    this.#isAbandoned = isAbandoned;
    this.#deadlineMs = nowMs + timeoutMs;
    this.#turnEndMs = nowMs + Math.min(TURN_MS, timeoutMs);
  }

  get shouldYield(): boolean {
    return performance.now() > this.#turnEndMs;
  }

  /**
   * Lets other requests run. All scans of one request share a turn, so many aliases get no more of the thread.
   * `remedy` says what the client can do if the time is up.
   */
  async yield(remedy: () => string): Promise<void> {
    this.#pause ??= setImmediate().then(() => {
      this.#pause = undefined;
      this.#turnEndMs = performance.now() + TURN_MS;
    });
    await this.#pause;
    if (this.#isAbandoned()) throw new TallyError('UNAVAILABLE', 'The client has left.');
    if (performance.now() > this.#deadlineMs) {
      throw limitExceeded(
        `The query ran for more than ${this.#timeoutMs / 1000} s. ${remedy()}, or raise --query-timeout.`,
      );
    }
  }
}

/** What a scan needs. Whoever makes it keeps the version retained until the scans are done. */
export interface ScanContext {
  readonly manifest: Manifest;
  readonly cache: BlockCache;
  readonly valueIds: ValueIdCache;
  readonly timeSlicer: TimeSlicer;
  readonly adjustCost?: (cost: number) => number;
}
