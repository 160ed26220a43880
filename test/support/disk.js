// Searches a store's files, for assertions about what is left on disk.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';

/** The ways in which a store may write the text: as it is, as the bytes of a UUID, or inside longer base64. */
function spellingsOf(text) {
  const uuid = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.exec(text)?.[0];
  const inBase64 = [0, 1, 2].map((skipped) => {
    const bytes = Buffer.from(text).subarray(skipped);
    return bytes.toString('base64', 0, bytes.length - (bytes.length % 3));
  });
  return [text, ...inBase64, ...(uuid ? [Buffer.from(uuid.replaceAll('-', ''), 'hex')] : [])];
}

/**
 * What comes just before a value in RocksDB's files, in hexadecimal. In a table it is the key's type and sequence number.
 * In the log it is the number that ends a block's key, and then the value's length.
 */
const BEFORE_VALUE = [/(?=(01.{6}0{8}))/g, /(?=(02800{10}.{4}(?:[89a-f].)*[0-7].))/g];

/** The dictionary pages in a file, decompressed, whether or not the store still lists them. */
function pagesIn(file) {
  const hex = file.toString('hex');
  const matches = BEFORE_VALUE.flatMap((pattern) => [...hex.matchAll(pattern)]).filter(({ index }) => index % 2 === 0);
  return matches.flatMap(({ index, 1: before }) => {
    try {
      return [brotliDecompressSync(file.subarray((index + before.length) / 2), { maxOutputLength: 2 ** 20 })];
    } catch {
      return [];
    }
  });
}

/** Those of the texts that some file holds. They must be too long to occur by chance. */
export function textsOnDisk({ folder }, texts) {
  const files = readdirSync(join(folder, 'data'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name)))
    .flatMap((file) => [file, ...pagesIn(file)]);
  return texts.filter((text) => spellingsOf(text).some((spelling) => files.some((file) => file.includes(spelling))));
}
