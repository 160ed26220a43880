import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { tarOf, zipOf, zstdOf } from '../../support/archives.js';
import { file, inferred, stream } from '../support.js';

const [A, B] = ['t,n\n2024-05-01,1\n', 't,n\n2024-05-02,2\n'];
const FILES = { 'a.csv': A, 'more/b.csv.gz': gzipSync(B), '__MACOSX/._a.csv': '\0\x05', 'more/_SUCCESS': '' };
/** Four rows, packed by the zstd program, with a checksum. */
const PACKED = Buffer.from('KLUv/QRo1QAAoHQsbgoyMDI0LTA1LTAxLDEyLDIKAQACOZfY+vbC', 'base64');
const LARGE = `t,n\n${'2024-05-01,1\n'.repeat(20_000)}`;

const amountsOf = async (...args) => (await inferred(...args)).events.map(({ n }) => n);
const flipped = (bytes, at) => Buffer.from(bytes).fill(bytes.at(at) ^ 1, at, at + 1);

test.each([
  ['tar', await tarOf(FILES)],
  ['tar in gzip', gzipSync(await tarOf(FILES))],
  ['tar in zstd', zstdOf(await tarOf(FILES))],
  ['zip', zipOf(FILES)],
  ['zip in tar', await tarOf({ 'a.zip': zipOf({ a: A }), 'b.csv.zst': zstdOf(B) })],
  ['zstd of two frames', Buffer.concat([zstdOf(A), zstdOf('2024-05-02,2\n')])],
])('reads %s, from a file and from a stream', async (_, bytes) => {
  for (const input of [await file(bytes), stream(bytes, 7)]) expect(await amountsOf(input)).toEqual([1, 2]);
});

test('reads what the zstd program packs', async () => expect(await amountsOf(PACKED)).toEqual([1, 1, 1, 2]));

test('folders in an archive feed fields, and a manifest is passed over', async () => {
  const { events, notices } = await inferred(
    zipOf({ 'Manifest.json': '{"reportKeys":["a"]}', 'plan=pro/a.csv': A, 'plan=free/a.csv': A }),
  );
  expect(events.map(({ plan }) => plan)).toEqual(['pro', 'free']);
  expect(notices).toEqual([expect.stringMatching(/^in\/Manifest.json: Passing over/)]);
});

const manifest = (assemblyId) =>
  JSON.stringify({ assemblyId, reportKeys: ['x/r-1.csv'], billingPeriod: { start: '20240501' } });

test.each([
  ['zstd that is cut short', PACKED.subarray(0, -2), /^in: The zstd data is damaged or cut short/],
  ['zstd with a wrong checksum', flipped(PACKED, PACKED.length - 1), /^in: The zstd data is damaged/],
  ['zstd with text after it', Buffer.concat([PACKED, Buffer.from(B)]), /^in: The zstd data is damaged/],
  ['tar that is cut in a file', (await tarOf({ a: LARGE })).subarray(0, 100_352), /tar data is damaged or cut short/],
  [
    'tar that is cut between files',
    (await tarOf({ a: A, b: B })).subarray(0, 1024),
    /tar data is damaged or cut short/,
  ],
  ['zip that is cut short', zipOf({ a: A }).subarray(0, -5), /^in: The zip data is damaged/],
  ['zip with a wrong checksum', flipped(zipOf({ a: A }), zipOf({ a: A }).indexOf('PK\x01\x02') + 16), /checksum/],
  ['zip with a password', zipOf({ a: A }, { flags: 1 }), /^in\/a: The file has a password/],
  ['an empty archive', zipOf({}), /holds no files to load/],
  ['archives nested too deep', [1, 2, 3, 4].reduce((inner) => zipOf({ inner }), A), /nested more than 3 deep/],
  ['a bad row, by its file', zipOf({ a: A, b: 't,n\n2024-05-01,x\n' }), /line 2: column "n": "x"/],
  ['a Delta table', zipOf({ 'a.csv': A, '_delta_log/0.json': '{}' }), /Delta/],
  ['OpenDocument', zipOf({ mimetype: '', 'content.xml': '' }), /Save it as xlsx or CSV/],
  [
    'two versions of a bill',
    zipOf({ '1/Manifest.json': manifest('1'), '1/a.csv': A, '2/Manifest.json': manifest('2'), '2/a.csv': B }),
    /two versions of one bill/,
  ],
  [
    'the same without manifests',
    zipOf({ '20240501-20240601/20240502T010203Z/r-1.csv': A, '20240501-20240601/20240503T010203Z/r-1.csv': B }),
    /two versions of one bill/,
  ],
  [
    'a part after its manifest',
    zipOf({ 'Manifest.json': manifest('1'), 'r-1.csv': A, 'r-2.csv': B }),
    /r-2.csv is not listed/,
  ],
  [
    'a part before it',
    zipOf({ 'data/r-1.csv': A, 'data/r-2.csv': B, 'metadata/Manifest.json': manifest('1') }),
    /r-2.csv is not listed/,
  ],
])('refuses %s', (_, bytes, message) => expect(inferred(bytes)).rejects.toThrow(message));

test.each([
  ['zstd', zstdOf(LARGE + LARGE.slice(4))],
  ['zip', zipOf({ a: LARGE, b: LARGE })],
  ['tar', await tarOf({ a: gzipSync(LARGE), b: gzipSync(LARGE) })],
])('the limit on unpacked size holds for all of a %s file', async (_, bytes) => {
  await expect(inferred(bytes, { limits: { decompressedBytes: 1.5 * LARGE.length } })).rejects.toThrow(
    '--max-decompressed-bytes',
  );
});
