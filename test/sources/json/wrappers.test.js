import { expect, test } from 'vitest';
import { dataset, inferred, stream, values } from '../support.js';

const ITEMS = '[{"t":"2024-05-01","n":1,"tags":["]"]},\n{"t":"2024-05-02","n":2,"note":"\\"}"}]';
const amounts = dataset('n: Int @measure');
const amountsOf = async (...args) => (await inferred(...args)).events.map(({ n }) => n);

test.each([
  `{"Records":${ITEMS}}`,
  `\ufeff{\n "count": 2, "errors": [],\n "data": {"items": ${ITEMS}}, "next": null\n}\n`,
  '{"Records":[{"t":"2024-05-01","n":1}]}\n{"Records":[]}{"Records":[{"t":"2024-05-02","n":2}]}',
])('reads the list in %j', async (text) => {
  expect(await amountsOf(stream(text, 3))).toEqual([1, 2]);
  expect(await values(stream(text, 3), amounts)).toEqual([[1], [2]]);
});

test('a list may be longer than a record', async () => {
  const text = `{"Records":[${Array(5000).fill('{"t":1714521600,"n":1}')}]}`;
  expect(await values(stream(text, 4096), amounts, { limits: { recordBytes: 10_000 } })).toHaveLength(5000);
});

test('an event that has a list stays one event, unless a definition is inferred from it alone', async () => {
  const order = `{"t":"2024-06-01","n":9,"lines":${ITEMS.replace('\n', '')}}\n`;
  expect(await values(order, amounts)).toEqual([[9]]);
  expect(await amountsOf(order + order)).toEqual([9, 9]);
  expect(await amountsOf(order)).toEqual([1, 2]);
});

test('asks which of several lists to read', async () => {
  const text = `{"voided":[{"t":"2024-05-01","n":5}],"calls":${ITEMS}}`;
  await expect(inferred(text)).rejects.toThrow('several lists: "voided", "calls". Say which holds the events');
  expect(await amountsOf(text, { records: 'calls' })).toEqual([1, 2]);
  await expect(inferred(text, { records: 'call' })).rejects.toThrow('has no list "call"');
});

test.each([
  [`{"Records":${ITEMS}`, 'never closed'],
  [`{"Records":${ITEMS}} x`, 'more text after'],
  ['Export of May\n{"t":1,"n":1}\n', 'stands above JSON Lines'],
])('refuses %j', (text, message) => expect(values(text, amounts)).rejects.toThrow(message));

test('JSON Lines may stand below comments', async () => {
  expect(await values('# Export of May, 2024\n{"t":1,"n":1}\n', amounts)).toEqual([[1]]);
});
