// Hashes of dimension values. The bounds of hash partitions are stored, so these are part of the store's format.
import { crc32 } from 'node:zlib';
import { type DimensionColumn, NULL_ORDINAL } from '../columnar/rows.js';
import type { Tuple, Value } from '../model/values/values.js';
import { mix } from '../util/random.js';

const NULL_HASH = 0x6e756c6c;

export function hashValue(value: Value): number {
  if (value === null) return NULL_HASH;
  return typeof value === 'number' && (value | 0) === value ? value : crc32(String(value));
}

export function extendHash(hash: number, valueHash: number): number {
  return mix(Math.imul(hash + 1, 0x9e3779b1) ^ valueHash);
}

export function hashTuple(tuple: Tuple): number {
  return tuple.reduce<number>((hash, value) => extendHash(hash, hashValue(value)), 0);
}

/** Extends each row's hash by its value in `column`, in place. */
export function extendHashes(hashes: Float64Array, { ordinals, dictionary }: DimensionColumn): void {
  // Hashing the dictionary up front pays off only if it has fewer entries than there are rows.
  const valueHashes = dictionary && dictionary.length < hashes.length ? dictionary.toArray().map(hashValue) : undefined;
  for (let row = 0; row < hashes.length; row++) {
    const ordinal = ordinals[row];
    const valueHash =
      ordinal === NULL_ORDINAL
        ? NULL_HASH
        : (valueHashes?.[ordinal] ?? hashValue(dictionary ? dictionary.at(ordinal) : ordinal));
    hashes[row] = extendHash(hashes[row], valueHash);
  }
}
