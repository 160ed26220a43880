// Damage to RocksDB's own files. `RUNS=100` tries a hundred times as many offsets.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { backUp } from '../../src/engine/admin/backup.js';
import { RocksDbStore } from '../../src/store/rocksdb/rocksdb-store.js';
import { scratchFolder, TestStore } from '../support/store.js';
import { FILL_STEPS, Harness, rightOrCorrupted } from './support.js';

const OFFSETS = 6 * Number(process.env.RUNS ?? 1);
/** RocksDB skips the rest of a damaged log page, and continues with the next page. */
const LOG_PAGE_BYTES = 32 * 1024;
const FOOTER_BYTES = 53;
const EVERYTHING = { start: Buffer.of(0), end: Buffer.of(0xff) };

const filesIn = (folder) => new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'hex')]));
const pathOf = (folder, pattern) =>
  join(
    folder,
    readdirSync(folder).findLast((name) => pattern.test(name)),
  );
const change = (path, edit) => writeFileSync(path, edit(readFileSync(path)));
const flipped = (bytes, at, mask = 1) => bytes.fill(bytes[at] ^ mask, at, at + 1);

/** Two tables, of which the newer overwrites records of the older, and a log. */
async function fillFiles(harness) {
  for (const some of [FILL_STEPS.slice(0, 2), FILL_STEPS.slice(2, 4), FILL_STEPS.slice(4)]) {
    await harness.use({}, async (engine) => {
      for (const fillStep of some) await fillStep(engine);
    });
  }
  return join(harness.dataDir, 'rocksdb');
}

function* damagesTo(size, offsets) {
  yield ['deleted', (path) => rmSync(path)];
  for (let index = 0; index < Math.min(offsets, size); index++) {
    const at = size - 1 - Math.floor((index * size) / Math.min(offsets, size));
    yield [`flipped at ${at}`, (path) => change(path, (bytes) => flipped(bytes, at, 1 << (index % 8)))];
    if (index % 3 === 0) yield [`cut at ${at}`, (path) => change(path, (bytes) => bytes.subarray(0, at))];
  }
}

test.each([
  ['a table', /\.sst$/, true],
  ['the log', /\.log$/, true],
  ['the manifest', /^MANIFEST/, true],
  ['CURRENT', /^CURRENT$/, true],
  ['COMMITS', /^COMMITS$/, true],
  ['any other file', /^(IDENTITY|OPTIONS)/, false],
])('damage to %s gives the right answer or DATA_CORRUPTED', async (_kind, pattern, matters) => {
  const harness = new Harness();
  const whole = await fillFiles(harness);
  const dataDir = join(harness.folder, 'damaged');
  const folder = join(dataDir, 'rocksdb');
  let refusals = 0;
  for (const name of readdirSync(whole).filter((candidate) => pattern.test(candidate))) {
    for (const [how, damage] of damagesTo(readFileSync(join(whole, name)).length, matters ? OFFSETS : 1)) {
      rmSync(dataDir, { recursive: true, force: true });
      cpSync(whole, folder, { recursive: true });
      damage(join(folder, name));
      const before = filesIn(folder);
      const isRight = await rightOrCorrupted(`${name} ${how}`, harness, { dataDir });
      if (isRight) continue;
      refusals++;
      // A refused open must leave every file unchanged, so that a repair is still possible.
      const after = filesIn(folder);
      for (const [kept, bytes] of before) expect(after.get(kept), `${kept}, with ${name} ${how}`).toBe(bytes);
    }
  }
  expect(refusals > 0).toBe(matters);
});

async function open(folder) {
  const store = await RocksDbStore.open(folder);
  onTestFinished(() => store.close());
  return store;
}

/** Commits each value separately, under the key `key <index>`. */
async function commitAll(folder, values) {
  const store = await open(folder);
  for (const [index, value] of values.entries())
    await store.commit({ put: [[Buffer.from(`key ${index}`), Buffer.from(value)]] });
  await store.close();
}

async function keysIn(store) {
  const keys = [];
  for await (const [key] of store.scan(EVERYTHING)) keys.push(key.toString());
  return keys;
}

test.each([
  ['its end', (bytes) => bytes.subarray(0, -1), 'it holds only the first 3 of its 4 commits', [0, 1, 2]],
  ['its middle', (bytes) => flipped(bytes, 1.5 * LOG_PAGE_BYTES), 'it has lost commit 2 of 4', [0, 3]],
])('a log that has lost %s is refused until the loss is accepted', async (_part, damage, message, left) => {
  const folder = scratchFolder();
  const large = 'x'.repeat(0.8 * LOG_PAGE_BYTES);
  await commitAll(folder, [large, large, large, large]);
  change(pathOf(folder, /\.log$/), damage);
  for (const _attempt of [1, 2]) {
    const error = await open(folder).catch((refusal) => refusal);
    expect(error.code).toBe('DATA_CORRUPTED');
    expect(error.message).toContain(message);
    expect(error.message).toContain(`delete ${join(folder, 'COMMITS')}`);
  }
  rmSync(join(folder, 'COMMITS'));
  await (await open(folder)).close();
  expect(await keysIn(await open(folder))).toEqual(left.map((index) => `key ${index}`));
});

test('a manifest that has lost a table is refused, though the log has later commits', async () => {
  const folder = scratchFolder();
  await commitAll(folder, ['first']);
  const store = await open(folder);
  const manifest = pathOf(folder, /^MANIFEST/);
  const earlier = readFileSync(manifest);
  await store.commit({ put: [[Buffer.from('other'), Buffer.from('second')]] });
  await store.close();
  await commitAll(folder, ['third']);
  writeFileSync(pathOf(folder, /^MANIFEST/), earlier);
  await expect(open(folder)).rejects.toThrow('it has lost commit 2 of 3');
});

test('a key that is damaged while the store is open is not taken for absent, nor does an older value show through', async () => {
  const folder = scratchFolder();
  await commitAll(folder, ['old']);
  const writer = await open(folder);
  await writer.commit({ put: [[Buffer.from('key 0'), Buffer.from('new')]] });
  await writer.close();
  const store = await open(folder);
  await store.checkFiles();
  change(pathOf(folder, /\.sst$/), (bytes) => flipped(bytes, bytes.indexOf('key 0') + 4));
  const corrupted = { code: 'DATA_CORRUPTED' };
  await expect(store.getMany([Buffer.from('key 0')])).rejects.toMatchObject(corrupted);
  await expect(keysIn(store)).rejects.toMatchObject(corrupted);
  await expect(store.checkFiles()).rejects.toMatchObject(corrupted);
  // Erasure relies on `reclaim`, and the binding alone would report success.
  await expect(store.reclaim()).rejects.toThrow('met a damaged one');
});

test('no byte of a table can be damaged unnoticed, up to its footer', async () => {
  const folder = scratchFolder();
  await commitAll(folder, ['first', 'second']);
  const store = await open(folder);
  const table = pathOf(folder, /\.sst$/);
  const whole = readFileSync(table);
  for (let at = 0; at < whole.length - FOOTER_BYTES; at += 3) {
    writeFileSync(table, flipped(Buffer.from(whole), at));
    await expect(store.checkFiles(), `byte ${at}`).rejects.toMatchObject({ code: 'DATA_CORRUPTED' });
  }
});

test('a backup is refused if a scan would skip damaged records', async () => {
  const store = await TestStore.open();
  await store.ingest([{ timestamp: 1 }], 'a retry key');
  await store.reopen();
  change(pathOf(join(store.folder, 'data', 'rocksdb'), /\.sst$/), (bytes) =>
    flipped(bytes, bytes.indexOf('a retry key')),
  );
  await expect(buffer(backUp(store.engine.catalog))).rejects.toThrow(/its table \d+\.sst fails its checksum/);
});

test('a store that is in use is not called damaged, nor the other way round', async () => {
  const folder = join(scratchFolder(), 'lock');
  await commitAll(folder, ['first']);
  const holder = await open(folder);
  writeFileSync(join(folder, 'CURRENT'), 'MANIFEST-lock\n');
  await expect(open(folder)).rejects.toThrow('is in use by another process');
  await holder.close();
  await expect(open(folder)).rejects.toMatchObject({ code: 'DATA_CORRUPTED' });
});
