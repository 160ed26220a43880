import { expect, test } from 'vitest';
import { dataset, events, file, read, values } from '../support.js';

const usage = dataset('userId: Int note: String');
const RECORDS = [
  { t: 1, userId: 5, note: 'é"]},\\' },
  { t: 2, userId: '6', note: '' },
  { t: 3, other: [{}] },
];
const lines = RECORDS.map((record) => JSON.stringify(record));

test.each([
  ['JSON Lines', lines.join('\n')],
  ['JSON Lines with a byte order mark, CRLF and blank lines', `\ufeff${lines.join('\r\n\r\n')}\r\n`],
  ['an array on one line', JSON.stringify(RECORDS)],
  ['an indented array', `\ufeff\n${JSON.stringify(RECORDS, null, 2)}\n`],
  ['indented objects in a row', RECORDS.map((record) => JSON.stringify(record, null, 2)).join('\n')],
])('reads %s', async (_, text) => {
  const expected = [
    [5, 'é"]},\\'],
    [6, ''],
    [null, null],
  ];
  expect(await values(text, usage)).toEqual(expected);
  expect(await values(await file(text), usage, { splitBytes: 1 })).toEqual(expected);
});

test('keys match loosely in each record, nested or not', async () => {
  const definition = dataset('login: String @source(column: "actor.login") constructor: String');
  const text =
    '{"t":1,"actor":{"login":"a"}}\n{"T":1,"Actor":{"LOG_IN":"b"}}\n{"t":1,"actor.login":"c"}\n{"t":1,"actor":null}';
  expect(await values(text, definition)).toEqual(['a', 'b', 'c', null].map((login) => [login, null]));
});

test('numbers keep every digit', async () => {
  const definition = dataset('id: Long key: ID cost: Decimal @measure(scale: 4) ratio: Float @measure');
  const text =
    '{"t":1,"id":9007199254740993,"key":18446744073709551615,"cost":1234567890123456.7891,"ratio":0.30000000000000004}\n' +
    '{"t":1,"id": -9223372036854775808,"key":7,"cost":1e3,"ratio":1e-7}';
  expect(await values(text, definition)).toEqual([
    ['9007199254740993', '18446744073709551615', '1234567890123456.7891', 0.30000000000000004],
    ['-9223372036854775808', '7', '1000.0000', 1e-7],
  ]);
});

test('a time is floored however many places it has', async () => {
  expect(await events('{"t":1714564800.99999999999}', dataset())).toEqual([['2024-05-01T12:00:00.000Z']]);
});

test.each([
  ['{"t":2,', 'The record is not valid JSON'],
  ['[1]', 'The record is a list, not an object.'],
  ['{"userId":1}', 'column "t": The time is missing.'],
  ['{"t":2,"userId":1.00000000000000000001}', 'is not a whole number'],
  ['{"t":2,"note":{"a":1}}', 'column "note": an object is not text.'],
  ['{"t":2,"user_id":1,"USERID":2}', 'The columns "user_id", "USERID" all match "userId".'],
])('sets aside %s', async (record, problem) => {
  const { events, problems, rejected } = await read(`{"t":1}\n\n${record}\n{"t":3}\n`, usage);
  expect([events.length, rejected]).toEqual([2, [record]]);
  expect(problems[0]).toMatch(/^line 3: /);
  expect(problems[0]).toContain(problem);
});

test('a bad element of an array is named by line, or by row if the array has one line', async () => {
  expect((await read('[\n{"t":1},\n{\n"t":2},\n7,\n{"t":3}]', usage)).problems[0]).toMatch(/^line 5: The record is 7/);
  expect((await read('[{"t":1},{"t":2},{"t":"x"}]', usage, { splitBytes: 1 })).problems[0]).toMatch(/^row 3: /);
});

test.each([
  ['[{"t":1},{"t":2}', 'in: The JSON array is never closed.'],
  ['[{"t":1}] [{"t":2}]', 'in: There is more text after the JSON array.'],
  ['{"events":[{"when":1}]}', 'in: There is no column "t"'],
])('refuses %s', (text, message) => expect(read(text, usage)).rejects.toThrow(message));

test('an empty array has no events', async () => {
  expect(await events('[ ]\n', usage)).toEqual([]);
});
