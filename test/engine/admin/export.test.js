import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportText } from '../../../src/engine/admin/export.js';
import { total, totalsBy } from '../../ingest/support.js';
import { check } from '../../support/property.js';
import { TestStore } from '../../support/store.js';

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
const MEASURES = ['sum', 'min', 'max', 'avg'].map((aggregate) => `${aggregate} { units bytes ratio price }`).join(' ');
const EVERYTHING = `{ dataset { first last } getCount { total ${MEASURES}
  groups(by: [small, big, name, code, flag]) { nodes { key { small big name code flag } total ${MEASURES} } } } }`;

const FORMATS = ['csv', 'jsonl'];

const exported = (store, format) => text(exportText(store.engine, { format }));

test.each(FORMATS)('%s loads back to the same answers', async (format) => {
  const [source, copy] = [await TestStore.open({ sdl }), await TestStore.open({ sdl })];
  await source.ingest(EVENTS.slice(0, 4));
  await source.engine.compact();
  await source.ingest(EVENTS.slice(4));
  await copy.loadFiles([copy.file(await exported(source, format), `a.${format}`)]);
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
  const [header, ...lines] = (await exported(store, 'csv')).trimEnd().split('\n');
  expect(header).toBe('at,name,n,__count');
  expect(lines.toSorted().map((line) => line.slice(25))).toEqual(
    ["'=1+1", "'+1", "'-1", "'@a", '"a;=b"', 'plain'].map((name) => `${name},-1,1`),
  );
});

test('any text comes back from CSV as it was', async () => {
  const sdl = 'type Event @dataset { at: Timestamp! name: String code: ID }';
  const unit = fc.constantFrom(...'\'"=+-@ \t\r\n,;a0\\', 'null', 'NA', '\\N', '＝', '\ufeff');
  const names = fc.uniqueArray(fc.option(fc.string({ unit, maxLength: 3 })), { minLength: 60, maxLength: 90 });
  const property = fc.asyncProperty(names, async (values) => {
    const [source, copy] = [await TestStore.open({ sdl }), await TestStore.open({ sdl })];
    await source.ingest(values.map((name) => ({ at: 1, name, code: name })));
    await copy.loadFiles([copy.file(await exported(source, 'csv'), 'a.csv')]);
    for (const dimension of ['name', 'code'])
      expect(await totalsBy(copy, dimension)).toEqual(await totalsBy(source, dimension));
  });
  await check(property, 4);
});

test.each(FORMATS)('a store loads its own %s after gaining a required measure', async (format) => {
  const store = await TestStore.open({ sdl: 'type Event @dataset { at: Timestamp! }' });
  await store.ingest([{ at: 1 }, { at: 2 }]);
  await store.reopen({ sdl: 'type Event @dataset { at: Timestamp! bytes: Int! @measure }' });
  await store.ingest([{ at: 2, bytes: 7 }]);
  await store.loadFiles([store.file(await exported(store, format), `a.${format}`)], { replace: '0/9' });
  expect(await store.getCount('', 'total avg { bytes }')).toEqual({ total: 3, avg: { bytes: 7 } });
});

test.each(FORMATS)(
  '%s is refused under a definition that renames a field, but not one that gains one',
  async (format) => {
    const define = (fields) => TestStore.open({ sdl: `type Event @dataset { at: Timestamp! ${fields} }` });
    const source = await define('region: String bytes: Int @measure');
    await source.ingest([{ at: 1, region: 'eu', bytes: 7 }]);
    const content = await exported(source, format);
    for (const fields of ['area: String bytes: Int @measure', 'region: String size: Int @measure']) {
      const renamed = await define(fields);
      await expect(renamed.loadFiles([renamed.file(content, `a.${format}`)])).rejects.toThrow(/If a field was renamed/);
      expect(await total(renamed)).toBe(0);
    }
    const wider = await define('region: String bytes: Int @measure plan: String');
    await wider.loadFiles([wider.file(content, `a.${format}`)]);
    expect(await totalsBy(wider, 'region')).toEqual([['eu', 1]]);
  },
);
