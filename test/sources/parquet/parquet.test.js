import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { inspectInput } from '../../../src/sources/infer/inspect.js';
import { dataset, events, file, read, scratchDir, stream, values } from '../support.js';

/** Each column is `[schema element or elements, values]`. */
function parquet(columns, options) {
  const entries = Object.entries(columns);
  const elements = entries.flatMap(([name, [schema]]) =>
    [schema].flat().map((element) => ({ name, repetition_type: 'OPTIONAL', ...element })),
  );
  const schema = [{ name: 'root', num_children: entries.length }, ...elements];
  const columnData = entries.map(([name, [, data]]) => ({ name, data }));
  return Buffer.from(parquetWriteBuffer({ schema, columnData, ...options }));
}

const INT = { type: 'INT32' };
const TEXT = { type: 'BYTE_ARRAY', converted_type: 'UTF8' };
const timestamp = (unit, isAdjustedToUTC) => ({
  type: 'INT64',
  logical_type: { type: 'TIMESTAMP', unit, isAdjustedToUTC },
});
const inTokyo = dataset('t: Timestamp! @source(timeZone: "Asia/Tokyo")', '(granularity: MILLISECOND)');

test.each([
  ['milliseconds', timestamp('MILLIS', true), 1714564800250n, '2024-05-01T12:00:00.250Z'],
  ['microseconds before 1970', timestamp('MICROS', true), -1n, '1969-12-31T23:59:59.999Z'],
  ['nanoseconds', timestamp('NANOS', true), 1714564800999999999n, '2024-05-01T12:00:00.999Z'],
  ['a local time', timestamp('MICROS', false), 1714564800000000n, '2024-05-01T03:00:00.000Z'],
  ['a date', { type: 'INT32', converted_type: 'DATE' }, 19844, '2024-04-30T15:00:00.000Z'],
  ['plain seconds', { type: 'INT64' }, 1714564800n, '2024-05-01T12:00:00.000Z'],
  ['text', TEXT, '2024/05/01 21:00', '2024-05-01T12:00:00.000Z'],
])('reads a time from %s', async (_, element, value, expected) => {
  expect(await events(parquet({ t: [element, [value]] }), inTokyo)).toEqual([[expected]]);
});

const TYPED = parquet({
  t: [timestamp('MILLIS', true), [1000n, 2000n]],
  user_id: [{ type: 'INT64' }, [9007199254740993n, null]],
  actor: [
    [{ num_children: 1 }, { name: 'login', ...TEXT }],
    [{ login: '' }, null],
  ],
  cost: [
    { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, converted_type: 'DECIMAL', precision: 30, scale: 2 },
    [-123456789012345678901n, 5n],
  ],
  ratio: [{ type: 'DOUBLE' }, [2, null]],
  tags: [
    [
      { converted_type: 'LIST', num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      { name: 'element', ...INT },
    ],
    [[1], []],
  ],
});

test('reads 64-bit integers, decimals and structs exactly, from a file, a stream or gzip', async () => {
  const definition = dataset(
    'userId: Long login: String @source(column: "actor.login") cost: Decimal @measure(scale: 2)',
  );
  for (const source of [await file(TYPED), stream(TYPED, 3), await file(gzipSync(TYPED))]) {
    expect(await values(source, definition)).toEqual([
      ['9007199254740993', '', '-1234567890123456789.01'],
      [null, null, '0.05'],
    ]);
  }
});

test('a stream is inspected by its declared types, and can then be read', async () => {
  const { sdl, input } = await inspectInput(stream(TYPED, 50), { scratchDir });
  expect(sdl).toContain('cost: Decimal @measure(scale: 2)\n  ratio: Float @measure\n');
  expect(sdl).toContain('# The column "tags" is left out: no field can hold the Parquet type LIST.');
  expect(await values(input, dataset('ratio: Float @measure'))).toEqual([[2], [null]]);
});

test('row groups and splits change neither the events nor the row of a fault', async () => {
  const numbers = Array.from({ length: 100 }, (_, index) => index);
  const columns = { t: [INT, numbers.map((n) => (n === 61 ? null : n))], n: [INT, numbers] };
  for (const [rowGroupSize, splitBytes] of [
    [7, 1 << 20],
    [7, 300],
    [100, 200],
    [30, 1],
  ]) {
    const bytes = parquet(columns, { rowGroupSize, pageSize: 40 });
    const { events, problems, rejected, inputBytes } = await read(bytes, dataset('n: Int'), { splitBytes });
    expect(events.map(([, n]) => n)).toEqual(numbers.toSpliced(61, 1));
    expect(problems).toEqual(['row 62: column "t": The time is missing. Every event needs one.']);
    expect([rejected, inputBytes]).toEqual([['{"t":null,"n":61}'], bytes.length]);
  }
});

test.each([
  ['a list', TYPED, 'tags: String', 'in: The column "tags" has the Parquet type LIST, which no field can hold.'],
  ['a file that is cut short', TYPED.subarray(0, -20), '', 'in: The Parquet data cannot be read'],
  [
    'binary data',
    parquet({ t: [INT, [1]], b: [{ type: 'BYTE_ARRAY' }, [Uint8Array.of(255)]] }),
    'b: String',
    'is binary',
  ],
])('refuses %s', (_, bytes, fields, message) => expect(events(bytes, dataset(fields))).rejects.toThrow(message));
