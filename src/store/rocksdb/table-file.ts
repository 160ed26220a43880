// Verifies the checksums of a RocksDB table file, which the binding has no call for. Iterators parse data blocks
// unverified, as RocksDB does a table's metaindex and properties, and a damaged length there fails an assertion and
// aborts the process.
//
//   table     = data blocks | filter | index | properties | metaindex | footer
//   block     = bytes | kind: u8 | masked crc32c of both: u32le
//   index     = (0 | key size: varint | key | handle)* | where each entry starts: u32le* | their number: u32le
//   metaindex = among others: "rocksdb.properties" | handle
//   footer    = kind of checksum: u8 | metaindex handle | index handle | padding | version: u32le | magic: u64
//   handle    = offset: varint | size of the block's bytes: varint
import { type FileHandle, open } from 'node:fs/promises';
import { crc32c } from './crc32c.js';

const FOOTER_BYTES = 53;
const MAGIC = Buffer.from('f7cff485b741e288', 'hex');
const VERSION = 4;
const CRC32C_KIND = 1;
const PROPERTIES = 'rocksdb.properties';
const TRAILER_BYTES = 5;
const MASK_DELTA = 0xa282ead8;
const READ_BYTES = 2 ** 20;

interface Handle {
  readonly start: number;
  /** The offset just past the block's trailer. */
  readonly end: number;
}

class Varints {
  readonly #bytes: Buffer;
  offset: number;

  constructor(bytes: Buffer, offset: number) {
    this.#bytes = bytes;
    this.offset = offset;
  }

  next(): number {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.#bytes[this.offset++] ?? 0;
      number += (byte & 127) * scale;
      if (byte < 128) return number;
    }
  }

  handle(): Handle {
    const start = this.next();
    return { start, end: start + this.next() + TRAILER_BYTES };
  }
}

function isIntact(block: Buffer): boolean {
  const crc = crc32c(block.subarray(0, -4));
  return (((crc >>> 15) | (crc << 17)) + MASK_DELTA) >>> 0 === block.readUInt32LE(block.length - 4);
}

async function read(file: FileHandle, { start, end }: Handle): Promise<Buffer> {
  return (await file.read(Buffer.alloc(end - start), 0, end - start, start)).buffer;
}

/** Returns undefined if the block is damaged. */
async function readBlock(file: FileHandle, handle: Handle, fileBytes: number): Promise<Buffer | undefined> {
  const block = handle.end <= fileBytes ? await read(file, handle) : undefined;
  return block && isIntact(block) ? block : undefined;
}

/** Verifies the parts that RocksDB parses when it opens the table, and returns the index's handle. */
async function checkMetadata(file: FileHandle, size: number): Promise<Handle | 'unfinished' | 'damaged'> {
  const footer = await read(file, { start: Math.max(0, size - FOOTER_BYTES), end: size });
  if (size < FOOTER_BYTES || !footer.subarray(-MAGIC.length).equals(MAGIC)) return 'unfinished';
  if (footer[0] !== CRC32C_KIND || footer.readUInt32LE(FOOTER_BYTES - MAGIC.length - 4) !== VERSION) return 'damaged';
  const handles = new Varints(footer, 1);
  const metaindex = await readBlock(file, handles.handle(), size);
  const properties = metaindex && new Varints(metaindex, metaindex.indexOf(PROPERTIES) + PROPERTIES.length).handle();
  const index = handles.handle();
  return properties && index.end <= size && (await readBlock(file, properties, size)) ? index : 'damaged';
}

/** Yields the data blocks that the index lists, then the filter block, which lies between them and the index. */
function* blocksBefore(index: Buffer, indexStart: number): Generator<Handle> {
  const countAt = index.length - TRAILER_BYTES - 4;
  const entriesEnd = countAt - 4 * index.readUInt32LE(countAt);
  let last = { start: 0, end: 0 };
  for (const entries = new Varints(index, 1); entries.offset < entriesEnd; entries.offset++) {
    const keyBytes = entries.next();
    entries.offset += keyBytes;
    last = entries.handle();
    yield last;
  }
  if (last.end < indexStart) yield { start: last.end, end: indexStart };
}

async function withFile(path: string, use: (file: FileHandle, size: number) => Promise<boolean>): Promise<boolean> {
  const file = await open(path);
  try {
    return await use(file, (await file.stat()).size);
  } finally {
    await file.close();
  }
}

/** A table that a crash left unfinished is safe: RocksDB refuses or ignores it. */
export function isSafeToOpen(path: string): Promise<boolean> {
  return withFile(path, async (file, size) => (await checkMetadata(file, size)) !== 'damaged');
}

export function isTableIntact(path: string): Promise<boolean> {
  return withFile(path, async (file, size) => {
    const indexHandle = await checkMetadata(file, size);
    const index = typeof indexHandle === 'object' && (await readBlock(file, indexHandle, size));
    if (!index) return false;
    let chunk: Buffer = Buffer.alloc(0);
    let chunkStart = 0;
    for (const { start, end } of blocksBefore(index, indexHandle.start)) {
      if (end > chunkStart + chunk.length)
        [chunk, chunkStart] = [await read(file, { start, end: Math.min(size, end + READ_BYTES) }), start];
      if (!isIntact(chunk.subarray(start - chunkStart, end - chunkStart))) return false;
    }
    return true;
  });
}
