// Opens an input, decompresses it, and converts text in other encodings to UTF-8.

import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TextDecoder } from 'node:util';
import type { Limits } from '../../model/limits.js';
import { badInput, quote, TallyError } from '../../util/errors.js';
import { invalidText, unpacksTooLarge } from '../errors.js';
import type { Input, SplitOptions } from '../split.js';
import { ChunkReader } from './chunk-reader.js';
import { COMPRESSIONS, damaged } from './compression.js';

const MAGIC_BYTES = 4;
const PARQUET_MAGIC = '50415231';
/** Unsupported formats and what to do about each, by their magic bytes in hexadecimal. */
const UNSUPPORTED_FORMATS: Record<string, string> = {
  d0cf11e0: 'an old Excel workbook, or one with a password. Save it as xlsx or CSV, without a password',
  fd377a58: 'compressed with xz. Unpack it, or use gzip or zstd',
  // Only seven digits, since the last one is bzip2's compression level.
  '425a683': 'compressed with bzip2. Unpack it, or use gzip or zstd',
  '377abcaf': 'a 7z archive. Unpack it, or use zip or tar',
  '50415245': 'encrypted Parquet. Write it without encryption',
};

type ContentOptions = Pick<SplitOptions, 'encoding' | 'limits' | 'signal'>;

export interface Content {
  readonly isParquet: boolean;
  readonly isCompressed: boolean;
  readonly reader: ChunkReader;
  /** The input's path, if it is a regular file whose bytes are just those of `reader`. */
  readonly path?: string;
  /** How many raw (still compressed) bytes of the input have been read. */
  inputBytesRead(): number;
}

/** Counts unpacked bytes against the limit, and names the file if `form`'s library finds it damaged. */
export async function* unpacking(
  chunks: AsyncIterable<Buffer>,
  form: string,
  { name, unpacked = { bytes: 0 } }: Pick<Input, 'name' | 'unpacked'>,
  { limits, signal }: { readonly limits: Limits; readonly signal?: AbortSignal },
): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of chunks) {
      unpacked.bytes += chunk.length;
      if (unpacked.bytes > limits.decompressedBytes) throw unpacksTooLarge(name, limits);
      yield chunk;
    }
  } catch (error) {
    throw error instanceof TallyError || signal?.aborted ? error : damaged(name, form, error);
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

/** The input's bytes, decompressed. The caller closes the reader. */
export async function openUnpacked(input: Input, options: ContentOptions): Promise<Content> {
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
    const first = await magicOf(raw);
    const compression = COMPRESSIONS.find(({ magic }) => magic.test(first));
    if (compression)
      reader = new ChunkReader(unpacking(compression.unpack(raw), compression.name, input, options), options.signal);
    const magic = await magicOf(reader);
    const unsupported = Object.keys(UNSUPPORTED_FORMATS).find((start) => magic.startsWith(start));
    if (unsupported) throw badInput(`${input.name}: The file is ${UNSUPPORTED_FORMATS[unsupported]}.`);
    return {
      isParquet: magic === PARQUET_MAGIC,
      isCompressed: compression !== undefined,
      reader,
      path: compression ? undefined : input.path,
      inputBytesRead: input.archiveBytesRead ?? (() => bytesRead),
    };
  } catch (error) {
    reader.close();
    throw error;
  }
}

/** Parquet, or text in UTF-8. The caller closes the reader. */
export async function openContent(input: Input, options: ContentOptions): Promise<Content> {
  const decoder = decoderFor(input.isSheet ? 'utf-8' : (options.encoding ?? 'utf-8'));
  const content = await openUnpacked(input, options);
  if (content.isParquet || decoder.encoding === 'utf-8') return content;
  const reader = new ChunkReader(transcoded(content.reader, decoder, input.name), options.signal);
  return { ...content, reader, path: undefined };
}
