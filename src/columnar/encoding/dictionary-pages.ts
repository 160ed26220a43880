// A stored dictionary: the sorted values of one dimension, whose positions are the codes that a table's blocks hold.
// It is cut into pages, so that a query reads only those with the values that it names or returns.
//
//   page = values, as one key | crc32
//
// Page 0 has the first value of each later page.
import { decodeKey, encodeKey } from '../../model/values/key-codec.js';
import type { Value } from '../../model/values/values.js';
import { asBuffer, verifyChecksum, withChecksum } from './bytes.js';

export const PAGE_VALUES = 256;

export interface EncodedDictionary {
  readonly dimension: string;
  readonly size: number;
  readonly pages: readonly Uint8Array[];
}

/** `values` must not be empty. */
export function encodeDictionary(dimension: string, values: readonly Value[]): EncodedDictionary {
  const pages: Value[][] = [];
  for (let start = 0; start < values.length; start += PAGE_VALUES) pages.push(values.slice(start, start + PAGE_VALUES));
  const encoded = [pages.map(([first]) => first), ...pages].map((page) => withChecksum(encodeKey(page)));
  return { dimension, size: values.length, pages: encoded };
}

export function decodePage(page: Uint8Array, subject: string): Value[] {
  return decodeKey(verifyChecksum(asBuffer(page), subject));
}

export function decodeDictionary({ dimension, pages }: EncodedDictionary): Value[] {
  return pages.slice(1).flatMap((page) => decodePage(page, `the dictionary of ${dimension}`));
}
