// A stored dictionary: the sorted values of one dimension, whose positions are the codes that a table's blocks hold.
// It is cut into pages, so that a query reads only those with the values that it names or returns.
//
//   page = the values as one key, compressed by Brotli | crc32
//
// Page 0 has the first value of each later page.
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { corrupted } from '../../util/errors.js';
import { bytesOf, gatherStrings } from '../byte-strings.js';
import { ValueList } from '../value-list.js';
import { asBuffer, verifyChecksum, withChecksum } from './bytes.js';

export const PAGE_VALUES = 256;
/** Halves sorted keys and UUIDs. Higher qualities are slower, and no smaller for them. */
const BROTLI = { params: { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 16 } };

export interface EncodedDictionary {
  readonly dimension: string;
  readonly size: number;
  readonly pages: readonly Uint8Array[];
}

/** `values` must not be empty. */
export function encodeDictionary(dimension: string, values: ValueList): EncodedDictionary {
  const starts = Uint32Array.from({ length: Math.ceil(values.length / PAGE_VALUES) }, (_, page) => page * PAGE_VALUES);
  const keys = Array.from(starts, (start) => bytesOf(values, start, Math.min(start + PAGE_VALUES, values.length)));
  const pages = [bytesOf(gatherStrings(values, starts)), ...keys].map((key) =>
    withChecksum(brotliCompressSync(key, BROTLI)),
  );
  return { dimension, size: values.length, pages };
}

/** The page's values, as one key. */
export function decodePage(page: Uint8Array, subject: string): Buffer {
  const compressed = verifyChecksum(asBuffer(page), subject);
  try {
    return brotliDecompressSync(compressed);
  } catch {
    throw corrupted(`${subject} is malformed`);
  }
}

export function decodeDictionary({ dimension, pages }: EncodedDictionary): ValueList {
  const keys = pages.slice(1).map((page) => decodePage(page, `the dictionary of ${dimension}`));
  return ValueList.fromKey(Buffer.concat(keys));
}
