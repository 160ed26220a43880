// Undoes gzip and zstd, as streams.
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { badInput } from '../../util/errors.js';
import { zstdChunks } from '../../util/zstd.js';

const GUNZIP_CHUNK_BYTES = 256 * 1024;

export interface Compression {
  readonly name: string;
  /** Matches a file's first four bytes, in hexadecimal. */
  readonly magic: RegExp;
  unpack(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer>;
}

export const COMPRESSIONS: readonly Compression[] = [
  {
    name: 'gzip',
    magic: /^1f8b/,
    // A failure of either stream surfaces in the iteration, so the callback has nothing to do.
    unpack: (chunks) =>
      pipeline(Readable.from(chunks, { objectMode: false }), createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => {}),
  },
  // The second is a skippable frame, with which pzstd begins.
  { name: 'zstd', magic: /^(?:28b52ffd|5.2a4d18)/, unpack: zstdChunks },
];

export function damaged(name: string, form: string, error: unknown): Error {
  return badInput(`${name}: The ${form} data is damaged or cut short (${(error as Error).message}). Fetch it again.`);
}
