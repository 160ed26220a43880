import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS as limits } from '../../../src/model/limits.js';
import { readSplit, splitInput } from '../../../src/sources/formats.js';
import { dataset, file, read, scratchDir, stream, values } from '../support.js';

const notes = dataset('note: String');
const MANY_ROWS = `t,note\n${'1,abcdefghijklmnopq\n'.repeat(20_000)}`;

function endless(start, filler) {
  return {
    name: 'in',
    async *open() {
      yield Buffer.from(start);
      for (;;) yield Buffer.alloc(65_536, filler);
    },
  };
}

test.each([
  ['windows-1252', Buffer.from('t,note\n1,\x80\xe9\n', 'latin1')],
  ['utf-16le', Buffer.from('\ufefft,note\n1,€é\n', 'utf16le')],
])('reads %s only when told to', async (encoding, bytes) => {
  expect(await values(stream(bytes, 3), notes, { encoding })).toEqual([['€é']]);
  await expect(read(bytes, notes)).rejects.toThrow(/^in, line \d: The text is not valid UTF-8.*--encoding/);
});

test('invalid text far into a file is located by line, and in a stream by byte', async () => {
  const bytes = Buffer.from(`${MANY_ROWS}1,\xe9\n`, 'latin1');
  await expect(read(await file(bytes), notes, { splitBytes: 1000 })).rejects.toThrow('in, line 20002: The text is not');
  await expect(read(bytes, notes, { splitBytes: 1000 })).rejects.toThrow(/^in, after byte [\d,]+: The text is not/);
});

test.each([
  ['an unknown encoding', 't\n1\n', { encoding: 'klingon' }, '"klingon" is not an encoding.'],
  ['gzip that is cut short', gzipSync(MANY_ROWS).subarray(0, -9), {}, 'in: The gzip data is damaged or cut short'],
  ['bzip2 of any level', 'BZh11AY&SY', {}, 'in: The file is compressed with bzip2.'],
  [
    'gzip without line ends',
    gzipSync(Buffer.alloc(2 * limits.recordBytes, 'a')),
    {},
    'no header row in the first 4 MiB',
  ],
  ['a quote that never closes', endless('t,note\n1,a\n2,"b', '3,c\n'), {}, /starts "2,\\"b3,c.* is longer than 4 MiB/],
  ['a JSON line that never ends', endless('{"t":1}\n{"t":', '1'), {}, 'is longer than 4 MiB'],
  ['a JSON element that never ends', endless('[{"t":1},', '['), {}, 'is longer than 4 MiB'],
])('refuses %s', (_, source, options, message) => expect(read(source, notes, options)).rejects.toThrow(message));

test('a record may be as long as the limit, wherever the splits fall', async () => {
  const text = (bytes) => `t,note,other\n1,a,\n2,b,${'x'.repeat(bytes - '2,b,\n'.length)}\n3,c,\n`;
  for (const splitBytes of [50_000, 1 << 24]) {
    expect(await values(text(limits.recordBytes), notes, { splitBytes })).toEqual([['a'], ['b'], ['c']]);
    await expect(read(await file(text(limits.recordBytes + 1)), notes, { splitBytes })).rejects.toThrow('in, line 3:');
  }
});

test('the splits account for every byte of the input', async () => {
  for (const content of [Buffer.from(MANY_ROWS), gzipSync(MANY_ROWS)]) {
    expect((await read(await file(content), notes, { splitBytes: 50_000 })).inputBytes).toBe(content.length);
  }
});

test('a stream that stalls hands over its whole records, and can then be cancelled', async () => {
  const input = {
    name: 'in',
    async *open() {
      yield Buffer.from('t,note\n1,a\n2,b\n3,');
      await new Promise(() => {});
    },
  };
  const controller = new AbortController();
  const options = {
    limits,
    splitBytes: 1 << 20,
    flushAfterMs: 5,
    scratchDir,
    signal: controller.signal,
    onNotice() {},
  };
  const splits = splitInput(input, notes, options);
  const { rows } = await readSplit((await splits.next()).value, notes, { limits, keepsGoing: false });
  expect([...rows.ticks]).toEqual([1, 2]);
  const next = splits.next();
  controller.abort(new Error('Cancelled.'));
  await expect(next).rejects.toThrow('Cancelled.');
});
