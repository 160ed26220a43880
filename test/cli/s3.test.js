// Loads from a real S3 server.
import { existsSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { zipOf } from '../support/archives.js';
import { eventually, HEADER, rows, Shell } from '../support/cli.js';
import { lacksMinio, Minio } from '../support/s3.js';
import { times } from '../support/store.js';

const csv = (from, to) => HEADER + rows(from, to);

describe.skipIf(lacksMinio)('S3', () => {
  let minio;
  let shell;
  const fetched = () => minio.requests.splice(0).filter((line) => /^GET \/usage\/./.test(line));

  beforeAll(async () => {
    minio = await Minio.start('usage');
  });
  afterAll(() => minio.stop());
  beforeEach(() => {
    shell = new Shell();
    Object.assign(shell.env, minio.envFor());
    Object.assign(minio, { requests: [], faultOf: () => undefined });
  });

  test('loads more objects than a listing has, and later fetches only the new ones', async () => {
    await minio.put(Object.fromEntries(times(1010, (at) => [`many/${at}.csv`, csv(2 * at, 2 * at + 2)])));
    await minio.put({ 'many/_SUCCESS': 'x', 'many/folder/': Buffer.alloc(0), 'many-more/0.csv': csv(0, 1) });
    await shell.output(['load', 's3://usage/many']);
    expect(await shell.total()).toBe(2020);
    fetched();
    await minio.put({ 'many/new é+.zip': zipOf({ a: csv(5000, 5003), b: gzipSync(csv(6000, 6004)) }) });
    await shell.output(['load', 's3://usage/many/']);
    expect(await shell.total()).toBe(2027);
    expect([...new Set(fetched())]).toEqual(['GET /usage/many/new%20%C3%A9%2B.zip']);
    await minio.put({ 'many/7.csv': csv(14, 17) });
    expect(await shell.refusal(['load', 's3://usage/many'])).toContain('many/7.csv has been overwritten');
    expect(await shell.total()).toBe(2027);
  });

  test('infers from ranges of Parquet, and takes fields from the folders of its key', async () => {
    const columnData = [
      { name: 'time', data: times(100_000, (at) => new Date(1_714_521_600_000 + 1000 * at)) },
      { name: 'bytes', data: times(100_000, (at) => at), type: 'INT32' },
    ];
    const Body = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 10_000 }));
    await minio.put({ 'lake/plan=pro/0.parquet': Body });
    expect(await shell.output(['inspect', 's3://usage/lake'])).toContain('plan: String');
    expect(fetched().filter((line) => / bytes=\d+-\d+$/.test(line)).length).toBeGreaterThan(0);
    await shell.output(['load', 's3://usage/lake']);
    const answer = await shell.output(['query', '{ getCount(plan: "pro") { total sum { bytes } } }']);
    expect(JSON.parse(answer).data.getCount).toEqual({ total: 100_000, sum: { bytes: 50_000 * 99_999 } });
  });

  test('retries a refusal, and resumes a body that breaks off', async () => {
    await minio.put({ 'flaky/a.csv': `time,user,plan\n${rows(1_700_000_000, 1_700_050_000)}` });
    const faults = [503, 'cut', 'cut', 503, 'cut'];
    minio.faultOf = (line) => (line.startsWith('GET /usage/flaky/') ? faults.shift() : undefined);
    await shell.output(['load', 's3://usage/flaky/a.csv']);
    expect([await shell.total(), faults]).toEqual([50_000, []]);
  });

  test('names what is missing or denied, and leaves no store', async () => {
    await minio.put({ 'locked/a.csv': csv(0, 1) });
    minio.faultOf = (line) => (line.startsWith('GET /usage/locked/') ? 403 : undefined);
    for (const [address, message, env] of [
      ['s3://usage/none.csv', 's3://usage/none.csv: There is no such object'],
      ['s3://other/a', 'There is no such bucket'],
      ['s3://usage/locked', 'Give these credentials s3:GetObject'],
      ['s3://usage/locked/', 'S3 refuses the credentials', { AWS_SECRET_ACCESS_KEY: 'wrong' }],
    ])
      expect(await shell.refusal(['load', address], { env })).toContain(message);
    expect(existsSync(shell.dataDir)).toBe(false);
  });

  test('a server reads only under its prefix, and --url sends it only new objects', async () => {
    await minio.put({ 'drop/a.csv': csv(0, 2), 'drop-secret/a.csv': csv(2, 9), 'sent/a.csv': csv(10, 13) });
    const server = await shell.serve(['--import-dir', 's3://usage/drop']);
    const load = (file) => server.query(`mutation { load(files: ["${file}"]) { id } }`);
    for (const outside of ['s3://usage/drop-secret/a.csv', '../drop-secret/a.csv', 's3://usage/drop/../drop-secret'])
      await expect(load(outside)).rejects.toThrow();
    await load('s3://usage/drop/a.csv');
    await eventually(async () => expect(await server.total()).toBe(2));
    await shell.output(['load', 's3://usage/sent', '--url', server.url]);
    fetched();
    await shell.output(['load', 's3://usage/sent', '--url', server.url]);
    expect([await server.total(), fetched()]).toEqual([5, []]);
  });
});
