import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toCsv, toTable } from '../../src/cli/tabulate.js';
import { Shell } from '../support/cli.js';

const SERIES = '{ getCount(timestampFrom: 0, timestampTo: 2) { total count } }';

test('a mutation makes a store, and queries print it in each format', async () => {
  const shell = new Shell();
  const input = 'mutation($e: [EventInput!]!) { ingest(events: $e) { accepted } }';
  expect(await shell.output(['query', '-', '--variables', '{"e":[{"timestamp":1}]}'], { input })).toBe(
    '{"data":{"ingest":{"accepted":1}}}\n',
  );
  expect(await shell.output(['query', SERIES, '--format', 'csv'])).toBe('total,count\n1,0\n1,1\n');
  expect(await shell.output(['query', SERIES], { env: { TALLYQL_FORMAT: 'table' } })).toBe(
    'total  count\n    1      0\n    1      1\n',
  );
  expect(await shell.refusal(['query', '-'], { input: Buffer.from('# Zoë', 'latin1') })).toContain('is not UTF-8');
  const { status, stdout } = await shell.run(['query', '{ nope }']);
  expect([status, JSON.parse(stdout).errors[0].message]).toEqual([1, expect.stringContaining('"nope"')]);
});

test('a read of a folder that holds no store is refused, and makes none', async () => {
  const shell = new Shell();
  const reads = [['query', SERIES, '--data', 'typo'], ['query', SERIES, '--data', '.'], ['export'], ['compact']];
  for (const message of await Promise.all(reads.map((args) => shell.refusal(args))))
    expect(message).toMatch(/^There is no store in/);
  expect(readdirSync(shell.folder)).toEqual([]);
  expect(await shell.total('--schema', shell.file('a.graphql', 'type Call @dataset { at: Timestamp! }'))).toBe(0);
});

test("a new store does not take over somebody's scratch folder", async () => {
  const shell = new Shell();
  mkdirSync(join(shell.folder, 'scratch'));
  shell.file('scratch/a.csv', 'timestamp\n1\n');
  expect(await shell.refusal(['load', 'scratch/a.csv', '--data', '.'])).toMatch(/would be overwritten/);
  expect(shell.read('scratch/a.csv')).toBe('timestamp\n1\n');
});

test('tables keep text harmless, and an empty series has no rows', () => {
  expect(toCsv({ a: { name: '=1', n: -1 } })).toBe("name,n\n'=1,-1\n");
  expect(toTable({ a: { name: 'x\u001b\n' } })).toBe('name\nx\\u001b\\n\n');
  expect([toCsv, toTable].map((format) => format({ getCount: { count: [] } }))).toEqual(['', '']);
});
