import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findInputs } from '../../../src/sources/io/inputs.js';
import { scratchFolder, TestStore } from '../../support/store.js';

const DATA = ['lake/table/data/day=1/a.csv', 'lake/table/data/day=2/b.csv'];

function folderWith(...paths) {
  const root = scratchFolder();
  for (const path of paths) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), 'timestamp,userId,serviceId\n1700000001,1,1\n');
  }
  return root;
}

const find = (root, ...patterns) => findInputs(patterns.map((pattern) => join(root, pattern)));

describe.each([
  ['a Delta table', '_delta_log/00000000000000000000.json'],
  ['an Iceberg table', 'metadata/00001-5f2a.metadata.json'],
  ['an Iceberg table', 'metadata/version-hint.text'],
  ['a Hudi table', '.hoodie/hoodie.properties'],
])('%s, known by %s,', (kind, marker) => {
  const table = () => folderWith(...DATA, `lake/table/${marker}`);

  test.each([
    [['lake/table']],
    [['lake']],
    [['lake/table/data']],
    [['lake/table/data/day=1']],
    [['**/*.csv']],
    [['lake/table/data/*/a.csv']],
    [DATA],
  ])('is refused as %j', async (patterns) => {
    const root = table();
    await expect(find(root, ...patterns)).rejects.toThrow(
      `.csv: The file is part of ${kind}, whose files may hold rows that were deleted or replaced. Export the table's live rows`,
    );
  });

  test('is refused through a link', async () => {
    const root = table();
    symlinkSync(join(root, 'lake/table/data'), join(root, 'link'));
    await expect(find(root, 'link')).rejects.toThrow(kind);
  });

  test('gives one file that is named', async () => {
    expect(await find(table(), DATA[0], DATA[0])).toHaveLength(1);
  });
});

test('a folder with metadata of its own, beside a table, is no table', async () => {
  const root = folderWith(
    'logs/a.csv',
    'logs/metadata/b.csv',
    'logs/metadata/metadata.json',
    'table/_delta_log/0.json',
  );
  expect(await find(root, 'logs')).toHaveLength(3);
});

test('the load mutation refuses a table, and names nothing outside the import folder', async () => {
  const root = folderWith(...DATA, 'lake/table/_delta_log/0.json');
  const store = await TestStore.open({ importDir: join(root, 'lake/table/data') });
  const load = (...files) => store.query(`mutation { load(files: ${JSON.stringify(files)}) { files } }`);
  await expect(load('.')).rejects.toThrow(/^[^/]*day=1\/a\.csv: The file is part of a Delta table/);
  await expect(load('day=1/a.csv', 'day=2/b.csv')).rejects.toThrow('a Delta table');
  expect(await load('day=1/a.csv')).toEqual({ load: { files: ['day=1/a.csv'] } });
  await store.engine.loads.idle();
});
