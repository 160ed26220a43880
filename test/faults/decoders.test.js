// Feeds each decoder bit flips and truncations at every offset of a sample. Even with the checksum recomputed, it must
// either throw a `TallyError` or return a result of bounded size.
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { decodeRecord, encodeRecord } from '../../src/catalog/records.js';
import { decodeRun, encodeRun } from '../../src/catalog/version/run.js';
import { decodeLogRecord, encodeLogRecord } from '../../src/catalog/wal/head.js';
import { decodeBlock, encodeBlock } from '../../src/columnar/encoding/block.js';
import { withChecksum } from '../../src/columnar/encoding/bytes.js';
import { indexRows } from '../../src/columnar/sort/row-sorter.js';
import { readArchive, writeArchive } from '../../src/engine/admin/archive.js';
import { DEFAULT_SETTINGS } from '../../src/engine/settings.js';
import { readEvents } from '../../src/ingest/live/event-input.js';
import { parseDefinition } from '../../src/model/schema/definition.js';
import { layoutOf } from '../../src/model/schema/layout.js';
import { decodeKey, encodeKey } from '../../src/model/values/key-codec.js';
import { decodeCursor, encodeCursor } from '../../src/query/paging/cursor.js';
import { TallyError } from '../../src/util/errors.js';

const ROWS_MAX = 2 ** 21;
const [DATASET] = parseDefinition(
  `type Event @dataset {
    timestamp: Timestamp! user: Int region: String bytes: Long @measure share: Float @measure calls: Int @measure
  }`,
  'the test',
);
const LAYOUT = layoutOf(DATASET);
const PLAIN = { dimensions: LAYOUT.dimensions.slice(0, 1), measures: [] };
const rowsOf = (events) => indexRows(readEvents(DATASET, events, {}, DEFAULT_SETTINGS).pieces[0], ['user', 'region']);
const ROWS = rowsOf([
  { timestamp: 1, user: 1, region: 'a\0', bytes: '9223372036854775807', share: 0.5, calls: 1 },
  { timestamp: 1, user: 1, region: 'a\0', bytes: -5, share: 1e18, calls: 9 },
  { timestamp: 2 ** 30, user: -7, region: 'é' },
  { timestamp: 9 },
]);

function* damagesOf(bytes) {
  for (let at = 0; at < bytes.length; at++) {
    yield bytes.subarray(0, at);
    for (const mask of [1, 4, 128]) yield Buffer.from(bytes).fill(bytes[at] ^ mask, at, at + 1);
  }
}

/** The code of the error, or 'decoded'. */
async function outcomeOf(decode, bytes) {
  try {
    await decode(bytes);
    return 'decoded';
  } catch (error) {
    if (!(error instanceof TallyError)) throw new Error(`Decoding ${bytes.toString('hex')} failed`, { cause: error });
    return error.code;
  }
}

async function outcomesOf(decode, samples) {
  const outcomes = new Set();
  for (const bytes of samples) outcomes.add(await outcomeOf(decode, bytes));
  return [...outcomes].sort();
}

function checkBounded({ length, dimensions }) {
  if (length > ROWS_MAX) throw new Error(`It made ${length} rows`);
  for (const { ordinals, dictionary } of dimensions.values()) {
    if (
      dictionary &&
      ordinals.some((ordinal) => ordinal !== -Infinity && !(ordinal >= 0 && ordinal < dictionary.toArray().length))
    )
      throw new Error('A row has a value that its dictionary lacks');
  }
}

const RUN = { id: '00.a.0', rows: 2, segments: [{ lower: [null, 'a'], upper: [2n ** 60n], events: 3 }] };
const CHECKSUMMED = {
  'a block': [encodeBlock(ROWS, LAYOUT), (bytes) => checkBounded(decodeBlock(bytes, LAYOUT, 'a block'))],
  // Constant columns take no bytes per row, so the row count alone decides how much memory is allocated.
  'a block of constants': [
    encodeBlock(rowsOf([{ timestamp: 1, user: 1 }]), PLAIN),
    (bytes) => checkBounded(decodeBlock(bytes, PLAIN, 'a block')),
  ],
  'a log record': [
    encodeLogRecord(ROWS, DATASET),
    (bytes) => checkBounded(decodeLogRecord(bytes, { slot: 0, position: 1 }, DATASET).rows),
  ],
  "a run's record": [encodeRun(RUN, DATASET), (bytes) => decodeRun(bytes)],
  'any other record': [encodeRecord({ generation: 3, datasets: ['Event'] }), (bytes) => decodeRecord(bytes, 'it')],
};

test.each(Object.keys(CHECKSUMMED))('%s', async (name) => {
  const [sample, decode] = CHECKSUMMED[name];
  expect(await outcomeOf(decode, sample)).toBe('decoded');
  expect(await outcomesOf(decode, damagesOf(sample))).toEqual(['DATA_CORRUPTED']);
  const withNewChecksums = [...damagesOf(sample.subarray(0, -4))].map(withChecksum);
  expect(await outcomesOf(decode, withNewChecksums)).toEqual(['DATA_CORRUPTED', 'decoded']);
});

test('a key', async () => {
  const key = encodeKey(['a\0\x01é', null, -1, 2n ** 62n, '']);
  expect(await outcomesOf(decodeKey, damagesOf(key))).toEqual(['DATA_CORRUPTED', 'decoded']);
});

test('a cursor', async () => {
  const cursor = encodeCursor({
    versionId: { generation: 3, logged: [1, 2] },
    query: 'q',
    passed: 5,
    lastKey: [7, 'a'],
  });
  const decode = (bytes) => decodeCursor(bytes.toString('base64url'), 'q', LAYOUT.dimensions);
  expect(await outcomesOf(decode, damagesOf(Buffer.from(cursor, 'base64url')))).toEqual(['BAD_USER_INPUT', 'decoded']);
});

test('a backup', async () => {
  const chunks = [];
  const entries = ['first', 'second'].map((text) => [encodeKey([text]), Buffer.from(text)]);
  for await (const chunk of writeArchive(entries)) chunks.push(chunk);
  const decode = async (bytes) => {
    for await (const _entry of readArchive(Readable.from([bytes]), 'the backup'));
  };
  const archive = Buffer.concat(chunks);
  const withNewDigest = (bytes) => Buffer.concat([bytes, createHash('sha256').update(bytes).digest()]);
  expect(await outcomesOf(decode, damagesOf(archive))).toEqual(['BAD_USER_INPUT', 'DATA_CORRUPTED']);
  expect(await outcomesOf(decode, [...damagesOf(archive.subarray(0, -32))].map(withNewDigest))).toEqual([
    'BAD_USER_INPUT',
    'DATA_CORRUPTED',
    'decoded',
  ]);
});
