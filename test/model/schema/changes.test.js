import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { exportText } from '../../../src/engine/admin/export.js';
import { Access } from '../../../src/engine/auth/access.js';
import { decodeKey } from '../../../src/model/values/key-codec.js';
import { interposed } from '../../support/interposed-store.js';
import { dataset } from '../../support/server.js';
import { TestStore } from '../../support/store.js';

test('loaded and live events have null in fields that are added later', async () => {
  const store = await TestStore.open({ sdl: dataset('a: Int') });
  await store.load([{ timestamp: 1, a: 1 }]);
  await store.ingest([{ timestamp: 1, a: 1 }]);
  await store.reopen({ sdl: dataset('b: String a: Int m: Int @measure', '@dataset @index(on: ["b", "a"])') });
  await store.ingest([{ timestamp: 1, a: 1, b: 'x', m: 4 }]);
  const nodes = [
    { key: { b: null }, total: 2, min: { m: null } },
    { key: { b: 'x' }, total: 1, min: { m: 4 } },
  ];
  for (const settle of [() => undefined, () => store.reopen({}), () => store.engine.compact()]) {
    await settle();
    expect(
      await store.getCount(
        'a: 1',
        'avg { m } groups(by: [b], orderBy: KEY_ASC) { nodes { key { b } total min { m } } }',
      ),
    ).toEqual({ avg: { m: 4 }, groups: { nodes } });
    expect(await store.getCount('b: null')).toEqual({ total: 2 });
  }
});

const BEFORE = 'a: Int r: String! g: Int @gauge(per: ["a"])';
const changed = (from, to) => dataset(BEFORE.replace(from, to));

test.each([
  [changed('a: Int', 'a: String'), 'a was Int and is now String. Undo that, and add a field with a new name.'],
  [
    changed('r: String!', ''),
    'r was String! and is now missing. Put it back, or if it has a new name, add @renamedFrom',
  ],
  [changed('r: String!', 'r: String! b: Int!'), 'the new dimension b is not nullable'],
  [
    changed('r: String!', 'r: String! b: Int @renamedFrom(name: "aa")'),
    'b is renamed from aa, which the store does not',
  ],
  [changed('r: String!', 'r: String! id: ID @eventId'), 'the event id id is new'],
  [changed('["a"]', '["r"]'), 'g was @gauge(per: ["a"]) and now has another per'],
  [dataset('r: String! g: Int @renamedFrom(name: "a") @measure'), 'g would stand for both a and g'],
  [dataset(BEFORE, '@dataset(granularity: DAY)'), 'granularity was SECOND and is now DAY'],
])('%s is refused', async (sdl, difference) => {
  const store = await TestStore.open({ sdl: dataset(BEFORE) });
  await store.ingest([{ timestamp: 1, r: 'x' }]);
  await expect(store.reopen({ sdl })).rejects.toThrow(difference);
});

test('a former name is never given to another field', async () => {
  const store = await TestStore.open({ sdl: dataset('b: Int @renamedFrom(name: "a")') });
  await store.ingest([{ timestamp: 1, b: 1 }]);
  await store.reopen({ sdl: dataset('c: Int @renamedFrom(name: "b")') });
  await expect(store.reopen({ sdl: dataset('c: Int a: Int') })).rejects.toThrow('c and a would be one field');
  await store.reopen({ sdl: dataset('a: Int') });
  expect(await store.getCount('a: 1')).toEqual({ total: 1 });
});

test('a change is one commit that writes no data, and keeps pins, files, levels and ids', async () => {
  const old = dataset('id: Int @eventId org: ID seats: Decimal @measure(scale: 1) cost: Int @measure');
  const renamed = `type Event @dataset { at: Timestamp! @renamedFrom(name: "timestamp") id: Long @eventId(window: "P90D")
    customer: ID @renamedFrom(name: "org") level: Decimal @measure(scale: 3) @gauge(per: ["customer"]) @renamedFrom(name: "seats") }`;
  const store = await TestStore.open({ sdl: old });
  const ingestAs = (pin, event) => {
    const pins = { values: new Map([[pin, ['acme']]]), cursorKey: Buffer.alloc(32) };
    return new Access(store.engine, { scopes: ['admin'], pins }).ingest(store.engine.dataset(), [event]);
  };
  const file = store.file('timestamp,id,org,seats,cost\n1,1,acme,1.5,7\n1,2,other,2,7\n');
  await store.loadFiles([file]);
  await ingestAs('org', { timestamp: 2, id: 3, seats: '2.5' });
  await store.query('mutation { erase(where: { org: { eq: "other" } }) { removed } }');
  await store.close();

  const kinds = [];
  const note = (name, change) => void (name === 'commit' && kinds.push(change.put?.map(([key]) => decodeKey(key)[0])));
  await store.reopen({ sdl: renamed, wrapStore: (own) => interposed(own, note) });
  expect(kinds.filter((written) => written?.some((kind) => kind !== 'state'))).toEqual([['definitions', 'state']]);
  for (const pin of ['org', 'customer']) expect((await ingestAs(pin, { at: 2, id: 3 })).duplicates).toBe(1);
  await expect(store.loadFiles([file])).rejects.toThrow('was loaded before');
  await store.loadFiles([store.file('timestamp,id,org,seats\n3,4,beta,0.125\n')]);
  await store.load([{ timestamp: 3, id: 5, org: 'gamma', seats: 1 }]);
  await store.engine.compact();
  expect(await store.getCount('where: { customer: { isNull: false } }', 'total latest { level }')).toEqual({
    total: 4,
    latest: { level: '3.625' },
  });
  await expect(store.getCount('', 'sum { cost }')).rejects.toThrow('Cannot query field "cost"');

  await store.reopen({ sdl: old });
  expect(await store.getCount('org: "acme"', 'sum { seats cost }')).toEqual({ sum: { seats: '4.0', cost: 7 } });
  await expect(store.getCount('', 'sum { seats }')).rejects.toThrow('more than 1 decimal places');
  await expect(store.ingest([{ timestamp: 1, seats: '0.25' }])).rejects.toThrow('more than 1 decimal places');
  await expect(store.loadFiles([store.file('timestamp,seats\n1,0.25\n')])).rejects.toThrow('more than 1 decimal');
});

test('a field that is left out keeps its values through an amendment, and does not come back required', async () => {
  const whole = dataset('id: Int @eventId c: Int r: String p: Decimal @measure(scale: 2)');
  const store = await TestStore.open({ sdl: whole });
  await store.load([{ timestamp: 1, id: 1, c: 1, r: 'x', p: '0.25' }]);
  await store.ingest([{ timestamp: 1, id: 2, c: 1, r: 'y' }]);
  await store.reopen({ sdl: dataset('id: Int @eventId c: Int') });
  const amendment = `mutation { amend(key: "k", events: [${[1, 2, 3].map((id) => `{ timestamp: 2, id: ${id} }`)}]) { added } }`;
  expect([await store.query(amendment), await store.query(amendment)]).toEqual(
    [3, 0].map((added) => ({ amend: { added } })),
  );
  await expect(store.reopen({ sdl: whole.replace('String', 'String!') })).rejects.toThrow(
    'r was String and is now String!',
  );
  await store.reopen({ sdl: whole.replace('Decimal', 'Decimal!') });
  expect((await store.getCount('', 'events { nodes { c r p } }')).events.nodes).toEqual([
    { c: null, r: 'x', p: '0.25' },
    { c: null, r: 'y', p: null },
    { c: null, r: null, p: null },
  ]);
});

test("a correction's retry key and an export outlast a rename and a widening", async () => {
  const store = await TestStore.open({ sdl: dataset('a: Int m: Int @measure') });
  await store.ingest([-1, 1].map((a) => ({ timestamp: 1, a, m: 5 })));
  const voiding = (name) => store.query(`mutation { void(key: "k", where: { ${name}: { lt: 0 } }) { removed } }`);
  expect(await voiding('a')).toEqual({ void: { removed: 1 } });
  const exported = store.file(await text(exportText(store.engine, { format: 'csv' })));
  await store.reopen({ sdl: dataset('b: Long @renamedFrom(name: "a") n: Long @measure @renamedFrom(name: "m")') });
  await store.ingest([{ timestamp: 1, b: -1 }]);
  expect(await voiding('b')).toEqual({ void: { removed: 0 } });
  await store.loadFiles([exported]);
  expect(await store.getCount('b: 1', 'total sum { n }')).toEqual({ total: 2, sum: { n: 10 } });
});
