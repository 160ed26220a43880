import { crc32, gzipSync } from 'node:zlib';
import { ByteWriter } from 'hyparquet-writer';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { describe, expect, test } from 'vitest';
import { inspectInput } from '../../../src/sources/infer/inspect.js';
import { dataset, file, read, scratchDir, values } from '../support.js';

const plain = (...numbers) => Buffer.from(Int32Array.from(numbers).buffer);
const LEVELS = { definition_level_encoding: 'RLE', repetition_level_encoding: 'RLE' };
const v1 = (body, encoding = 'PLAIN') => ({
  body,
  type: 'DATA_PAGE',
  data_page_header: { num_values: 2, encoding, ...LEVELS },
});
const v2 = (body) => ({
  body,
  type: 'DATA_PAGE_V2',
  data_page_header_v2: {
    num_values: 2,
    num_nulls: 0,
    num_rows: 2,
    encoding: 'PLAIN',
    definition_levels_byte_length: 0,
    repetition_levels_byte_length: 0,
    is_compressed: true,
  },
});
const dictionary = (body) => ({
  body,
  type: 'DICTIONARY_PAGE',
  dictionary_page_header: { num_values: 2, encoding: 'PLAIN' },
});
/** Indexes of one bit each, packed: 0 and then 1. */
const INDEXES = v1(Buffer.of(1, 3, 2), 'RLE_DICTIONARY');

/** A file of four rows, whose column `n` has these pages. hyparquet-writer gives pages no checksums by itself. */
function parquet(pages, codec, damagedPage) {
  const writer = new ByteWriter();
  writer.appendBytes(Buffer.from('PAR1'));
  const columns = Object.entries({ t: [v1(plain(1, 2)), v1(plain(3, 4))], n: pages }).map(([name, chunk]) => {
    const start = BigInt(writer.offset);
    for (const page of chunk) {
      const stored = codec === 'GZIP' ? gzipSync(page.body) : Buffer.from(page.body);
      const sizes = { uncompressed_page_size: page.body.length, compressed_page_size: stored.length };
      writePageHeader(writer, { ...page, ...sizes, crc: crc32(stored) | 0 });
      if (page === damagedPage) stored[4] ^= 1;
      writer.appendBytes(stored);
    }
    const bytes = BigInt(writer.offset) - start;
    const sizes = { num_values: 4n, total_uncompressed_size: bytes, total_compressed_size: bytes };
    const layout = { type: 'INT32', encodings: ['PLAIN'], codec, path_in_schema: [name], data_page_offset: start };
    return { file_offset: start, meta_data: { ...layout, ...sizes } };
  });
  const fields = ['t', 'n'].map((name) => ({ name, type: 'INT32', repetition_type: 'REQUIRED' }));
  writeMetadata(writer, {
    version: 2,
    schema: [{ name: 'root', num_children: 2 }, ...fields],
    num_rows: 4n,
    row_groups: [{ columns, num_rows: 4n, total_byte_size: BigInt(writer.offset) }],
  });
  writer.appendBytes(Buffer.from('PAR1'));
  return Buffer.from(writer.getBuffer());
}

const REFUSAL =
  /^in: The column "n" is damaged: its page at byte \d+ fails its checksum\. Write or fetch the file again\.$/;

describe.each(['UNCOMPRESSED', 'GZIP'])('%s', (codec) => {
  test.each([
    ['a data page', [v1(plain(5, 6)), v1(plain(5, 6))], 1],
    ['a data page of version 2', [v2(plain(5, 6)), v2(plain(5, 6))], 1],
    ['a dictionary page', [dictionary(plain(5, 6)), INDEXES, INDEXES], 0],
  ])('%s loads while whole, and is refused once a bit has changed', async (_, pages, damagedAt) => {
    expect((await values(parquet(pages, codec), dataset('n: Int'))).flat()).toEqual([5, 6, 5, 6]);
    const damaged = parquet(pages, codec, pages[damagedAt]);
    await expect(read(damaged, dataset('n: Int'))).rejects.toThrow(REFUSAL);
    await expect(read(await file(damaged), dataset(), { splitBytes: 1 })).rejects.toThrow(REFUSAL);
    await expect(inspectInput(await file(damaged), { scratchDir })).rejects.toThrow(REFUSAL);
  });
});
