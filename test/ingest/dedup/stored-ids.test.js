import { expect, test } from 'vitest';
import { readSegment } from '../../../src/catalog/blocks/run-reader.js';
import { datasetVersionOf } from '../../../src/catalog/version/manifest.js';
import { decodeStoredRows } from '../../../src/columnar/encoding/stored-rows.js';
import { idAt, idColumnOf } from '../../../src/columnar/id-column.js';
import { hashIds } from '../../../src/columnar/id-table.js';
import { mix } from '../../../src/util/random.js';
import { dataset } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';
import { total } from '../support.js';

const UUID = '0f8fad5b-d9cb-469f-a165-70867728950e';
const hex = (number) => mix(number).toString(16).padStart(8, '0');
const uuid = (number) => `${hex(number)}-0000-4000-8000-0000${hex(~number)}`;

const BLOCK_ROWS = 4;
const block = (first, idOf) => times(BLOCK_ROWS, (row) => idOf(first + row));
/** The first blocks each hold ids of one kind, which may be encoded in a way of its own. The later ones hold a mix. */
const ALL_IDS = [
  ...block(10, uuid),
  ...block(20, (number) => uuid(number).toUpperCase()),
  ...block(30, (number) => `evt_${uuid(number)}`),
  ...block(1000, String),
  ...block(300, (length) => 'x'.repeat(length)),
  ...block(0, () => null),
  ...[UUID, UUID.replace(/\w/g, '0'), null, UUID.replace(/\w/g, 'f')],
  ...[UUID.toUpperCase(), UUID.replace('f', 'F'), UUID.replace(/e$/, 'E'), UUID.replaceAll('-', '')],
  ...[`{${UUID}}`, `${UUID}0`, `0${UUID}`, `ÿ${UUID}`, UUID + UUID, UUID.slice(1), UUID.slice(0, -1)],
  ...[UUID.replace('-', '_'), UUID.replace('0', 'g'), UUID.replace('0f', 'é')],
  ...['a', 'A', 'aa', uuid(40), 'é', 'e\u0301', 'ÿ', '😀', 'null', null],
  ...['0', '00', '7', '07', '7.0', '-7', '+7', '9007199254740992', '9007199254740993'],
];

const toEvents = (ids) => ids.map((id, timestamp) => ({ timestamp, id }));
const WRITES = {
  'a mutation': async (store, ids) => (await store.ingest(toEvents(ids))).accepted,
  'JSON Lines': async (store, ids, key) => (await store.load(toEvents(ids), { key })).events,
  async CSV(store, ids, key) {
    const text = `timestamp,id\n${ids.map((id, timestamp) => `${timestamp},${id ?? ''}\n`).join('')}`;
    return (await store.loadFiles([store.file(text, `${key}.csv`)], { key })).events;
  },
};

/** In time order. */
async function storedIds({ engine: { catalog } }) {
  const found = [];
  for (const run of datasetVersionOf(catalog.current, 'Event').runs.all) {
    for await (const stored of readSegment(catalog.store, run, 0, 100))
      for (const { length, kept } of decodeStoredRows(stored))
        found.push(...times(length, (row) => idAt(kept.ids, row)));
  }
  return found;
}

test.each(Object.keys(WRITES))(
  'ids are stored as they came in %s, and every kind of write knows them',
  async (first) => {
    const store = await TestStore.open({ sdl: dataset('id: ID @eventId'), blockRows: BLOCK_ROWS });
    expect(await WRITES[first](store, ALL_IDS, 'first')).toBe(ALL_IDS.length);
    await store.engine.writer().flusher.flushThrough();
    expect(await storedIds(store)).toEqual(ALL_IDS);
    const given = ALL_IDS.filter((id) => id !== null).reverse();
    for (const [again, write] of Object.entries(WRITES)) expect(await write(store, given, again), again).toBe(0);
  },
);

test.each([
  ['Int', [0, 7, -7, 2 ** 31 - 1, -(2 ** 31)]],
  ['Long', [0, 7, '9007199254740992', '9007199254740993', '-9223372036854775808']],
])('an id of type %s is its number, however a write spells it', async (type, ids) => {
  const store = await TestStore.open({ sdl: dataset(`id: ${type} @eventId`) });
  expect(await WRITES.CSV(store, [...ids, '007', '+7', '-0'], 'first')).toBe(ids.length);
  expect(await storedIds(store)).toEqual(ids.map(String));
  for (const [again, write] of Object.entries(WRITES)) expect(await write(store, ids, again), again).toBe(0);
});

/** Two ids of one length whose short hashes are equal. In a small run, they share a bucket and a fingerprint. */
function findCollision(idOf) {
  const ids = times(250_000, idOf);
  const { low } = hashIds(idColumnOf(ids));
  const hash = low.toSorted().find((each, index, sorted) => each === sorted[index + 1]);
  expect(hash, 'a hash that two ids share').toBeDefined();
  return [ids[low.indexOf(hash)], ids[low.lastIndexOf(hash)]];
}

test('ids with equal short hashes are told apart: in one write, in live events, in a run and once retired', async () => {
  const [id, twin] = findCollision(uuid);
  const HOLDERS = {
    'live events': (store) => WRITES['a mutation'](store, [id]),
    'a run': (store) => WRITES.CSV(store, [id], 'first'),
    async 'a retired run'(store) {
      await WRITES.CSV(store, [id], 'first');
      await store.query('mutation { replace(events: [], timestampFrom: 0, timestampTo: 9) { removed } }');
      expect(await total(store)).toBe(0);
    },
  };
  const open = () => TestStore.open({ sdl: dataset('id: ID @eventId') });
  for (const write of [WRITES['a mutation'], WRITES.CSV]) {
    expect(await write(await open(), [id, twin, id, twin], 'k')).toBe(2);
    for (const [holder, fill] of Object.entries(HOLDERS)) {
      const store = await open();
      await fill(store);
      expect(await write(store, [twin], 'twin'), holder).toBe(1);
      await store.engine.writer().flusher.flushThrough();
      await store.engine.writer().compactor.compactFully();
      expect(await write(store, [id, twin], 'both'), holder).toBe(0);
    }
  }
});
