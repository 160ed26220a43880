// Checks Parquet pages against their checksums, which hyparquet reads but never compares.
//
//   column chunk = [dictionary page] data page ...        page = header, in Thrift | body
//
// A header may give the CRC-32 of the body as it is stored, compressed or not, for any kind of page.
import { crc32 } from 'node:zlib';
import type { AsyncBuffer, ColumnMetaData, RowGroup } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { badInput, formatCount, quote } from '../../util/errors.js';

/** Column chunks are adjacent in the file, so one read of this size covers many small ones. */
const READ_BYTES_MIN = 1 << 20;

/** The offset in the chunk of the first page that fails its checksum. */
function firstDamagedPage(chunk: Uint8Array, valueCount: number): number | undefined {
  const reader = { view: new DataView(chunk.buffer, chunk.byteOffset, chunk.length), offset: 0 };
  // Some writers include bytes after the last page in the chunk's size, so stop once all values are accounted for.
  for (let values = 0; values < valueCount && reader.offset < chunk.length; ) {
    const pageStart = reader.offset;
    const {
      crc,
      compressed_page_size: bodyBytes,
      data_page_header: v1,
      data_page_header_v2: v2,
    } = parquetHeader(reader);
    if (!(bodyBytes >= 0)) throw new Error('a page has no valid size');
    const body = chunk.subarray(reader.offset, reader.offset + bodyBytes);
    // Thrift stores the CRC as a signed integer, hence `>>> 0`.
    if (crc !== undefined && crc32(body) !== crc >>> 0) return pageStart;
    reader.offset += bodyBytes;
    values += (v1 ?? v2)?.num_values ?? 0;
  }
  return undefined;
}

function chunksOf(groups: readonly RowGroup[], wanted: readonly string[]): ColumnMetaData[] {
  return groups
    .flatMap(({ columns }) => columns.flatMap(({ meta_data: chunk }) => chunk ?? []))
    .filter(({ path_in_schema: path }) => wanted.includes(path[0]));
}

/** Checks only the top-level columns in `wanted`. A page without a checksum passes. */
export async function checkPageChecksums(
  name: string,
  file: AsyncBuffer,
  groups: readonly RowGroup[],
  wanted: readonly string[],
  signal?: AbortSignal,
): Promise<void> {
  let buffer = new Uint8Array(0);
  let bufferStart = 0;
  for (const chunk of chunksOf(groups, wanted)) {
    signal?.throwIfAborted();
    const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
    const end = start + Number(chunk.total_compressed_size);
    if (start < bufferStart || end > bufferStart + buffer.length) {
      buffer = new Uint8Array(
        await file.slice(start, Math.min(Math.max(end, start + READ_BYTES_MIN), file.byteLength)),
      );
      bufferStart = start;
    }
    const damagedAt = firstDamagedPage(
      buffer.subarray(start - bufferStart, end - bufferStart),
      Number(chunk.num_values),
    );
    if (damagedAt === undefined) continue;
    throw badInput(
      `${name}: The column ${quote(chunk.path_in_schema.join('.'))} is damaged: its page at byte ` +
        `${formatCount(start + damagedAt)} fails its checksum. Write or fetch the file again.`,
    );
  }
}
