// Writes and reads checksummed records, `payload | crc32(payload): u32`. Numbers are little-endian throughout.
import { crc32 } from 'node:zlib';
import { corrupted } from '../../util/errors.js';

const CHECKSUM_BYTES = 4;

export class ByteWriter {
  #bytes: Buffer<ArrayBuffer>;
  #view: DataView;
  length = 0;

  /** It writes into `bytes`, and into a buffer of its own once that is full. */
  constructor(bytes: Buffer<ArrayBuffer> = Buffer.allocUnsafe(1024)) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Makes room for `size` more bytes, and gives a view to write them through. The caller advances `length`. */
  reserve(size: number): DataView {
    if (this.length + size > this.#bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(this.length + size, 2 * this.#bytes.length));
      this.#bytes.copy(larger, 0, 0, this.length);
      this.#bytes = larger;
      this.#view = new DataView(larger.buffer);
    }
    return this.#view;
  }

  /** Appends that many bytes, and gives them to be filled in before anything else is written. */
  take(size: number): Uint8Array {
    this.reserve(size);
    this.length += size;
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + this.length - size, size);
  }

  uint8(number: number): void {
    this.reserve(1).setUint8(this.length++, number);
  }

  uint32(number: number): void {
    this.reserve(4).setUint32(this.length, number, true);
    this.length += 4;
  }

  float64(number: number): void {
    this.reserve(8).setFloat64(this.length, number, true);
    this.length += 8;
  }

  raw(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.#bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Writes `size: u32 | bytes`. */
  sized(bytes: Uint8Array): void {
    this.uint32(bytes.length);
    this.raw(bytes);
  }

  /** Appends the checksum of everything written since `start`. */
  appendChecksum(start: number): void {
    this.uint32(crc32(this.#bytes.subarray(start, this.length)));
  }

  finish(): Buffer<ArrayBuffer> {
    return this.#bytes.subarray(0, this.length);
  }
}

export function withChecksum(payload: Uint8Array): Buffer {
  const writer = new ByteWriter(Buffer.allocUnsafe(payload.length + CHECKSUM_BYTES));
  writer.raw(payload);
  writer.appendChecksum(0);
  return writer.finish();
}

/** The payload of a checksummed record. `subject` names the record if it is damaged. */
export function verifyChecksum(record: Buffer, subject: string): Buffer {
  const payloadBytes = record.length - CHECKSUM_BYTES;
  // Zero is the checksum of no bytes, so four zeroed bytes would otherwise pass.
  if (payloadBytes <= 0) throw corrupted(`${subject} is cut short`);
  const payload = record.subarray(0, payloadBytes);
  if (crc32(payload) !== record.readUInt32LE(payloadBytes)) throw corrupted(`${subject} fails its checksum`);
  return payload;
}

/** Reads a checksummed record. `view` includes the checksum, so a four-byte read may begin at any payload byte. */
export class ByteReader {
  readonly view: DataView;
  /** The same as `view`. Its subarrays are quicker to make than a Buffer's. */
  readonly bytes: Uint8Array;
  readonly #payload: Buffer;
  readonly #subject: string;
  #offset = 0;

  constructor(record: Buffer, subject: string) {
    this.#payload = verifyChecksum(record, subject);
    this.#subject = subject;
    this.view = new DataView(record.buffer, record.byteOffset, record.length);
    this.bytes = new Uint8Array(record.buffer, record.byteOffset, record.length);
  }

  /** Steps over `size` bytes, and gives their offset. */
  skip(size: number): number {
    this.check(this.#offset + size <= this.#payload.length);
    this.#offset += size;
    return this.#offset - size;
  }

  uint8(): number {
    return this.view.getUint8(this.skip(1));
  }

  uint32(): number {
    return this.view.getUint32(this.skip(4), true);
  }

  float64(): number {
    return this.view.getFloat64(this.skip(8), true);
  }

  sized(): Buffer {
    const start = this.skip(this.uint32());
    return this.#payload.subarray(start, this.#offset);
  }

  check(isWellFormed: boolean): void {
    if (!isWellFormed) throw corrupted(`${this.#subject} is malformed`);
  }

  end(): void {
    this.check(this.#offset === this.#payload.length);
  }
}

/** A Buffer comes out of another thread as a plain Uint8Array. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
