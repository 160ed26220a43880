import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { inspectInput } from '../../../src/sources/infer/inspect.js';
import { dataset, events, read, scratchDir, stream } from '../support.js';

const csv = (cells) => ['t,n', ...cells.map((cell) => `"${cell}",1`)].join('\n');
const FORMS = {
  CSV: csv,
  'JSON numbers': (cells) => cells.map((cell) => `{"t":${cell}}`).join('\n'),
  'JSON text': (cells) => cells.map((cell) => `{"t":"${cell}"}`).join('\n'),
  Parquet: (cells) =>
    Buffer.from(parquetWriteBuffer({ columnData: [{ name: 't', type: 'INT64', data: cells.map(BigInt) }] })),
};

async function inferred(content) {
  const { sdl, input } = await inspectInput(stream(content), { scratchDir });
  const { events, problems } = await read(input, parseDefinition(sdl, 'inferred')[0]);
  return { times: events.map(([time]) => time), problems };
}

describe.each(Object.entries(FORMS))('in %s', (_, write) => {
  test.each([
    ['202405', 'yyyyMM', '2024-05-01T00:00:00.000Z'],
    ['20240502', 'yyyyMMdd', '2024-05-02T00:00:00.000Z'],
    ['2024050208', 'yyyyMMddHH', '2024-05-02T08:00:00.000Z'],
    ['202405020809', 'yyyyMMddHHmm', '2024-05-02T08:09:00.000Z'],
    ['20240502080910', 'yyyyMMddHHmmss', '2024-05-02T08:09:10.000Z'],
    ['20240502080959999', 'yyyyMMddHHmmssSSS', '2024-05-02T08:09:59.999Z'],
  ])('%s is inferred as %s, and refused by a definition with no format', async (cell, format, time) => {
    expect(await inferred(write([cell]))).toEqual({ times: [time], problems: [] });
    await expect(read(write([cell]), dataset())).rejects.toThrow(`Decide with @source(format: "${format}") or "t"`);
  });

  test.each([
    ['1714564800', '2024-05-01T12:00:00.000Z'],
    ['1714564800250', '2024-05-01T12:00:00.250Z'],
    ['2000000000', '2033-05-18T03:33:20.000Z'],
    ['2024050108123', '2034-02-20T12:08:28.123Z'],
  ])('%s stays a time since 1970', async (cell, time) => {
    expect((await inferred(write([cell]))).times).toEqual([time]);
  });
});

test('a run of seconds stays one, though some look like hours', async () => {
  const seconds = Array.from({ length: 200 }, (_, index) => 2024050100 + index);
  expect((await inferred(csv(seconds))).times).toEqual(seconds.map((second) => new Date(second * 1000).toISOString()));
});

test.each([
  [
    ['20240501080910.5', '20240501080911'],
    ['2024-05-01T08:09:10.500Z', '2024-05-01T08:09:11.000Z'],
  ],
  [['2024050108.0', ' 2024050109', '2,024,050,110'], ['08', '09', '10'].map((hour) => `2024-05-01T${hour}:00:00.000Z`)],
])('infers the form of %j', async (cells, times) => {
  expect(await inferred(csv(cells))).toEqual({ times, problems: [] });
});

test.each(['NA', '0', '2024050124', '202405018', '1714564800'])('%s among hours is a bad record', async (cell) => {
  const cells = [...Array(10).fill('2024050108'), cell];
  const { times, problems } = await inferred(csv(cells));
  expect(times).toEqual(Array(10).fill('2024-05-01T08:00:00.000Z'));
  expect(problems).toEqual([expect.stringMatching(/^line 12: .* is not a real time in the format "yyyyMMddHH"/)]);
  await expect(read(csv(cells), dataset())).rejects.toThrow('are ambiguous');
});

test.each([
  [['1901010100']],
  [['200105']],
  [['20240501', '2024050108']],
  [['2024050108', '1714564800']],
  [['20240501.5']],
])('nothing is inferred from %j', (cells) =>
  expect(inferred(csv(cells))).rejects.toThrow(/^in: column "t": .* are ambiguous.*@source\(format:/),
);

test('hours among ISO 8601 times are refused', async () => {
  await expect(read(csv(['2024-05-01', '2024-05-02', '2024050308']), dataset())).rejects.toThrow(
    '"2024050308" are ambiguous',
  );
});

test('a time from a folder needs a format too', async () => {
  const input = () => ({ ...stream('{"n":1}'), folders: [['t', '2024050108']] });
  await expect(read(input(), dataset('n: Int'))).rejects.toThrow('@source(format: "yyyyMMddHH")');
  const definition = dataset('t: Timestamp! @source(format: "yyyyMMddHH") n: Int');
  expect(await events(input(), definition)).toEqual([['2024-05-01T08:00:00.000Z', 1]]);
});
