import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { idAt } from '../../../src/columnar/id-column.js';
import { dataset, events, file, read, values } from '../support.js';

const usage = dataset('userId: Int note: String');
const TWO = [
  ['1970-01-01T00:00:01.000Z', 5, 'a'],
  ['1970-01-01T00:00:02.000Z', 6, null],
];

test.each([
  ['commas', 't,userId,note\n1,5,a\n2,6,\n'],
  ['tabs', 't\tuserId\tnote\n1\t5\ta\n2\t6\t\n'],
  ['pipes, and no last line end', 't|userId|note\n1|5|a\n2|6|'],
  ['semicolons, a byte order mark and CRLF', '\ufeff"t";userId;note\r\n1;5;a\r\n2;6;\r\n'],
  ['CR', 't,userId,note\r1,5,a\r2,6,\r'],
  ['mixed line ends', 't,userId,note\r\n1,5,a\r2,6,\n'],
  ['a title and empty rows', 'Usage, May\n,,\n\nt,userId,note\n\n1,5,a\n,,\n \n2,6,\n\n'],
  ['a sep= line', 'sep=;\nt;userId;note\n1;5;a\n2;6;\n'],
  ['padding', ' t , userId , note \n 1 ,\t5 , "a" \n2, 6,  \n'],
  ['quotes around everything', '"t","userId","note"\n"1","5","a"\n"2","6",""\n'],
  ['other spellings and order', 'NOTE,User ID,T\na,5,1\n,6,2\n'],
  ['a delimiter that ends each line', 't,userId,note,\n1,5,a,\n2,6,,\n'],
  ['gzip', gzipSync('t,userId,note\n1,5,a\n2,6,\n')],
  ['gzip in two members', Buffer.concat([gzipSync('t,userId,note\n1,5'), gzipSync(',a\n2,6,\n')])],
])('reads %s', async (_, content) => {
  expect(await events(content, usage)).toEqual(TWO);
  expect(await events(await file(content), usage, { splitBytes: 1 })).toEqual(TWO);
});

test('quotes keep delimiters, line breaks and spaces, and a quote within a bare cell is text', async () => {
  const text = 't,note\n1,"a,b"\n1,"x\r\n2,y"\n1," ""q"" "\n1,5" nail\n1,NA\n';
  expect((await values(text, dataset('note: String'))).flat()).toEqual(['a,b', 'x\r\n2,y', ' "q" ', '5" nail', 'NA']);
});

test('a file of one column may quote some of its cells', async () => {
  const times = (await events('t\n1\n"2"\n\n3\n', dataset())).map(([time]) => time.slice(17, 19));
  expect(times).toEqual(['01', '02', '03']);
});

test('nullIf adds spellings of null, and an event id comes as text', async () => {
  const definition = dataset('id: Long @eventId n: Int @source(column: "Count", nullIf: ["NA", "-1"])');
  const { events, parts } = await read('t,id,count\n1,9007199254740993,NA\n1,,-1\n1,x,2\n1,7,3\n', definition);
  expect(events.map(([, n]) => n)).toEqual([null, null, 3]);
  expect([0, 1, 2].map((row) => idAt(parts[0].rows.kept.ids, row))).toEqual(['9007199254740993', null, '7']);
});

describe('bad records', () => {
  const text = 'Title\nt,userId,note\n1,5,"a\nb"\n2\n3,5,a,b\n4,x,a\n5,5,"a"b\n6,5,ok\n7,5,"open\n8,5,a\n';

  test('are named by line, and the rest is read', async () => {
    const { events, problems, rejected } = await read(text, usage);
    expect(events.map(([, , note]) => note)).toEqual(['a\nb', 'ok']);
    expect(rejected).toEqual(['2', '3,5,a,b', '4,x,a', '5,5,"a"b', '7,5,"open\n8,5,a']);
    expect(problems).toEqual([
      'line 5: The row has 1 cell and the header has 3. Add those missing, empty if need be.',
      'line 6: The row has 4 cells and the header has 3. Quote any cell that holds ",".',
      'line 7: column "userId": "x" is not a whole number. Correct it, or give the field another type. The definition says `userId: Int`.',
      'line 8: A quote stands inside a cell. Put the whole cell in quotes, and double each quote within it.',
      'line 10: A quote is not closed where its cell ends, and takes in 2 lines. Close it.',
    ]);
  });

  test('end the reading, unless asked otherwise', async () => {
    const { events, problems } = await read(text, usage, { keepsGoing: false });
    expect([events.length, problems.length]).toEqual([1, 1]);
  });

  test('include short rows that together have the cells of a whole one', async () => {
    expect((await read('t,userId,note\n1,5\n2\n', usage)).rejected).toEqual(['1,5', '2']);
  });

  test('include times outside the range given', async () => {
    const within = {
      fromMs: 2000,
      toMs: 3000,
      tooEarly: 'It is outside the range.',
      tooLate: 'It is outside the range.',
    };
    const { rejected, problems } = await read('t\n1\n2\n3\n', dataset(), { within });
    expect(rejected).toEqual(['1', '3']);
    expect(problems[0]).toBe('line 2: column "t": The time is 1970-01-01T00:00:01.000Z. It is outside the range.');
  });
});

describe('columns', () => {
  test('that are skipped, ignored or absent each get a notice', async () => {
    expect((await read('Report\nt,extra,note\n1,2,a\n', usage)).notices).toEqual([
      'in: Ignoring columns that match no field: "extra".',
      'in: Reading as null, since no column was found: "userId".',
      'in: Skipping the text above the header: "Report".',
    ]);
  });

  test('match by their exact spelling first, and by number among duplicates', async () => {
    expect(await values('t,user_id,userId\n1,2,3\n', dataset('userId: Int'))).toEqual([[3]]);
    expect(await values('t,a,a\n1,2,3\n', dataset('b: Int @source(column: "a#2")'))).toEqual([[3]]);
  });

  test.each([
    ['userId,note\n5,a\n', usage, 'in: There is no column "t", which Event requires. Found: "userId", "note".'],
    ['t,note\n1,a\n', dataset('userId: Int!'), 'in: There is no column "userId"'],
    ['t,user_id,USERID\n1,2,3\n', usage, 'in: The columns "user_id", "USERID" all match "userId".'],
    ['1,5,a\nt,userId,note\n2,6,b\n', usage, '"1,5,a" looks like an event, but stands above the header.'],
  ])('refuse %j', (text, definition, message) => expect(read(text, definition)).rejects.toThrow(message));
});

test.each(['', '\ufeff', '\n\n', 't,userId,note', 't,userId,note\n'])('%j has no events', async (text) => {
  expect(await events(text, usage)).toEqual([]);
});
