// A run's id index: a hash table on disk that tells which of its blocks may hold an event id. The top bits of an id's
// high hash choose a bucket, and 16 bits of its low hash are its fingerprint there. A bucket has about 8 entries, so
// about one lookup in 8,000 names a block that turns out not to hold the id.
//
//   page = buckets: u32 | packed starts of the buckets | fingerprints: u16 each | packed block numbers | crc32
import { allocate } from '../arena.js';
import { ByteReader, ByteWriter } from './bytes.js';
import { PackedColumn } from './packed-column.js';
import { writePacked } from './packed-writer.js';

const BUCKET_ENTRIES = 8;
export const PAGE_BUCKETS = 2048;

export function bucketCountFor(ids: number): number {
  return Math.max(1, Math.ceil(ids / BUCKET_ENTRIES));
}

export function bucketOfHash(highHash: number, buckets: number): number {
  return Math.floor((highHash / 2 ** 32) * buckets);
}

export const fingerprintOf = (lowHash: number): number => lowHash >>> 16;

/** Entries of the index, in any order. */
export interface IdEntries {
  readonly buckets: Uint32Array;
  readonly fingerprints: Uint16Array;
  readonly blocks: Uint32Array;
}

/** The pages of the buckets in [first, end), in which all the entries must lie. `first` must begin a page. */
export function encodeIdPages(parts: readonly IdEntries[], first: number, end: number): Uint8Array[] {
  const starts = new Uint32Array(end - first + 1);
  for (const { buckets } of parts)
    for (let entry = 0; entry < buckets.length; entry++) starts[buckets[entry] - first + 1]++;
  for (let bucket = 1; bucket < starts.length; bucket++) starts[bucket] += starts[bucket - 1];
  const next = starts.slice();
  const fingerprints = allocate(Uint16Array, starts[end - first]);
  const blocks = allocate(Float64Array, fingerprints.length);
  for (const part of parts) {
    for (let entry = 0; entry < part.buckets.length; entry++) {
      const position = next[part.buckets[entry] - first]++;
      fingerprints[position] = part.fingerprints[entry];
      blocks[position] = part.blocks[entry];
    }
  }
  const pages: Uint8Array[] = [];
  for (let bucket = 0; bucket < end - first; bucket += PAGE_BUCKETS) {
    const pageStarts = starts.subarray(bucket, bucket + PAGE_BUCKETS + 1);
    const [from, to] = [pageStarts[0], pageStarts[pageStarts.length - 1]];
    const writer = new ByteWriter(Buffer.allocUnsafeSlow(128 + 2 * pageStarts.length + 4 * (to - from)));
    writer.uint32(pageStarts.length - 1);
    writePacked(
      writer,
      Float64Array.from(pageStarts, (start) => start - from),
    );
    const view = writer.reserve(2 * (to - from));
    for (let entry = from; entry < to; entry++)
      view.setUint16(writer.length + 2 * (entry - from), fingerprints[entry], true);
    writer.length += 2 * (to - from);
    writePacked(writer, blocks.subarray(from, to));
    writer.appendChecksum(0);
    pages.push(writer.finish());
  }
  return pages;
}

export class IdPage {
  readonly memoryBytes: number;
  readonly #entries: number;
  readonly #view: DataView;
  readonly #starts: Uint32Array;
  readonly #fingerprintsOffset: number;
  readonly #blocks: PackedColumn;

  constructor(bytes: Buffer, subject: string) {
    const reader = new ByteReader(bytes, subject);
    const buckets = reader.uint32();
    reader.check(buckets <= PAGE_BUCKETS);
    this.#view = reader.view;
    this.#starts = Uint32Array.from(new PackedColumn(reader, buckets + 1).toArray());
    this.#entries = this.#starts[buckets];
    this.#fingerprintsOffset = reader.skip(2 * this.#entries);
    this.#blocks = new PackedColumn(reader, this.#entries);
    reader.check(this.#starts.every((start) => start <= this.#entries));
    reader.end();
    this.memoryBytes = bytes.length + this.#starts.byteLength;
  }

  forEach(firstBucket: number, onEntry: (bucket: number, fingerprint: number, block: number) => void): void {
    for (let bucket = 0, entry = 0; entry < this.#entries; entry++) {
      while (this.#starts[bucket + 1] <= entry) bucket++;
      const fingerprint = this.#view.getUint16(this.#fingerprintsOffset + 2 * entry, true);
      onEntry(firstBucket + bucket, fingerprint, this.#blocks.at(entry));
    }
  }

  /** Calls `onMatch` with each block that may hold the id. `row` is only passed on. */
  find(bucket: number, fingerprint: number, row: number, onMatch: (row: number, block: number) => void): void {
    const view = this.#view;
    const offset = this.#fingerprintsOffset;
    const end = this.#starts[(bucket % PAGE_BUCKETS) + 1];
    for (let entry = this.#starts[bucket % PAGE_BUCKETS]; entry < end; entry++)
      if (view.getUint16(offset + 2 * entry, true) === fingerprint) onMatch(row, this.#blocks.at(entry));
  }
}
