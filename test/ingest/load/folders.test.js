// Folders named key=value feed fields, and tell files with equal bytes apart.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, Shell } from '../../support/cli.js';
import { TestStore } from '../../support/store.js';
import { EARLY, loadStream, loadWithNotices, total, totalsBy } from '../support.js';

const sdl = 'type Event @dataset { at: Timestamp! customer: String seats: Int @measure }';
const TEXT = 'at\n1\n2\n';
const TWO_EACH = [
  ['a', 2],
  ['b', 2],
];

test.each([{}, { ...EARLY, publishEvery: 1 }, { key: 'k' }])(
  'equal files in two folders both count: %o',
  async (options) => {
    const store = await TestStore.open({ sdl });
    const files = ['a', 'b'].map((customer) => store.file(TEXT, `customer=${customer}/part.csv`));
    expect((await store.loadFiles(files, options)).events).toBe(4);
    await store.reopen();
    expect((await store.loadFiles(files, options)).events).toBe(0);
    expect(await totalsBy(store, 'customer')).toEqual(TWO_EACH);
  },
);

test('values are decoded, the inner folder wins, and a column of the file comes first', async () => {
  const store = await TestStore.open({ sdl });
  await store.loadFiles([
    store.file('at\n1\n', 'customer=a%2Fb%20c/seats=3/part.csv'),
    store.file('at\n2\n', 'customer=__HIVE_DEFAULT_PARTITION__/part.csv'),
    store.file('{"at":3}\n', 'customer=outer/Customer=inner/part.jsonl'),
    store.file('at,customer\n4,own\n', 'customer=folder/part.csv'),
  ]);
  expect(await totalsBy(store, 'customer')).toEqual([null, 'a/b c', 'inner', 'own'].map((value) => [value, 1]));
  expect((await store.getCount('', 'sum { seats }')).sum.seats).toBe(3);
});

test('a value that its field cannot take is refused', async () => {
  const store = await TestStore.open({ sdl });
  await expect(store.loadFiles([store.file(TEXT, 'seats=many/part.csv')])).rejects.toThrow(/many/);
  expect(await total(store)).toBe(0);
});

test('a key that no field reads still tells files apart, and moving their parent does not', async () => {
  const store = await TestStore.open({ sdl });
  await store.loadFiles(['1', '2'].map((host) => store.file(TEXT, `in/host=${host}/part.csv`)));
  renameSync(join(store.folder, 'in'), join(store.folder, 'year=2024'));
  expect((await store.loadFiles([join(store.folder, 'year=2024/host=1/part.csv')])).events).toBe(0);
  expect(await total(store)).toBe(4);
});

test('what a pipe loaded matches under any folder, with a notice', async () => {
  const store = await TestStore.open({ sdl });
  await loadStream(store, TEXT);
  const { events, notices } = await loadWithNotices(store, [store.file(TEXT, 'customer=a/part.csv')]);
  expect(events).toBe(0);
  expect(notices).toMatch(/loaded with no folder values, which matches "customer=a"\. Give a new --key/);
});

test('a key that loaded one folder is a conflict for another', async () => {
  const store = await TestStore.open({ sdl });
  await store.loadFiles([store.file(TEXT, 'customer=a/part.csv')], { key: 'k' });
  await expect(store.loadFiles([store.file(TEXT, 'customer=b/part.csv')], { key: 'k' })).rejects.toMatchObject({
    code: 'CONFLICT',
  });
});

test('folders reach a server by upload and by the load mutation, and are inferred as dimensions', async () => {
  const shell = new Shell();
  for (const customer of 'abc') shell.file(`in/customer=${customer}/part.csv`, 'time\n2024-05-01\n2024-05-02\n');
  await shell.output(['load', 'in/customer=a']);
  const server = await shell.serve(['--import-dir', 'in']);
  await shell.output(['load', 'in/customer=b/part.csv', '--url', server.url]);
  await server.query('mutation { load(files: ["customer=c/part.csv"]) { id } }');
  await eventually(async () => expect(await server.total()).toBe(6));
  const { getCount } = await server.query(
    '{ getCount { groups(by: [customer]) { nodes { key { customer } total } } } }',
  );
  expect(getCount.groups.nodes).toEqual([...'abc'].map((customer) => ({ key: { customer }, total: 2 })));
});
