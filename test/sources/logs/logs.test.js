import { expect, test } from 'vitest';
import { dataset, inferred, read, values } from '../support.js';

const COMMON = '10.0.0.1 - ada [01/May/2024:14:05:00 +0200] "GET /a b?x=1 HTTP/1.1" 200 512';
const CALL = {
  time: '2024-05-01T12:05:00.000Z',
  client: '10.0.0.1',
  user: 'ada',
  method: 'GET',
  path: '/a b',
  query: 'x=1',
  protocol: 'HTTP/1.1',
  status: 200,
  bytes: 512,
};

test.each([
  [COMMON, {}],
  [`${COMMON} "-" "say \\"hi\\", x"`, { userAgent: 'say "hi", x' }],
  [`${COMMON} "http://a/" "say \\x22hi\\x22" "10.0.0.2" 0.004`, { referer: 'http://a/', userAgent: 'say "hi"' }],
  [`example.com:443 ${COMMON} "-" "-"`, { host: 'example.com:443' }],
])('reads %s', async (line, more) => {
  const { events } = await inferred(`${line}\r\n${line}`);
  expect(events).toEqual([0, 1].map(() => ({ ...CALL, ...more })));
});

test('keeps a request that is not HTTP, and rejects a line that is cut short', async () => {
  const scan = '::1 - - [01/May/2024:14:05:00 +0000] "\\x16\\x03" 400 - "-" "-"';
  const definition = dataset('time: Timestamp! path: String bytes: Int @measure');
  const { events, problems } = await read(`${scan}\n${COMMON} "-" "Mozi\n`, definition);
  expect(events).toEqual([['2024-05-01T14:05:00.000Z', '\\x16\\x03', null]]);
  expect(problems).toEqual([expect.stringMatching(/^line 2: The line is not in the combined log format/)]);
});

test("reads CloudFront's log, whose date and time stand apart", async () => {
  const head = '#Version: 1.0\n#Fields: date time sc-bytes cs(Host) sc-status cs-uri-query\n';
  const { events } = await inferred(`${head}2024-05-01\t23:59:58\t392\ta b\t200\t-\n`);
  expect(events).toEqual([{ time: '2024-05-01T23:59:58.000Z', scBytes: 392, csHost: 'a b', scStatus: 200 }]);
});

test("follows the columns of IIS's log when they change, wherever the splits fall", async () => {
  const part = (fields, line) => `#Software: IIS\n#Date: 2024-05-01 00:00:00\n#Fields: ${fields}\n${line.repeat(40)}`;
  const text =
    part('date time sc-status sc-bytes', '2024-05-01 10:00:00 200 7\n') +
    part('date time sc-bytes sc-status', '2024-05-01 10:00:00 7 200\n');
  const definition = dataset('t: Timestamp! @source(columns: ["date", "time"]) scStatus: Int scBytes: Int @measure');
  for (const splitBytes of [64, 300, 1 << 20])
    expect(await values(text, definition, { splitBytes })).toEqual(Array(80).fill([200, 7]));
});
