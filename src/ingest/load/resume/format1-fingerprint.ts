// The fingerprint that store format 1 uses to detect a change in a file's published rows: a sum of their hashes.
import { idAt } from '../../../columnar/id-column.js';
import { dimensionOf, measureOf, type Rows } from '../../../columnar/rows.js';
import type { Layout } from '../../../model/schema/layout.js';
import { extendHash, extendHashes, hashValue } from '../../../partition/hash.js';

/** The dimensions and measures that a fingerprint covers, in order. Those in `nulls` count as having no values. */
export interface FingerprintColumns extends Layout {
  readonly nulls: readonly string[];
  /** The value to hash for a null event id. Format 1 treated an empty id in JSON as a real one. */
  readonly missingId?: string;
}

/** Two sums of 32 bits. */
export type Fingerprint = readonly [number, number];

export const NO_EVENTS: Fingerprint = [0, 0];

export function addFingerprints(a: Fingerprint, b: Fingerprint): Fingerprint {
  return [(a[0] + b[0]) >>> 0, (a[1] + b[1]) >>> 0];
}

function hashRows(rows: Rows, columns: FingerprintColumns, seed: number): number {
  const empty: Rows = { ...rows, dimensions: new Map(), measures: new Map() };
  const rowsWith = (name: string): Rows => (columns.nulls.includes(name) ? empty : rows);
  let sum = 0;
  const hashes = rows.ticks.map((tick, row) => extendHash(extendHash(seed + rows.counts[row], tick), tick / 2 ** 32));
  for (const { name } of columns.dimensions) extendHashes(hashes, dimensionOf(rowsWith(name), name));
  for (const measure of columns.measures) {
    const { present, sums } = measureOf(rowsWith(measure.name), measure);
    for (let row = 0; row < rows.length; row++)
      hashes[row] = extendHash(hashes[row] + present[row], hashValue(sums[row]));
  }
  for (let row = 0; row < rows.length; row++)
    sum =
      (sum +
        extendHash(hashes[row], hashValue((rows.kept && idAt(rows.kept.ids, row)) ?? columns.missingId ?? null))) >>>
      0;
  return sum;
}

export function fingerprintOf(rows: Rows, columns: FingerprintColumns): Fingerprint {
  return [hashRows(rows, columns, 1), hashRows(rows, columns, 0x5bd1e995)];
}
