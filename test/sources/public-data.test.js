// Public files that are not part of the project. Where they are absent, these tests are skipped.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { asyncBufferFromFile, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { describe, expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../src/model/limits.js';
import { parseDefinition } from '../../src/model/schema/definition.js';
import { isSupportedTime } from '../../src/model/time/time.js';
import { toOutput } from '../../src/model/values/coerce.js';
import { valueReader } from '../../src/sources/cells/cell-readers.js';
import { inspectInput } from '../../src/sources/infer/inspect.js';
import { ChunkReader } from '../../src/sources/io/chunk-reader.js';
import { fileInput } from '../../src/sources/io/inputs.js';
import { cellOf, ParquetFile } from '../../src/sources/parquet/parquet-file.js';
import { readTextHead } from '../../src/sources/text/text-head.js';
import { dataset, events, read, scratchDir, stream } from './support.js';

const DATA = join(fileURLToPath(new URL('../..', import.meta.url)), '../shared/data');
const at = (...parts) => join(DATA, ...parts);
const parquetInput = (name) => fileInput(at('parquet-testing', `${name}.parquet`));

/** What a field of the column's own type would hold. */
function fieldValue(column, value) {
  const { fieldType } = column;
  const field = { name: 'f', type: fieldType === 'Timestamp' ? 'String' : fieldType, scale: 2, source: {} };
  try {
    return toOutput(valueReader(field, {})(cellOf(column, value)), field);
  } catch (error) {
    return /outside the years/.test(error.message) ? 'refused' : error;
  }
}

/** The same, from the objects that the library makes when left to itself. */
function expectedValue({ fieldType, path }, record) {
  const value = path.reduce((parent, key) => parent?.[key], record) ?? null;
  if (value instanceof Date) return isSupportedTime(value.getTime()) ? value.toISOString() : 'refused';
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return fieldType === 'Decimal' && value !== null ? value.toFixed(2) : value;
}

describe.skipIf(!existsSync(DATA))('public data', () => {
  // These files have no times, so they are read as far as their cells.
  test('every value of csv-spectrum', async () => {
    const names = readdirSync(at('csv-spectrum/csvs'));
    expect(names.length).toBeGreaterThan(0);
    for (const name of names) {
      const reader = new ChunkReader(stream(readFileSync(at('csv-spectrum/csvs', name)), 5).open());
      const { columns, rows } = (await readTextHead(reader, { input: { name }, sampleBytes: 65_536 })).sample;
      const records = rows.map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index]])));
      expect(records, name).toEqual(JSON.parse(readFileSync(at('csv-spectrum/json', name.replace('.csv', '.json')))));
    }
  });

  test('every flat or struct column of parquet-testing', async () => {
    const names = readdirSync(at('parquet-testing')).filter((name) => name.endsWith('.parquet'));
    expect(names.length).toBeGreaterThan(0);
    for (const name of names) {
      const path = at('parquet-testing', name);
      const records = await parquetReadObjects({ file: await asyncBufferFromFile(path), compressors });
      const file = await ParquetFile.open(path, name, DEFAULT_LIMITS);
      const columns = file.columns.filter(({ unsupported }) => !unsupported);
      const values = await file.read(columns, 0, records.length);
      for (const [index, column] of columns.entries()) {
        const actual = values[index].map((value) => fieldValue(column, value));
        expect(actual, `${name} ${column.name}`).toEqual(records.map((record) => expectedValue(column, record)));
      }
    }
  });

  test('INT96 times, of which one is null and one is out of range', async () => {
    const { events, problems } = await read(await parquetInput('int96_from_spark'), dataset('a: Timestamp!'));
    const times = ['2024-01-01T20:34:56', '2024-01-01T01:00:00', '9999-12-31T03:00:00', '2024-12-30T23:00:00'];
    expect(events.flat()).toEqual(times.map((time) => `${time}.000Z`));
    expect(problems).toEqual([expect.stringMatching(/^row 5: .*missing/), expect.stringMatching(/^row 6: .*outside/)]);
  });

  test('splits that cut across tiny pages lose no row', async () => {
    const definition = dataset('timestampCol: Timestamp! id: Int');
    const rows = await events(await parquetInput('alltypes_tiny_pages'), definition, { splitBytes: 9000 });
    expect(rows.map(([, id]) => id).sort((a, b) => a - b)).toEqual(Array.from({ length: 7300 }, (_, id) => id));
  });

  test('a map is refused by name', async () => {
    const reading = read(await parquetInput('nullable.impala'), dataset('id: Timestamp! intMap: String'));
    await expect(reading).rejects.toThrow('The column "int_map" has the Parquet type MAP');
  });

  test('bird strikes load by their inferred definition', async () => {
    const { sdl, input } = await inspectInput(await fileInput(at('birdstrikes.csv')), { scratchDir });
    const [definition] = parseDefinition(sdl, 'inferred');
    const names = ['time', ...[...definition.dimensions, ...definition.measures].map(({ name }) => name)];
    const rows = await events(input, definition);
    expect(rows.filter((row) => row[names.indexOf('originState')] === 'Texas')).toHaveLength(1495);
    expect(rows.reduce((sum, row) => sum + row[names.indexOf('costTotal')], 0)).toBe(40_545_276);
  });
});
