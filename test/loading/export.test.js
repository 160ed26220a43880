import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { exportText } from '../../src/engine/export.js';
import { TestStore } from '../support/store.js';

const sdl = `type Event @dataset(granularity: MILLISECOND, timeUnit: MILLISECOND) {
  at: Timestamp! @source(column: "when") id: ID! @eventId
  small: Int big: Long name: String @source(nullIf: ["NA"]) code: ID flag: Boolean
  units: Int @measure bytes: Long @measure ratio: Float @measure price: Decimal @measure(scale: 2) }`;
const LONG_MAX = '9223372036854775807';
const full = { at: 1001, small: -1, big: LONG_MAX, name: 'a\n"b"', code: '007', flag: false };
const EVENTS = [
  { ...full, id: 1, units: 1, bytes: LONG_MAX, ratio: 1e20, price: '0.10' },
  { ...full, id: 2, units: 5, bytes: LONG_MAX, ratio: 1, price: '12345678901234.56' },
  { ...full, id: 3 },
  { at: -5, id: 4, name: '', ratio: -1e20 },
  { at: 7, id: 5, name: 'NA', code: 7, flag: true },
];
const MEASURES = ['sum', 'min', 'max', 'avg'].map((figure) => `${figure} { units bytes ratio price }`).join(' ');
const EVERYTHING = `{ dataset { first last } getCount { total ${MEASURES}
  groups(by: [small, big, name, code, flag]) { nodes { key { small big name code flag } total ${MEASURES} } } } }`;

test('JSON Lines load back to the same answers', async () => {
  const [source, copy] = [await TestStore.open({ sdl }), await TestStore.open({ sdl })];
  await source.ingest(EVENTS.slice(0, 4));
  await source.engine.compact();
  await source.ingest(EVENTS.slice(4));
  await copy.loadFiles([copy.file(await text(exportText(source.engine, { format: 'jsonl' })))]);
  const answers = await copy.query(EVERYTHING);
  expect(answers).toEqual(await source.query(EVERYTHING));
  expect(answers.getCount).toMatchObject({
    total: 5,
    sum: { bytes: '18446744073709551614', ratio: 1, price: '12345678901234.66' },
  });
});

test('CSV keeps text that looks like a formula as text, and numbers as numbers', async () => {
  const store = await TestStore.open({ sdl: 'type Event @dataset { at: Timestamp! name: String n: Int }' });
  await store.ingest(['=1+1', '+1', '-1', '@a', 'a;=b', 'plain'].map((name, at) => ({ at, name, n: -1 })));
  const [header, ...lines] = (await text(exportText(store.engine, { format: 'csv' }))).trimEnd().split('\n');
  expect(header).toBe('at,name,n,__count');
  expect(lines.toSorted().map((line) => line.slice(25))).toEqual(
    ["'=1+1", "'+1", "'-1", "'@a", '"a;=b"', 'plain'].map((name) => `${name},-1,1`),
  );
});
