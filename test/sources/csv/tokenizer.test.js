// Checks the tokenizer against csv-parse, and the search for boundaries against the tokenizer, on random text.
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseRecord, recordsOf, visitCsv } from '../../../src/sources/csv/csv-records.js';
import { tryParse } from '../../../src/sources/errors.js';
import { CsvBoundaries, countLineEnds } from '../../../src/sources/text/boundaries.js';
import { dataset, read, stream, values } from '../support.js';

const RUNS = { seed: 1, numRuns: 2000 };
const delimiters = fc.constantFrom(',', ';', '|', '\t');
const textOf = (parts, maxLength) =>
  fc.array(fc.constantFrom(...parts), { maxLength, size: 'max' }).map((chosen) => chosen.join(''));

const padding = textOf([' '], 2);
const bare = textOf(['a', 'seventeen letters', '1', 'é', '😀', ' ', '\u00a0', '\u3000', '\v', '\x01'], 4);
const quoted = textOf(['a', 'é', ' ', '""', ',', ';', '|', '\t', '\n', '\r', '\r\n'], 5).map((text) => `"${text}"`);
const cell = fc.oneof(
  bare,
  fc.tuple(padding, quoted, padding).map((parts) => parts.join('')),
);

test('well-formed text has the cells that csv-parse finds', () => {
  const tables = fc
    .integer({ min: 1, max: 20 })
    .chain((width) => fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 4 }));
  const lineEnds = fc.constantFrom('\n', '\r\n', '\r');
  const property = fc.property(tables, delimiters, lineEnds, (table, delimiter, lineEnd) => {
    const text = table.map((cells) => cells.join(delimiter) + lineEnd).join('');
    const found = [];
    const visitor = { onRecord: (record) => found.push(record.texts()), onFault: (error) => expect.unreachable(error) };
    expect(visitCsv(Buffer.from(text), { delimiter, width: table[0].length }, visitor)).toBe(countLineEnds(text));
    const expected = parse(text, { delimiter, trim: true, record_delimiter: lineEnd });
    expect(found).toEqual(expected.filter((cells) => cells.some(Boolean)));
  });
  fc.assert(property, { ...RUNS, numRuns: 500 });
});

test('a line is refused if csv-parse refuses it', () => {
  // csv-parse lets a quote reopen after an empty quoted cell, which is a fault here.
  const lines = textOf(['a', '"', '"a"', ',', ' ', '\t', '\ufeff'], 8).filter((line) => line && !/""\s+"/.test(line));
  const oracle = (line) => {
    try {
      return parse(line, { trim: true })[0] ?? [''];
    } catch {
      return undefined;
    }
  };
  fc.assert(
    fc.property(lines, (line) => void expect(tryParse(() => parseRecord(line, ','))).toEqual(oracle(line))),
    RUNS,
  );
});

test('text is cut only where a record ends, however it arrives', () => {
  const texts = textOf(['a', 'a', '"', '"', ',', ' ', '\t', '\n', '\ufeff'], 60);
  const property = fc.property(texts, delimiters, fc.integer({ min: 1, max: 40 }), (text, delimiter, pieceBytes) => {
    const ends = [0];
    // The added letter keeps a last record without a line end from counting as whole.
    for (const record of recordsOf(`${text}a`, delimiter)) ends.push(ends.at(-1) + Buffer.byteLength(record));
    const bytes = Buffer.from(text);
    const finder = new CsvBoundaries(delimiter);
    for (let at = 0; at < bytes.length; at += pieceBytes) {
      const piece = bytes.subarray(at, at + pieceBytes);
      expect(finder.scan(piece)).toBe(Math.max(0, ends.findLast((end) => end <= at + piece.length) - at));
    }
  });
  fc.assert(property, RUNS);
});

test.each([1, 2, 3, 5])('characters may span pieces of %i bytes, but must be whole', async (splitBytes) => {
  const definition = dataset('note: String');
  expect(await values('t,note\n1,é日😀\n', definition, { splitBytes })).toEqual([['é日😀']]);
  const lead = Buffer.from(`t,note\n${'1,a\n'.repeat(3)}1,`);
  for (const damage of ['f09f980a', 'c3a9a90a', '800a', 'e697']) {
    const input = stream(Buffer.concat([lead, Buffer.from(damage, 'hex')]), lead.length);
    await expect(read(input, definition, { splitBytes, flushAfterMs: 0 })).rejects.toThrow('not valid UTF-8');
  }
});
