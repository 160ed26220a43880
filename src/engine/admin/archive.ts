// The backup file format. It holds raw store entries, and is the same for every kind of store:
//
//   "tallyql backup 1\n" | (key size: u32le | value size: u32le | key | value)* | 0: u64 | SHA-256 of all before
import { createHash } from 'node:crypto';
import { ChunkReader } from '../../sources/io/chunk-reader.js';
import type { Entry } from '../../store/store.js';
import { badInput, TallyError } from '../../util/errors.js';

const MAGIC = 'tallyql backup ';
const HEADER = Buffer.from(`${MAGIC}1\n`);
const SIZES_BYTES = 8;
const DIGEST_BYTES = 32;
const CHUNK_BYTES = 2 ** 20;
/** Far above any real entry, so that a damaged size is refused before it is read into memory. */
const ENTRY_BYTES_MAX = 2 ** 29;

export async function* writeArchive(entries: AsyncIterable<Entry>): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  let parts: Buffer[] = [HEADER];
  let bytes = 0;
  const flush = (): Buffer => {
    const chunk = Buffer.concat(parts);
    [parts, bytes] = [[], 0];
    hash.update(chunk);
    return chunk;
  };
  for await (const [key, value] of entries) {
    const sizes = Buffer.alloc(SIZES_BYTES);
    sizes.writeUInt32LE(key.length);
    sizes.writeUInt32LE(value.length, 4);
    parts.push(sizes, key, value);
    bytes += key.length + value.length;
    if (bytes >= CHUNK_BYTES) yield flush();
  }
  parts.push(Buffer.alloc(SIZES_BYTES));
  yield flush();
  yield hash.digest();
}

/**
 * Yields a backup's entries. The checksum comes last, so they can be trusted only once the generator finishes without
 * an error. `name` identifies the file in errors.
 */
export async function* readArchive(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<Entry> {
  const damaged = (detail: string): TallyError =>
    new TallyError('DATA_CORRUPTED', `The backup ${name} ${detail}. Use another copy, or take a new backup.`);
  const reader = new ChunkReader(chunks);
  const hash = createHash('sha256');
  const take = async (length: number): Promise<Buffer> => {
    const bytes = (await reader.peek(length)).subarray(0, length);
    if (bytes.length < length) throw damaged('is cut short');
    reader.skip(length);
    hash.update(bytes);
    return bytes;
  };
  try {
    const header = (await reader.peek(HEADER.length)).subarray(0, HEADER.length);
    if (!header.toString().startsWith(MAGIC))
      throw badInput(
        `${name} is not a backup. Name a file that tallyql backup wrote; unpack it if you have compressed it.`,
      );
    if (!(await take(HEADER.length)).equals(HEADER))
      throw badInput(`${name} is from a newer tallyql. Upgrade tallyql.`);
    for (;;) {
      const sizes = await take(SIZES_BYTES);
      const [keyBytes, valueBytes] = [sizes.readUInt32LE(), sizes.readUInt32LE(4)];
      if (keyBytes === 0) break;
      if (keyBytes + valueBytes > ENTRY_BYTES_MAX) throw damaged('is damaged');
      const entry = await take(keyBytes + valueBytes);
      yield [entry.subarray(0, keyBytes), entry.subarray(keyBytes)];
    }
    const digest = hash.copy().digest();
    if (!digest.equals(await take(DIGEST_BYTES)) || (await reader.peek(1)).length > 0)
      throw damaged('fails its checksum');
  } finally {
    reader.close();
  }
}
