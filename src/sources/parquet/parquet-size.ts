// Refuses Parquet files whose decompressed size would exceed the limits, before decompressing them.
import type { Compressors, RowGroup } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { describeBytes, type Limits, raiseLimitHint } from '../../model/limits.js';
import { limitExceeded } from '../../util/errors.js';
import { unpacksTooLarge } from '../errors.js';

/** The least memory per decoded value. Repeated values take almost no space in the file, but an array element each. */
const VALUE_BYTES_MIN = 8;

function rowGroupTooLarge(name: string, { rowGroupBytes }: Limits): Error {
  return limitExceeded(
    `${name}: A row group unpacks to more than ${describeBytes(rowGroupBytes)}. Write smaller ones, ${raiseLimitHint('rowGroupBytes')}`,
  );
}

/** Uses the sizes in the file's metadata, and counts only the top-level columns in `wanted`. */
export function checkUnpackedSize(
  name: string,
  groups: readonly RowGroup[],
  wanted: readonly string[],
  limits: Limits,
): void {
  let fileBytes = 0;
  for (const { columns, num_rows: rows } of groups) {
    let groupBytes = 0;
    for (const { meta_data: column } of columns) {
      if (!column || !wanted.includes(column.path_in_schema[0])) continue;
      groupBytes += Math.max(Number(column.total_uncompressed_size), VALUE_BYTES_MIN * Number(rows));
    }
    if (groupBytes > limits.rowGroupBytes) throw rowGroupTooLarge(name, limits);
    fileBytes += groupBytes;
  }
  if (fileBytes > limits.decompressedBytes) throw unpacksTooLarge(name, limits);
}

/** Decompressors that refuse oversized pages. A page header sets the allocation, and may contradict the metadata. */
export function boundedCompressors(name: string, limits: Limits): Compressors {
  const bounded = Object.entries(compressors).map(([codec, unpack]) => [
    codec,
    (packed: Uint8Array, pageBytes: number) => {
      if (pageBytes > limits.rowGroupBytes) throw rowGroupTooLarge(name, limits);
      return unpack(packed, pageBytes);
    },
  ]);
  return Object.fromEntries(bounded);
}
