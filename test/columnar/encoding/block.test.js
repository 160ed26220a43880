import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBlock, encodeBlock } from '../../../src/columnar/encoding/block.js';
import { ByteReader, ByteWriter } from '../../../src/columnar/encoding/bytes.js';
import { PackedColumn } from '../../../src/columnar/encoding/packed-column.js';
import { writePacked } from '../../../src/columnar/encoding/packed-writer.js';
import { RowsBuilder } from '../../../src/columnar/rows-builder.js';
import { indexRows } from '../../../src/columnar/sort/row-sorter.js';
import { defaultDataset } from '../../../src/model/schema/definition.js';
import { layoutOf } from '../../../src/model/schema/layout.js';
import { check } from '../../support/property.js';

const dataset = defaultDataset();
const layout = layoutOf(dataset);

function rowsOf(events) {
  const builder = new RowsBuilder(dataset, 1);
  for (const [seconds, ...dimensions] of events) builder.add(1000 * seconds, dimensions, []);
  return builder.finish();
}

function pack(numbers) {
  const writer = new ByteWriter();
  writePacked(writer, Float64Array.from(numbers));
  writer.appendChecksum(0);
  return {
    bytes: writer.length,
    column: new PackedColumn(new ByteReader(writer.finish(), 'a column'), numbers.length),
  };
}

test('packed integers of any width read back, one by one and all at once', () => {
  const numbers = fc.nat(49).chain((bits) =>
    fc.array(fc.bigInt({ min: 1n - 2n ** BigInt(bits), max: 2n ** BigInt(bits) - 1n }).map(Number), {
      maxLength: 70,
      size: 'max',
    }),
  );
  const property = fc.property(numbers, fc.boolean(), (drawn, sorts) => {
    const list = sorts ? drawn.toSorted((a, b) => a - b) : drawn;
    const { column } = pack(list);
    expect([...column.toArray()]).toEqual(list);
    expect(list.map((_, index) => column.at(index))).toEqual(list);
    if (sorts) for (const number of list) expect(column.lowerBound(number, 0, list.length)).toBe(list.indexOf(number));
  });
  check(property, 1000);
});

test('a straight line takes no room', () => {
  const bytesFor = (length) => pack(Array.from({ length }, (_, index) => 1e9 + 60 * index)).bytes;
  expect(bytesFor(1000)).toBe(bytesFor(2));
});

test('an index has one row for each distinct key, in order, with its events added up', () => {
  const value = fc.option(fc.oneof(fc.nat(2), fc.integer()));
  const seconds = fc.oneof(fc.nat(2), fc.integer({ min: -6e10, max: 2e11 }));
  const property = fc.property(fc.array(fc.tuple(seconds, value, value), { maxLength: 200, size: 'max' }), (events) => {
    const counts = new Map();
    const keys = events
      .map(([time, , serviceId]) => [serviceId ?? -Infinity, time])
      .sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    for (const key of keys) counts.set(String(key), (counts.get(String(key)) ?? 0) + 1);
    const rows = decodeBlock(encodeBlock(indexRows(rowsOf(events), ['serviceId']), layout), layout, 'a block');
    const { ordinals } = rows.dimensions.get('serviceId');
    expect(Array.from(rows.counts, (count, row) => [String([ordinals[row], rows.ticks[row]]), count])).toEqual([
      ...counts,
    ]);
  });
  check(property, 300);
});

test('a block with any byte flipped, or cut anywhere, is refused', () => {
  const block = encodeBlock(
    rowsOf([
      [1, 2, null],
      [5, 7, 3],
      [9, null, 4],
    ]),
    layout,
  );
  for (let position = 0; position < block.length; position++) {
    const flipped = Buffer.from(block);
    flipped[position] ^= 0x10;
    for (const damaged of [flipped, block.subarray(0, position), Buffer.alloc(position)]) {
      expect(() => decodeBlock(damaged, layout, 'a block')).toThrow(
        expect.objectContaining({ code: 'DATA_CORRUPTED' }),
      );
    }
  }
});

test('a block that passes its checksum but overruns its bytes is refused', () => {
  const block = encodeBlock(
    rowsOf([
      [1, 2, 3],
      [500, 7, 3],
      [2, 1, 9],
    ]),
    layout,
  );
  block.writeUInt32LE(1000, 0);
  block.writeUInt32LE(crc32(block.subarray(0, -4)), block.length - 4);
  expect(() => decodeBlock(block, layout, 'block 7')).toThrow(/block 7 is malformed/);
});
