// Many short strings of bytes in one buffer. Event ids and dictionaries take this form, so that moving millions of them
// makes no JavaScript strings and no garbage.
import { allocate, allocateBytes } from './arena.js';

/** String `s` is the bytes from `offsets[s]` up to `offsets[s + 1]`. */
export interface ByteStrings {
  readonly bytes: Uint8Array;
  readonly offsets: Uint32Array;
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** For a few bytes, this is several times faster than `set` on a subarray. */
export function copyBytes(from: DataView, start: number, end: number, to: DataView, at: number): void {
  for (; start + 4 <= end; start += 4, at += 4) to.setInt32(at, from.getInt32(start, true), true);
  for (; start < end; start++, at++) to.setUint8(at, from.getUint8(start));
}

/** The bytes of the strings in [start, end), one after another. */
export function bytesOf({ bytes, offsets }: ByteStrings, start = 0, end = offsets.length - 1): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset + offsets[start], offsets[end] - offsets[start]);
}

/** The strings at `positions`, in that order. */
export function gatherStrings({ bytes, offsets }: ByteStrings, positions: Uint32Array): ByteStrings {
  const starts = allocate(Uint32Array, positions.length);
  const gathered = allocate(Uint32Array, positions.length + 1);
  gathered[0] = 0;
  for (let index = 0, size = 0; index < positions.length; index++) {
    const start = offsets[positions[index]];
    size += offsets[positions[index] + 1] - start;
    starts[index] = start;
    gathered[index + 1] = size;
  }
  const strings = { bytes: allocate(Uint8Array, gathered[positions.length]), offsets: gathered };
  copyStrings(viewOf(bytes), starts, viewOf(strings.bytes), gathered);
  return strings;
}

function copyStrings(from: DataView, starts: Uint32Array, to: DataView, offsets: Uint32Array): void {
  for (let index = 0; index < starts.length; index++)
    copyBytes(from, starts[index], starts[index] + offsets[index + 1] - offsets[index], to, offsets[index]);
}

export function concatStrings(parts: readonly ByteStrings[]): ByteStrings {
  if (parts.length === 1) return parts[0];
  let count = 0;
  let size = 0;
  for (const { offsets } of parts) {
    count += offsets.length - 1;
    size += offsets[offsets.length - 1] - offsets[0];
  }
  const joined = { bytes: allocate(Uint8Array, size), offsets: allocate(Uint32Array, count + 1) };
  joined.offsets[0] = 0;
  let last = 0;
  for (const { bytes, offsets } of parts) {
    const shift = joined.offsets[last] - offsets[0];
    joined.bytes.set(bytes.subarray(offsets[0], offsets[offsets.length - 1]), joined.offsets[last]);
    for (let index = 1; index < offsets.length; index++) joined.offsets[++last] = offsets[index] + shift;
  }
  return joined;
}

/** Collects strings. To add one, write it into `reserve`'s buffer at `size`, and pass its end to `close`. */
export class ByteStringsBuilder {
  length = 0;
  /** The bytes of all strings so far. */
  size = 0;
  #bytes: Buffer;
  #offsets: Uint32Array;

  constructor(expectedLength: number, expectedSize: number) {
    this.#bytes = allocateBytes(expectedSize);
    this.#offsets = allocate(Uint32Array, expectedLength + 1);
    this.#offsets[0] = 0;
  }

  reserve(bytes: number): Buffer {
    if (this.size + bytes > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(2 * (this.size + bytes));
      this.#bytes.copy(larger, 0, 0, this.size);
      this.#bytes = larger;
    }
    return this.#bytes;
  }

  /** Gives the string's number. */
  close(end: number): number {
    if (this.length + 1 === this.#offsets.length) {
      const larger = new Uint32Array(2 * this.#offsets.length);
      larger.set(this.#offsets);
      this.#offsets = larger;
    }
    this.size = end;
    this.#offsets[++this.length] = end;
    return this.length - 1;
  }

  finish(): ByteStrings {
    return { bytes: this.#bytes, offsets: this.#offsets.subarray(0, this.length + 1) };
  }
}
