// Many growing lists of numbers. Each is a list of ever larger chunks, so growing copies nothing.

const CHUNK_LENGTH_MIN = 8;
const CHUNK_LENGTH_MAX = 32_768;
/** A chunk's view, and its place in its list. */
const CHUNK_BYTES = 100;

/** Cuts chunks from shared arrays, since making an array costs as much as filling a thousand places. */
export class ChunkPool {
  bytes = 0;
  #free = new Float64Array(0);
  #used = 0;

  take(length: number): Float64Array {
    if (this.#used + length > this.#free.length) {
      this.#free = new Float64Array(Math.max(length, Math.min(512 + 2 * this.#free.length, 4 * CHUNK_LENGTH_MAX)));
      this.#used = 0;
      this.bytes += this.#free.byteLength;
    }
    this.bytes += CHUNK_BYTES;
    this.#used += length;
    return this.#free.subarray(this.#used - length, this.#used);
  }
}

export class NumberChunks {
  length = 0;
  readonly #pool: ChunkPool;
  readonly #full: Float64Array[] = [];
  #last: Float64Array;
  #lastLength = 0;

  constructor(pool: ChunkPool, expectedLength = 0) {
    this.#pool = pool;
    this.#last = pool.take(Math.max(CHUNK_LENGTH_MIN, expectedLength));
  }

  /** Views of all the numbers. */
  get chunks(): Float64Array[] {
    return [...this.#full, this.#last.subarray(0, this.#lastLength)];
  }

  push(value: number): void {
    if (this.#lastLength === this.#last.length) this.#grow(1);
    this.#last[this.#lastLength++] = value;
    this.length++;
  }

  pushAll(values: Float64Array): void {
    if (this.#lastLength + values.length > this.#last.length) this.#grow(values.length);
    this.#last.set(values, this.#lastLength);
    this.#lastLength += values.length;
    this.length += values.length;
  }

  #grow(lengthMin: number): void {
    this.#full.push(this.#last.subarray(0, this.#lastLength));
    this.#last = this.#pool.take(Math.max(lengthMin, Math.min(this.length, CHUNK_LENGTH_MAX)));
    this.#lastLength = 0;
  }
}
