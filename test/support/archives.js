// Packs files in memory.
import { buffer } from 'node:stream/consumers';
import { crc32, deflateRawSync } from 'node:zlib';
import { pack } from 'tar-stream';

/** `files` are contents by path. */
export function tarOf(files) {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, Buffer.from(content));
  tar.finalize();
  return buffer(tar);
}

/** Little-endian numbers, each given with its bytes. */
function numbers(...sized) {
  return Buffer.concat(
    sized.map(([value, bytes]) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer).subarray(0, bytes)),
  );
}

export function zipOf(files, { flags = 0 } = {}) {
  const [bodies, listing] = [[], []];
  for (const [path, content] of Object.entries(files)) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(bytes);
    const sizes = numbers([crc32(bytes), 4], [packed.length, 4], [bytes.length, 4], [name.length, 4]);
    const header = Buffer.concat([numbers([20, 2], [flags, 2], [8, 2], [0, 4]), sizes]);
    const place = numbers([0, 6], [0, 4], [Buffer.concat(bodies).length, 4]);
    listing.push(Buffer.from('PK\x01\x02\x14\0'), header, place, name);
    bodies.push(Buffer.from('PK\x03\x04'), header, name, packed);
  }
  const [body, list, count] = [Buffer.concat(bodies), Buffer.concat(listing), Object.keys(files).length];
  const end = numbers([0, 4], [count, 2], [count, 2], [list.length, 4], [body.length, 4], [0, 2]);
  return Buffer.concat([body, list, Buffer.from('PK\x05\x06'), end]);
}

/** One zstd frame of stored blocks, without a checksum. */
export function zstdOf(content) {
  const bytes = Buffer.from(content);
  const blocks = [];
  for (let at = 0; at < bytes.length; at += 65_536) {
    const block = bytes.subarray(at, at + 65_536);
    blocks.push(numbers([block.length * 8 + Number(at + block.length === bytes.length), 3]), block);
  }
  return Buffer.concat([Buffer.from('28b52ffd0038', 'hex'), ...blocks]);
}
