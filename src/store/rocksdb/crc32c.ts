// CRC-32C, the checksum that RocksDB uses and Node lacks. Slicing-by-4: four bytes per step, one table per byte.
const POLYNOMIAL = 0x82f63b78;
const TABLES = new Int32Array(4 * 256);

for (let entry = 0; entry < TABLES.length; entry++) {
  let crc = entry < 256 ? entry : TABLES[entry - 256];
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
  TABLES[entry] = crc;
}

export function crc32c(bytes: Buffer): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let crc = -1;
  let offset = 0;
  for (; offset + 4 <= bytes.length; offset += 4) {
    const word = crc ^ view.getInt32(offset, true);
    crc =
      TABLES[768 + (word & 255)] ^
      TABLES[512 + ((word >>> 8) & 255)] ^
      TABLES[256 + ((word >>> 16) & 255)] ^
      TABLES[word >>> 24];
  }
  for (; offset < bytes.length; offset++) crc = (crc >>> 8) ^ TABLES[(crc ^ bytes[offset]) & 255];
  return ~crc >>> 0;
}
