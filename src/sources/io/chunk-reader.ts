// Reads a stream of bytes with look-ahead, deadlines and cancellation.

/** What `next` gives when its deadline passes first. The chunk is not lost: a later call gets it. */
export const IDLE = Symbol('idle');

export class ChunkReader implements AsyncIterable<Buffer> {
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #signal: AbortSignal | undefined;
  readonly #ahead: Buffer[] = [];
  #awaited: Promise<IteratorResult<Buffer>> | undefined;
  #hasEnded = false;

  constructor(chunks: AsyncIterable<Buffer>, signal?: AbortSignal) {
    this.#chunks = chunks[Symbol.asyncIterator]();
    this.#signal = signal;
  }

  /** Whether the source has given its last byte. Bytes that were peeked at may remain. */
  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  /** The next chunk, or undefined at the end. The deadline is on the clock of `performance.now()`. */
  async next(deadlineMs = Infinity): Promise<Buffer | typeof IDLE | undefined> {
    this.#signal?.throwIfAborted();
    return this.#ahead.shift() ?? this.#pull(deadlineMs);
  }

  /** At least `bytes` of what lies ahead, unless the end or the deadline comes first. Consumes nothing. */
  async peek(bytes: number, deadlineMs = Infinity): Promise<Buffer> {
    let held = this.#ahead.reduce((sum, chunk) => sum + chunk.length, 0);
    while (held < bytes) {
      const chunk = await this.#pull(deadlineMs);
      if (chunk === undefined || chunk === IDLE) break;
      this.#ahead.push(chunk);
      held += chunk.length;
    }
    if (this.#ahead.length > 1) this.#ahead.push(Buffer.concat(this.#ahead.splice(0)));
    return this.#ahead[0] ?? Buffer.alloc(0);
  }

  /** Consumes bytes that the last `peek` gave. */
  skip(bytes: number): void {
    if (bytes > 0) this.#ahead[0] = this.#ahead[0].subarray(bytes);
  }

  /** Closes the source without waiting, since a source that is blocked in a read might never respond. */
  close(): void {
    this.#chunks.return?.().catch(() => {});
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      for (let chunk = await this.next(); chunk !== undefined; chunk = await this.next()) yield chunk as Buffer;
    } finally {
      this.close();
    }
  }

  async #pull(deadlineMs: number): Promise<Buffer | typeof IDLE | undefined> {
    if (this.#hasEnded) return undefined;
    this.#signal?.throwIfAborted();
    this.#awaited ??= this.#chunks.next();
    const { promise: interrupted, stop } = interruption(deadlineMs, this.#signal);
    const result = await Promise.race([this.#awaited, interrupted]).finally(stop);
    if (result === IDLE) return IDLE;
    this.#awaited = undefined;
    this.#hasEnded = result.done === true;
    return result.done ? undefined : result.value;
  }
}

function interruption(deadlineMs: number, signal?: AbortSignal): { promise: Promise<typeof IDLE>; stop(): void } {
  let stop = (): void => {};
  const promise = new Promise<typeof IDLE>((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    const waitMs = Math.max(deadlineMs - performance.now(), 0);
    const timer = waitMs === Infinity ? undefined : setTimeout(resolve, waitMs, IDLE);
    signal?.addEventListener('abort', abort);
    stop = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    };
  });
  return { promise, stop };
}
