import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dataset, read, stream } from '../support.js';

const definition = dataset('a: String b: String');
const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
const cell = text('x', 'é', '😀', ',', ';', '"', '\n', '\r', ' ', '\\', '}', ']', '\ufeff');
const records = fc.array(fc.tuple(cell, cell), { maxLength: 12 });
const size = fc.integer({ min: 1, max: 40 });
const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
const check = (...parts) => fc.assert(fc.asyncProperty(...parts), { seed: 7, numRuns: 300 });

async function outcome(content, splitBytes, chunkBytes) {
  const { events, problems, rejected } = await read(stream(content, chunkBytes), definition, { splitBytes });
  return { values: events.map((event) => event.slice(1)), problems, rejected };
}

test('CSV gives back the cells that were written', () =>
  check(records, fc.constantFrom(',', ';', '\t', '|'), lineEnd, size, size, async (rows, delimiter, end, ...sizes) => {
    const write = (value) => (/^[xé\\}]*$/.test(value) ? value : `"${value.replaceAll('"', '""')}"`);
    const lines = [['a', 'b', 't'], ...rows.map((row) => [...row.map(write), 1])].map((row) => row.join(delimiter));
    const values = rows.map((row) => row.map((value) => value || null));
    expect(await outcome(lines.join(end), ...sizes)).toEqual({ values, problems: [], rejected: [] });
  }));

test('JSON gives back the values that were written', () =>
  check(records, fc.nat(2), lineEnd, size, size, async (rows, layout, end, ...sizes) => {
    const objects = rows.map(([a, b]) => ({ t: 1, a, b }));
    const lines = objects.map((object) => JSON.stringify(object)).join(end);
    const content = [lines, JSON.stringify(objects), JSON.stringify(objects, null, 1)][layout];
    expect(await outcome(content, ...sizes)).toEqual({ values: rows, problems: [], rejected: [] });
  }));

test('the size of splits changes neither the events nor the faults of broken CSV', () => {
  const piece = fc.constantFrom(
    '1,x,y\n',
    '1,',
    '\n1,',
    ',',
    '"',
    '""',
    '"x"',
    'x',
    ' ',
    '\t',
    '\n',
    '\r',
    '\r\n',
    '\ufeff',
  );
  return check(fc.array(piece, { maxLength: 50, size: 'max' }), size, size, async (pieces, ...sizes) => {
    const content = `t,a,b\n${pieces.join('')}`;
    expect(await outcome(content, ...sizes)).toEqual(await outcome(content, 1 << 20));
  });
});

test('the size of splits changes neither the events nor the faults of broken JSON', () => {
  const piece = fc.constantFrom('{"t":1,"a":"x"}', '{"t":\n"x"}', '"\\""', '7', ',', ',', '\n', '\r\n', ' ', '{}');
  return check(
    fc.array(piece, { maxLength: 30, size: 'max' }),
    fc.boolean(),
    size,
    async (pieces, isArray, splitBytes) => {
      const content = isArray ? `[{"t":1},${pieces.join('')}]` : `{"t":1}\n${pieces.join('')}`;
      expect(await outcome(content, splitBytes)).toEqual(await outcome(content, 1 << 20));
    },
  );
});
