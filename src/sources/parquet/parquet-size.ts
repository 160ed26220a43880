// Refuses Parquet that would unpack to more than is allowed, before it is unpacked.
import type { Compressors, RowGroup } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { describeBytes, type Limits, orRaise } from '../../model/limits.js';
import { limitExceeded } from '../../util/errors.js';
import { unpacksTooLarge } from '../errors.js';

/** A run of equal values takes next to nothing in the file, but each takes a slot once it is read. */
const SLOT_BYTES = 8;

function rowGroupTooLarge(name: string, { rowGroupBytes }: Limits): Error {
  return limitExceeded(
    `${name}: A row group unpacks to more than ${describeBytes(rowGroupBytes)}. Write smaller ones, ${orRaise('rowGroupBytes')}`,
  );
}

/** Goes by the file's own index, and counts only the top-level columns in `wanted`. */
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
      groupBytes += Math.max(Number(column.total_uncompressed_size), SLOT_BYTES * Number(rows));
    }
    if (groupBytes > limits.rowGroupBytes) throw rowGroupTooLarge(name, limits);
    fileBytes += groupBytes;
  }
  if (fileBytes > limits.decompressedBytes) throw unpacksTooLarge(name, limits);
}

/** A page states its own size, which is what gets allocated, and which need not agree with the index. */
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
