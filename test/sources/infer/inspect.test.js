import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { defaultDataset, parseDefinition } from '../../../src/model/schema/definition.js';
import { fitsDataset, inspectInput } from '../../../src/sources/infer/inspect.js';
import { events, read, scratchDir, stream } from '../support.js';

/** Infers a definition, and reads the same stream by it. */
async function infer(content) {
  const { sdl, input } = await inspectInput(stream(content), { scratchDir });
  const [definition] = parseDefinition(sdl, 'inferred');
  const lines = sdl.split('\n').map((line) => line.trim());
  return { sdl, definition, fields: lines.filter((line) => /^\w+:/.test(line)), ...(await read(input, definition)) };
}

test('prints a whole definition, with its caveats', async () => {
  const { sdl, events } = await infer('Usage\n\nWhen;User ID;Zip;Cost Total $\n13.05.2024 10:00;5;01067;1.234,5\n');
  expect(sdl).toBe(`type Event @dataset {
  # The sample's dates make sense only with the day first.
  # Times without an offset are read as UTC. For another zone, add timeZone to @source.
  when: Timestamp! @source(format: "dd.MM.yyyy HH:mm")
  userId: Int
  # Kept as text, since "01067" would lose its first character as a number.
  zip: String
  # Exact to 2 places. If later rows have more, raise scale or use Float.
  costTotal: Decimal @measure(scale: 2) @source(column: "Cost Total $")
}
`);
  expect(events).toEqual([['2024-05-13T10:00:00.000Z', 5, '01067', '1234.50']]);
});

test.each([
  ['n', ['01', '1'], 'n: String', ['01', '1']],
  ['user_id', ['1', '2147483648'], 'userId: Long', [1, 2147483648]],
  ['id', ['1', '18446744073709551616'], 'id: String', ['1', '18446744073709551616']],
  ['status', ['200', '404'], 'status: Int', [200, 404]],
  ['version', ['1.1', '1.10'], 'version: String', ['1.1', '1.10']],
  ['bytes', ['1', 'NA', ''], 'bytes: Long @measure @source(nullIf: ["NA"])', [1, null, null]],
  ['region', ['EU', 'NA'], 'region: String', ['EU', 'NA']],
  ['ratio', ['0.123456', '1e3'], 'ratio: Float @measure', [0.123456, 1000]],
  ['rate', ['0.1234567890123456789'], 'rate: Decimal @measure(scale: 19)', ['0.1234567890123456789']],
  ['n', ['"1,234"'], 'n: String', ['1,234']],
  ['paid', ['TRUE', 'false'], 'paid: Boolean', [true, false]],
  ['n', [''], 'n: String', [null]],
])('a column %s of %j is %s', async (column, cells, field, expected) => {
  const { fields, events } = await infer([`ts,${column}`, ...cells.map((cell) => `1714564800,${cell}`)].join('\n'));
  expect([fields[1], events.map(([, value]) => value)]).toEqual([field, expected]);
});

test('every header gets a valid name of its own, and keeps its values', async () => {
  const { definition, events } = await infer(
    'ts,a_b,aB,x,x,2024,step,Größe,名前,__y,x2\n1714564800,a,b,c,d,e,f,g,h,i,j\n',
  );
  const names = ['aB2', 'aB', 'x', 'x3', 'column2024', 'stepValue', 'grosse', 'column9', 'y', 'x2'];
  expect(definition.dimensions.map(({ name }) => name)).toEqual(names);
  expect(events[0].slice(1).join('')).toBe('abcdefghij');
});

test('nested JSON becomes paths, and lists are left out', async () => {
  const { sdl, fields, events } = await infer(
    '{"at":"2024-05-01T12:00:00Z","actor":{"id":9007199254740993},"tags":["a"]}\n{"at":"2024-05-01T12:00:00Z","actor":null}',
  );
  expect(fields).toEqual(['at: Timestamp!', 'actorId: Long @source(column: "actor.id")']);
  expect(sdl).toContain('# The column "tags" is left out');
  expect(events.map(([, id]) => id)).toEqual(['9007199254740993', null]);
});

test.each([
  ['ts\n1714564800250', '2024-05-01T12:00:00.250Z'],
  ['n,seen\n1,2024-05-01T12:00:00.5Z', '2024-05-01T12:00:00.500Z'],
  ['date,n\n20240501,1', '2024-05-01T00:00:00.000Z'],
  ['timestamp,n\n5,1', '1970-01-01T00:00:05.000Z'],
  ['time,day\n517,2024-05-01', '2024-05-01T00:00:00.000Z'],
  ['signup_date,timestamp\n2020-01-01,1714564800', '2024-05-01T12:00:00.000Z'],
  [',day,name\na,1 May 2024,b\nc,2 May 2024,d', '2024-05-01T00:00:00.000Z'],
  ['Made,2024-06-01,,\nday,a,b,2024\n2024-05-01,x,y,1', '2024-05-01T00:00:00.000Z'],
  ['Usage, May\nday;cost\n2024-05-01;1,5', '2024-05-01T00:00:00.000Z'],
  ['Usage,,\nGenerated,2024-06-01,\n,,\nday,user,n\n2024-05-01,a,1\n', '2024-05-01T00:00:00.000Z'],
  ['release,day\n1.2.10,2024-05-01', '2024-05-01T00:00:00.000Z'],
  ['ts,n\n1714564800000000,1', '2024-05-01T12:00:00.000Z'],
])('finds the time in %j', async (text, time) => {
  expect((await infer(text)).events[0][0]).toBe(time);
});

test.each([
  ['date,n\n03/04/2024,1', /^in: column "date": "03\/04\/2024" is ambiguous.*@source\(format:/],
  ['a,b\n1,x', 'in: No column holds times'],
  ['2024-05-01,5\n2024-05-02,6', 'Add a header row'],
  ['a,b\n', 'There are no events'],
])('refuses %j', (text, message) => expect(infer(text)).rejects.toThrow(message));

test('a repeated header feeds two fields, with no notice', async () => {
  const { events, notices } = await infer('day,n,n\n2024-05-01,1,5\n');
  expect([events[0].slice(1), notices]).toEqual([[1, 5], []]);
});

test('a long stream is replayed whole, and a row past the sample names the line to change', async () => {
  const text = `ts,userId,note\n${`1714564800,5,${'x'.repeat(300)}\n`.repeat(10_000)}1714564800,u7,x\n`;
  const fitted = await fitsDataset(stream(gzipSync(text), 100), defaultDataset(), { scratchDir });
  const { sdl, input } = await inspectInput(fitted.input, { scratchDir });
  const { events, problems } = await read(input, parseDefinition(sdl, 'inferred')[0]);
  expect(events).toHaveLength(10_000);
  expect(problems).toEqual([expect.stringMatching(/^line 10002: .*"u7".*`userId: Int`/)]);
});

test.each([
  ['Title\nTimestamp,user_id\n03/04/2024,x\n', true],
  ['{"timestamp":1}\n{"timestamp":1,"bytes":2}\n', false],
  ['timestamp,userId,bytes\n', false],
  ['', true],
])('whether %j fits the default dataset is %s', async (text, fits) => {
  expect((await fitsDataset(stream(text), defaultDataset(), { scratchDir })).fits).toBe(fits);
});

test('a stream that fits can still be read', async () => {
  const { input } = await fitsDataset(stream('timestamp,userId\n1,5\n', 4), defaultDataset(), { scratchDir });
  expect(await events(input, defaultDataset())).toEqual([['1970-01-01T00:00:01.000Z', 5, null]]);
});
