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

/** A workbook of one sheet, with the header `time` and `n` above one row of `cells`. Style 1 is a date with its time. */
export function rawWorkbook(cells, { settings = '', time = 't', unpackedBytes = 0 } = {}) {
  const relationship = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
  const text = (place, value) => `<c r="${place}" t="inlineStr"><is><t>${value}</t></is></c>`;
  const parts = {
    'xl/workbook.xml': `<workbook xmlns:r="${relationship}">${settings}<sheets><sheet name="S" sheetId="1" r:id="r1"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships><Relationship Id="r1" Type="${relationship}/worksheet" Target="worksheets/s.xml"/><Relationship Id="r2" Type="${relationship}/styles" Target="styles.xml"/></Relationships>`,
    'xl/styles.xml': '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>',
    'xl/worksheets/s.xml': `<worksheet><sheetData><row r="1">${text('A1', time)}${text('B1', 'n')}</row><row r="2">${cells}</row></sheetData></worksheet>`,
  };
  const padding = Math.max(0, unpackedBytes - Object.values(parts).join('').length);
  return zipOf({ ...parts, 'padding.xml': ' '.repeat(padding) });
}
