// The decompressors that KafkaJS lacks. It has gzip.
import { buffer } from 'node:stream/consumers';
import { decompressFrame } from 'lz4-napi';
import snappy from 'snappyjs';
import { zstdChunks } from '../../util/zstd.js';

/** Java producers frame snappy: a header of 16 bytes, then blocks that each follow their length. Others send one block. */
const JAVA_SNAPPY = Buffer.from('\x82SNAPPY\0', 'latin1');
const JAVA_HEADER_BYTES = 16;

async function unpackSnappy(packed: Buffer): Promise<Buffer> {
  if (!packed.subarray(0, JAVA_SNAPPY.length).equals(JAVA_SNAPPY)) return snappy.uncompress(packed);
  const blocks: Buffer[] = [];
  for (let at = JAVA_HEADER_BYTES; at < packed.length; ) {
    const end = at + 4 + packed.readUInt32BE(at);
    blocks.push(snappy.uncompress(packed.subarray(at + 4, end)));
    at = end;
  }
  return Buffer.concat(blocks);
}

export const DECOMPRESSORS = {
  Snappy: unpackSnappy,
  LZ4: (packed: Buffer): Promise<Buffer> => decompressFrame(packed),
  ZSTD: (packed: Buffer): Promise<Buffer> => buffer(zstdChunks([packed])),
};
