// Tells whether the part of a file that was published has changed since. It hashes events, not bytes, and adds the
// hashes up, so it does not depend on the file's format or on where splits fell.
import type { Rows } from '../model/rows.js';
import { extendHash, extendHashes, hashValue } from '../partition/hash.js';

/** Two sums of 32 bits. */
export type Fingerprint = readonly [number, number];

export const NO_EVENTS: Fingerprint = [0, 0];

export function addFingerprints(a: Fingerprint, b: Fingerprint): Fingerprint {
  return [(a[0] + b[0]) >>> 0, (a[1] + b[1]) >>> 0];
}

type EventIds = readonly (string | null)[] | undefined;

function hashRows(rows: Rows, eventIds: EventIds, seed: number): number {
  let sum = 0;
  const hashes = rows.ticks.map((tick, row) => extendHash(extendHash(seed + rows.counts[row], tick), tick / 2 ** 32));
  for (const column of rows.dimensions.values()) extendHashes(hashes, column);
  for (const { present, sums } of rows.measures.values()) {
    for (let row = 0; row < rows.length; row++)
      hashes[row] = extendHash(hashes[row] + present[row], hashValue(sums[row]));
  }
  for (let row = 0; row < rows.length; row++)
    sum = (sum + extendHash(hashes[row], hashValue(eventIds?.[row] ?? null))) >>> 0;
  return sum;
}

export function fingerprintOf(rows: Rows, eventIds: EventIds): Fingerprint {
  return [hashRows(rows, eventIds, 1), hashRows(rows, eventIds, 0x5bd1e995)];
}
