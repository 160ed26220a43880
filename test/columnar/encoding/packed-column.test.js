import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Block, writeBlock } from '../../../src/columnar/encoding/block.js';
import { ByteReader, ByteWriter } from '../../../src/columnar/encoding/bytes.js';
import { PackedColumn } from '../../../src/columnar/encoding/packed-column.js';
import { writePacked } from '../../../src/columnar/encoding/packed-writer.js';
import { rangesByKey } from '../../../src/columnar/kernels/packing.js';
import { RowVector } from '../../../src/columnar/row-vector.js';
import { ValueList } from '../../../src/columnar/value-list.js';
import { mix } from '../../../src/util/random.js';
import { check } from '../../support/property.js';

function columnOf(numbers) {
  const writer = new ByteWriter();
  writePacked(writer, Float64Array.from(numbers));
  writer.appendChecksum(0);
  return new PackedColumn(new ByteReader(writer.finish(), 'a column'), numbers.length);
}

function vectorOf(rows, ranges, areRows) {
  const vector = new RowVector();
  vector.reset(rows, areRows);
  for (const [start, end] of ranges) vector.add(start, end, 0);
  return vector;
}

/** The lengths straddle the sizes at which reading moves to WebAssembly, and at which that takes several calls. */
const shape = fc.record({
  length: fc.oneof(fc.integer({ min: 1, max: 1100 }), fc.integer({ min: 8180, max: 8200 }), fc.constant(17_001)),
  bits: fc.integer({ min: 0, max: 34 }),
  base: fc.constantFrom(0, -5, -(2 ** 31), 2 ** 31, -(2 ** 36)),
  slope: fc.constantFrom(0, 0, 0.3, 70_000.7),
  seed: fc.nat(),
});

test('a packed column gives its numbers back by row, by vector and as sums', () => {
  const property = fc.property(shape, fc.nat(), fc.integer({ min: 1, max: 40 }), (drawn, offset, width) => {
    const { length, bits, base, slope, seed } = drawn;
    const noise = (row) => Math.floor((mix(seed + row) / 2 ** 32) * 2 ** bits);
    const numbers = Array.from({ length }, (_, row) => base + Math.floor(slope * row) + noise(row));
    const column = columnOf(numbers);
    expect([...column.toArray()]).toEqual(numbers);
    expect(numbers.map((_, row) => column.at(row))).toEqual(numbers);

    const ranges = [];
    for (let start = offset % length; start < length; start += 2 * width)
      ranges.push([start, Math.min(start + width, length)]);
    const read = new Float64Array(length);
    for (const some of [ranges, [[offset % length, length]]]) {
      const rows = vectorOf(length, some, true);
      column.read(rows, read);
      expect([...read.subarray(0, rows.length)]).toEqual(some.flatMap((range) => numbers.slice(...range)));
    }
    column.readSums(vectorOf(length, ranges, false), read);
    const sums = ranges.map((range) => numbers.slice(...range).reduce((sum, number) => sum + number, 0));
    expect([...read.subarray(0, ranges.length)]).toEqual(sums);
  });
  check(property, 40);
});

test("each key's rows within a time range are found in one step", () => {
  const row = (keys) => fc.tuple(fc.nat(keys), fc.integer({ min: -40, max: 40 }));
  const rows = fc
    .constantFrom(0, 6, 400)
    .chain((keys) => fc.array(row(keys), { minLength: 20, maxLength: 900, size: 'max' }));
  const bound = (open) => fc.option(fc.integer({ min: -45, max: 45 }), { nil: open, freq: 3 });
  const property = fc.property(rows, fc.nat(9), bound(-Infinity), bound(Infinity), (drawn, first, from, to) => {
    const sorted = drawn.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
    const expected = new Map();
    for (const [index, [key, tick]] of sorted.entries()) {
      if (index < first || index >= sorted.length - 3 || tick < from || tick >= to) continue;
      expected.set(key, [expected.get(key)?.[0] ?? index, index + 1]);
    }
    const [keys, ticks] = [columnOf(sorted.map(([key]) => key)), columnOf(sorted.map(([, tick]) => tick * 2 ** 24))];
    const { starts, ends } = rangesByKey(keys, ticks, [first, sorted.length - 3], [from * 2 ** 24, to * 2 ** 24]);
    expect(Array.from(starts, (start, index) => [start, ends[index]])).toEqual([...expected.values()]);
  });
  check(property, 60);
});

test('a block that uses few of many codes lists them, and reads the same in less room', () => {
  const codes = Array.from({ length: 500 }, (_, row) => [7, 3000, 1999][mix(row) % 3]);
  const dictionary = ValueList.of(Array.from({ length: 4000 }, (_, code) => code));
  const zeros = new Float64Array(codes.length);
  const dimensions = new Map([['key', { ordinals: Float64Array.from(codes), dictionary }]]);
  const rows = { length: codes.length, ticks: zeros, counts: zeros, dimensions, measures: new Map() };
  const layout = { dimensions: [{ name: 'key', type: 'Int' }], measures: [] };
  const [plain, listed] = [[], ['key']].map((mayList) => {
    const writer = new ByteWriter();
    writeBlock(writer, rows, layout, mayList);
    return writer.finish();
  });
  expect(listed.length).toBeLessThan(plain.length / 3);

  const [column] = new Block(listed, layout, 'a block').dimensions;
  const all = vectorOf(codes.length, [[0, codes.length]], true);
  const [asCodes, asOrdinals] = [new Int32Array(codes.length), new Float64Array(codes.length)];
  column.readCodes(all, asCodes);
  column.read(all, asOrdinals);
  for (const read of [asCodes, asOrdinals, column.decode().ordinals, codes.map((_, row) => column.ordinalAt(row))])
    expect([...read]).toEqual(codes);
  expect([column.liesWithin(7, 3001), column.liesWithin(8, 3001), column.liesWithin(7, 3000)]).toEqual([
    true,
    false,
    false,
  ]);
});
