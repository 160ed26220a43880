import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { summaryColumns } from '../../../src/sources/columns/reserved-columns.js';
import { inspectInput } from '../../../src/sources/infer/inspect.js';
import { dataset, read, scratchDir, stream } from '../support.js';

const definition = dataset(`
  t: Timestamp! @source(column: "when", format: "dd/MM/yyyy", timeZone: "Asia/Tokyo")
  region: String @source(column: "area", nullIf: ["NA"])
  bytes: Long @measure cost: Decimal @measure(scale: 2) ratio: Float @measure`);

const ROW = {
  ...{ t: '2024-05-01T12:00:00.000Z', region: 'NA', __count: 4 },
  ...{ __bytes_count: 3, __bytes_sum: '18446744073709551615', __bytes_min: 1, __bytes_max: '9223372036854775807' },
  ...{ __cost_count: 2, __cost_sum: '3.75', __cost_min: '1.250', __cost_max: '2.50' },
  ...{ __ratio_count: 2, __ratio_sum: 0.1 + 0.2, __ratio_min: 0.1, __ratio_max: 0.2, __ratio_residue: -(2 ** -55) },
};

test('only a Float has a residue', () => {
  const columns = definition.measures.flatMap((measure) => Object.values(summaryColumns(measure)));
  expect(columns).toEqual(Object.keys(ROW).slice(3));
});

test.each([
  ['JSON Lines', JSON.stringify(ROW)],
  ['CSV', `${Object.keys(ROW)}\n${Object.values(ROW)}\n`],
])('%s gives rolled-up rows, and @source does not apply', async (_, text) => {
  const { events, parts, notices, problems } = await read(text, definition);
  expect([notices, problems]).toEqual([[], []]);
  expect(events).toEqual([['2024-05-01T12:00:00.000Z', 'NA', '18446744073709551615', '3.75', 0.1 + 0.2]]);
  const { counts, measures } = parts[0].rows;
  const summaries = [...measures.values()].map((m) => [m.present[0], m.mins[0], m.maxes[0], m.residues?.[0]]);
  expect(counts[0]).toBe(4);
  expect(summaries).toEqual([
    [3, 1, 9223372036854775807n, undefined],
    [2, 125, 250, undefined],
    [2, 0.1, 0.2, -(2 ** -55)],
  ]);
});

test('a measure may have no values', async () => {
  const row = { ...ROW, __cost_count: 0, __cost_sum: null, __cost_min: null, __cost_max: null };
  expect((await read(JSON.stringify(row), definition)).events[0][3]).toBe(null);
});

test.each([
  [{ __count: 0 }, 'is not a count from 1 to 68,719,476,736'],
  [{ __count: 2 ** 36 + 1 }, 'is not a count'],
  [{ __count: null }, 'is not a count'],
  [{ __count: 1.5 }, 'column "__count": 1.5 is not a whole number'],
  [{ __count: 2 }, 'of bytes do not agree'],
  [{ __cost_sum: '3.76' }, 'of cost do not agree'],
  [{ __cost_count: 0 }, 'of cost do not agree'],
  [{ __cost_count: 1 }, 'of cost do not agree'],
  [{ __cost_min: null }, 'of cost do not agree'],
  [{ __cost_sum: '3.751' }, 'column "__cost_sum": "3.751" is not a sum of Decimal values'],
  [{ __ratio_sum: 0.5 }, 'of ratio do not agree'],
  [{ __ratio_residue: 1 }, 'of ratio do not agree'],
])('refuses %j', async (change, problem) => {
  const { events, problems } = await read(JSON.stringify({ ...ROW, ...change }), definition);
  expect([events, problems]).toEqual([[], [expect.stringContaining(problem)]]);
});

test('an export shows its own definition', async () => {
  const { sdl, input } = await inspectInput(stream(JSON.stringify({ ...ROW, __cost_min: '1.25' })), { scratchDir });
  const { events } = await read(input, parseDefinition(sdl, 'inferred')[0]);
  expect(events).toEqual([['2024-05-01T12:00:00.000Z', 'NA', '18446744073709551615', '3.75', 0.1 + 0.2]]);
});
