import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { fileInput, findInputs } from '../../../src/sources/io/inputs.js';
import { scratchDir } from '../support.js';

const at = (path) => join(scratchDir, path);
for (const path of ['logs/b.csv', 'logs/a.csv', 'logs/may/c.json', 'logs/_SUCCESS', 'logs/.hidden', 'x[1].csv']) {
  mkdirSync(dirname(at(path)), { recursive: true });
  writeFileSync(at(path), 'abc');
}
mkdirSync(at('empty'));

const found = async (...patterns) => (await findInputs(patterns.map(at))).map(({ path }) => relative(scratchDir, path));

test.each([
  ['a folder, without markers and hidden files', ['logs'], ['logs/a.csv', 'logs/b.csv', 'logs/may/c.json']],
  ['a glob', ['logs/*.csv'], ['logs/a.csv', 'logs/b.csv']],
  ['each file once, in the order given', ['logs/b.csv', 'logs/*.csv'], ['logs/b.csv', 'logs/a.csv']],
  ['a name that looks like a glob', ['x[1].csv'], ['x[1].csv']],
])('finds %s', async (_, patterns, paths) => {
  expect(await found(...patterns)).toEqual(paths);
});

test.each([
  ['none.csv', 'none.csv: There is no such file.'],
  ['logs/*.tsv', '*.tsv: No file matches.'],
  ['empty', 'empty: The folder holds no files'],
])('refuses %s', (pattern, message) => expect(found(pattern)).rejects.toThrow(message));

test('a file has a size, and standard input has no path', async () => {
  expect(await fileInput(at('logs/a.csv'), 'a')).toMatchObject({ name: 'a', sizeBytes: 3 });
  expect(await findInputs(['-'])).toEqual([{ name: 'standard input', open: expect.any(Function) }]);
});
