// Opens an input, decompresses gzip, and converts text in other encodings to UTF-8.

import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { TextDecoder } from 'node:util';
import { createGunzip } from 'node:zlib';
import type { Limits } from '../../model/limits.js';
import { badInput, quote } from '../../util/errors.js';
import { invalidText, unpacksTooLarge } from '../errors.js';
import type { Input, SplitOptions } from '../split.js';
import { ChunkReader } from './chunk-reader.js';

const MAGIC_BYTES = 4;
const GUNZIP_CHUNK_BYTES = 256 * 1024;
const GZIP_MAGIC = '1f8b';
const PARQUET_MAGIC = '50415231';
/** Unsupported formats and what to do about each, by their magic bytes in hexadecimal. */
const UNSUPPORTED_FORMATS: Record<string, string> = {
  '504b0304': 'a zip archive or an Excel workbook. Unpack it, or save the sheet as CSV',
  d0cf11e0: 'an Excel workbook. Save the sheet as CSV',
  '28b52ffd': 'compressed with zstd. Unpack it, or use gzip',
  fd377a58: 'compressed with xz. Unpack it, or use gzip',
  // Only seven digits, since the last one is bzip2's compression level.
  '425a683': 'compressed with bzip2. Unpack it, or use gzip',
  '50415245': 'encrypted Parquet. Write it without encryption',
};

export interface Content {
  readonly isParquet: boolean;
  /** Parquet, or text in UTF-8. */
  readonly reader: ChunkReader;
  /** The input's path, if it is a regular file that needed no decompression or transcoding. */
  readonly path?: string;
  /** How many raw (still compressed) bytes of the input have been read. */
  inputBytesRead(): number;
}

async function* gunzipped(chunks: AsyncIterable<Buffer>, name: string, limits: Limits): AsyncGenerator<Buffer> {
  let bytes = 0;
  try {
    const source = Readable.from(chunks, { objectMode: false });
    // A failure of either stream surfaces in the iteration, so the callback has nothing to do.
    for await (const chunk of pipeline(source, createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => {})) {
      bytes += chunk.length;
      if (bytes > limits.decompressedBytes) throw unpacksTooLarge(name, limits);
      yield chunk;
    }
  } catch (error) {
    if (!String((error as NodeJS.ErrnoException).code).startsWith('Z_')) throw error;
    throw badInput(`${name}: The gzip data is damaged or cut short (${(error as Error).message}). Fetch it again.`);
  }
}

async function* transcoded(chunks: AsyncIterable<Buffer>, decoder: TextDecoder, name: string): AsyncGenerator<Buffer> {
  const decode = (chunk?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw invalidText(name, decoder.encoding);
    }
  };
  for await (const chunk of chunks) yield decode(chunk);
  yield decode();
}

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    throw badInput(`${quote(encoding)} is not an encoding. Give --encoding a label such as windows-1252 or utf-16le.`);
  }
}

async function magicOf(reader: ChunkReader): Promise<string> {
  return (await reader.peek(MAGIC_BYTES)).toString('hex', 0, MAGIC_BYTES);
}

/** Copies a stream to a scratch file, for formats that need random access. Returns its path. */
export async function spoolToFile(chunks: AsyncIterable<Buffer>, scratchDir: string): Promise<string> {
  await mkdir(scratchDir, { recursive: true });
  const path = join(scratchDir, randomUUID());
  await writeFile(path, chunks);
  return path;
}

/** The caller closes the reader. */
export async function openContent(
  input: Input,
  options: Pick<SplitOptions, 'encoding' | 'limits' | 'signal'>,
): Promise<Content> {
  const decoder = decoderFor(options.encoding ?? 'utf-8');
  let bytesRead = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of input.open()) {
      bytesRead += chunk.length;
      yield chunk;
    }
  }
  const raw = new ChunkReader(counted(), options.signal);
  let reader = raw;
  try {
    if ((await magicOf(reader)).startsWith(GZIP_MAGIC)) {
      reader = new ChunkReader(gunzipped(reader, input.name, options.limits), options.signal);
    }
    const magic = await magicOf(reader);
    const unsupported = Object.keys(UNSUPPORTED_FORMATS).find((start) => magic.startsWith(start));
    if (unsupported) throw badInput(`${input.name}: The file is ${UNSUPPORTED_FORMATS[unsupported]}.`);
    const isParquet = magic === PARQUET_MAGIC;
    if (!isParquet && decoder.encoding !== 'utf-8') {
      reader = new ChunkReader(transcoded(reader, decoder, input.name), options.signal);
    }
    return { isParquet, reader, path: reader === raw ? input.path : undefined, inputBytesRead: () => bytesRead };
  } catch (error) {
    reader.close();
    throw error;
  }
}
