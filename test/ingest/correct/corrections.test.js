import { expect, onTestFinished, test, vi } from 'vitest';
import { forgetOldChanges } from '../../../src/catalog/change-log.js';
import { ask, bearer, dataset, refusal, SECRET, startServer, subscribe } from '../../support/server.js';
import { jsonLines, TestStore, times } from '../../support/store.js';
import { loadStream, total } from '../support.js';
import { call, listed, mutate, open, sdl } from './support.js';

const AMEND =
  'mutation ($events: [EventInput!]!, $key: String) { amend(events: $events, key: $key) { removed added } }';
const SKIP = `mutation ($events: [EventInput!]!, $onError: OnError = SKIP) {
  ingest(events: $events, onError: $onError) { accepted duplicates conflicts rejected { index message } } }`;

test('a key makes the retry of a void or an amendment change nothing, and belongs to one request', async () => {
  const store = await open();
  await store.ingest([call('1'), call('2')]);
  const voidAll = 'void(where: { customer: { eq: "a" } }, key: "v") { removed }';
  expect(await mutate(store, voidAll)).toEqual({ removed: 2 });
  expect((await store.query(AMEND, { events: [call('1', '5.00')], key: 'a' })).amend).toEqual({ removed: 0, added: 1 });
  await store.query(AMEND, { events: [call('1', '6.00')] });
  await store.reopen();
  expect(await mutate(store, voidAll)).toEqual({ removed: 0 });
  expect((await store.query(AMEND, { events: [call('1', '5.00')], key: 'a' })).amend).toEqual({ removed: 0, added: 0 });
  expect(await refusal(store, AMEND, { events: [call('1', '7.00')], key: 'a' })).toMatch(/^CONFLICT/);
  expect(await listed(store)).toEqual(['1 6.00']);
});

test.each([
  ['amend(events: [{ timestamp: 1 }])', /^BAD_USER_INPUT: events\[0\] has no id/],
  [
    'amend(events: [{ timestamp: 1, id: 1 }, { timestamp: 2, id: "1" }])',
    /^BAD_USER_INPUT: events\[1\].id is that of an earlier/,
  ],
  ['amend(events: [{ timestamp: 1, id: 1 }, { timestamp: "soon", id: 2 }])', /^BAD_USER_INPUT: events\[1\].timestamp/],
  ['void(where: {})', /^BAD_USER_INPUT: where is empty/],
  ['void(where: { id: { eq: null } })', /^BAD_USER_INPUT: where.id.eq cannot be null/],
  ['void(where: { cost: { gt: "0.001" } })', /^BAD_USER_INPUT: where.cost.gt/],
  ['void(where: { id: { eq: 1 } }, timestampTo: null)', /^BAD_USER_INPUT: timestampTo is null/],
  ['void(where: { id: { eq: 1 } }, expectRemoved: -1)', /^BAD_USER_INPUT/],
  [`void(where: { id: { eq: 1 } }, reason: "${'x'.repeat(1001)}")`, /^LIMIT_EXCEEDED: reason/],
  ['undoLoad(id: "none")', /^BAD_USER_INPUT: There is no load/],
])('%s is refused, and changes nothing', async (field, message) => {
  const store = await open();
  await store.ingest([call('1')]);
  expect(await refusal(store, `mutation { ${field} { removed } }`)).toMatch(message);
  expect([await listed(store), await store.query('{ changes { kind } }')]).toEqual([['1 1.00'], { changes: [] }]);
});

test('void refuses a variable that is not set', async () => {
  const store = await open();
  const query = 'mutation ($id: IDMatch) { void(where: { customer: { eq: "a" }, id: $id }) { removed } }';
  expect(await refusal(store, query)).toMatch(/^BAD_USER_INPUT: \$id in where is not set/);
});

test('SKIP lists every bad event and stores the rest, but not past what GraphQL refuses', async () => {
  const store = await open();
  await store.ingest([call('same'), call('other')]);
  const events = [
    { ...call('1'), timestamp: true },
    call('2'),
    { ...call('3'), bytes: 'many' },
    call('4', '0.001'),
    call('same'),
    call('other', '2.00'),
    call(' '),
    call('3'),
  ];
  expect(await refusal(store, SKIP, { events, onError: 'FAIL' })).toMatch(/^BAD_USER_INPUT: Variable "\$events"/);
  for (const refused of [{ ...call('5'), colour: 'red' }, { ...call('5'), customer: 5 }, { id: '5' }])
    expect(await refusal(store, SKIP, { events: [...events, refused] })).toMatch(/at "events\[8\]/);
  const { rejected, ...result } = (await store.query(SKIP, { events })).ingest;
  expect(result).toEqual({ accepted: 2, duplicates: 2, conflicts: ['other'] });
  expect(rejected.map(({ index, message }) => [index, message.split(':')[0]])).toEqual([
    [0, 'events[0].timestamp'],
    [2, 'events[2].bytes'],
    [3, 'events[3].cost'],
    [6, 'events[6].id'],
  ]);
  expect(await listed(store)).toEqual(['2 1.00', '3 1.00', 'other 1.00', 'same 1.00']);
});

test('a large mutation skips bad events too, and names at most 100 conflicts', async () => {
  const store = await open({ loggedRowsMax: 50, blockRows: 64 });
  await store.load(times(150, (id) => call(id)));
  const events = times(200, (id) => call(id, id === 170 ? 'free' : '2.00'));
  const { ingest } = await store.query(SKIP, { events });
  expect(ingest).toMatchObject({ accepted: 49, duplicates: 150, rejected: [{ index: 170 }] });
  expect(new Set(ingest.conflicts).size).toBe(100);
});

test('a load counts its conflicts, and with amend stores them', async () => {
  const store = await open();
  await store.load([call('1'), call('2'), call('3')]);
  const fixed = [call('1'), call('2', '9.00'), call('4'), call('4', '3.00')];
  expect(await store.load(fixed)).toMatchObject({ events: 1, duplicates: 3, conflicts: 2 });
  await expect(store.load(fixed, { amend: true })).rejects.toThrow('repeat an id with other content, in 1 row');
  await expect(store.load(fixed.slice(0, 3), { amend: true, expectRemoved: 2 })).rejects.toMatchObject({
    code: 'CONFLICT',
  });
  expect(await store.load(fixed.slice(0, 3), { amend: true, dryRun: true })).toMatchObject({ events: 3, removed: 3 });
  const { id } = await store.load(fixed.slice(0, 3), { amend: true });
  expect(await listed(store)).toEqual(['1 1.00', '2 9.00', '3 1.00', '4 1.00']);
  expect(await refusal(store, `mutation { undoLoad(id: "${id}") { removed } }`)).toMatch(/amended events.*--amend/);
});

test.each([
  ['file', (store, events, options) => store.load(events, options)],
  ['pipe', (store, events, options) => loadStream(store, jsonLines(events), options)],
])('an undone %s can be loaded again, and so can one that had duplicates of it', async (_name, load) => {
  const store = await open();
  const first = [call('1'), call('2'), call('3'), call('4')];
  const second = [call('2', '2.00'), call('5'), call(null, '7.00')];
  const { id } = await load(store, first, { key: 'first' });
  await load(store, second);
  await mutate(store, 'void(where: { id: { eq: 3 } }) { removed }');
  await store.query(AMEND, { events: [call('4', '4.00')] });
  await store.engine.compact();
  expect(await mutate(store, `undoLoad(id: "${id}") { removed }`)).toEqual({ removed: 2 });
  expect(await mutate(store, `undoLoad(id: "${id}") { removed }`)).toEqual({ removed: 0 });
  expect([(await load(store, second)).events, (await load(store, second)).events]).toEqual([1, 0]);
  expect((await load(store, first, { key: 'first' })).events).toBe(1);
  expect(await listed(store)).toEqual(['null 7.00', '1 1.00', '2 2.00', '4 4.00', '5 1.00']);
});

test('a closed period refuses every change but erasure, until an earlier instant reopens it', async () => {
  const store = await open();
  const { id } = await store.load([call('1'), call('2', '1.00', 300)]);
  await store.ingest([call('3', '1.00', 100, 'b')], 'key');
  expect(await mutate(store, 'close(before: 200) { closedBefore }')).toEqual({
    closedBefore: '1970-01-01T00:03:20.000Z',
  });
  for (const field of [
    'void(where: { customer: { eq: "a" } })',
    'void(where: { customer: { eq: "a" } }, dryRun: true)',
    'amend(events: [{ timestamp: 100, id: 2 }])',
    'amend(events: [{ timestamp: 300, id: 1 }])',
    'replace(events: [], timestampFrom: 0, timestampTo: 900)',
    `undoLoad(id: "${id}")`,
  ])
    expect(await refusal(store, `mutation { ${field} { removed } }`), field).toMatch(/^CONFLICT.*closed/);
  expect((await store.ingest([call('3', '1.00', 100, 'b')], 'key')).duplicates).toBe(1);
  expect(await mutate(store, 'void(where: { id: { eq: 2 } }) { removed }')).toEqual({ removed: 1 });
  expect(await mutate(store, 'erase(where: { customer: { eq: "b" } }) { removed }')).toEqual({ removed: 1 });
  await mutate(store, 'close(before: 100) { name }');
  expect((await store.ingest([call('4')])).accepted).toBe(1);
});

test('undoing a load frees only the files that had duplicates of it', async () => {
  const store = await open();
  const file = [call('1'), call('2')];
  await store.load([call('1')]);
  await store.load(file);
  await mutate(store, 'void(where: { id: { eq: 2 } }) { removed }');
  vi.setSystemTime(Date.now() + 40 * 86_400_000);
  onTestFinished(() => vi.useRealTimers());
  await store.engine.compact();
  await mutate(store, `undoLoad(id: "${(await store.load([call('3')])).id}") { removed }`);
  expect((await store.load(file)).skipped).toHaveLength(1);
  expect(await listed(store)).toEqual(['1 1.00']);
});

test.each([10_000, 2])('a retry rejects what its first attempt did, with %i rows in the log', async (loggedRowsMax) => {
  const store = await open({ loggedRowsMax });
  const events = [call('1', 'free'), call('2'), call('3', '1.00', 300), call('4', '1.00', 300)];
  const send = (skipsBad, some = events) => store.engine.writer().ingest(some, 'key', { skipsBad });
  const rejected = [{ index: 0 }, { index: 1 }];
  await mutate(store, 'close(before: 200) { name }');
  expect(await send(true)).toMatchObject({ accepted: 2, duplicates: 0, rejected });
  await mutate(store, 'close(before: 0) { name }');
  expect(await send(true)).toMatchObject({ accepted: 0, duplicates: 2, rejected });
  await expect(send(false, events.slice(1))).rejects.toThrow('events[0] had expired or was in a closed period');
});

test("a load's dry run is refused by a closed period exactly when the load is", async () => {
  const store = await open();
  await store.ingest([call('1')]);
  await mutate(store, 'close(before: 200) { name }');
  for (const dryRun of [true, false]) {
    await expect(store.load([call('1'), call('2')], { dryRun })).rejects.toThrow('closed');
    expect((await store.load([call('1'), call('3', '1.00', 300)], { dryRun })).events).toBe(1);
  }
});

test.each([
  ['pinned', 'admin'],
  ['admin', 'pinned'],
])(
  'a replacement by the %s token that wrote an event follows the corrections of the %s one',
  async (writer, corrector) => {
    const { url } = await startServer({ sdl, jwtSecret: SECRET, workers: 1 });
    const run = async (token, field) => {
      const headers = bearer({ scope: 'admin', ...(token === 'pinned' && { pin: { customer: 'a' } }) });
      return (await ask(url, `mutation { done: ${field} }`, { headers })).done;
    };
    const events = (...ids) => `events: [${ids.map((id) => `{ timestamp: 1, id: "${id}", customer: "a" }`)}]`;
    await run(writer, `ingest(${events('voided', 'back')}) { accepted }`);
    await run(corrector, `amend(${events('voided')}) { added }`);
    await run(writer, 'void(where: { id: { in: ["voided", "back"] } }) { removed }');
    await run(corrector, `amend(${events('back')}) { added }`);
    const replace = (...ids) =>
      run(writer, `replace(${events(...ids)}, timestampFrom: 0, timestampTo: 9) { removed added }`);
    expect(await replace('voided', 'back')).toEqual({ removed: 1, added: 1 });
    expect(await replace('back')).toEqual({ removed: 1, added: 1 });
  },
);

test('the change log names each change and its author, newest first, and keeps only so many', async () => {
  const { url, store } = await startServer({ sdl, jwtSecret: SECRET, workers: 1 });
  const headers = bearer({ scope: 'admin', sub: 'billing' });
  const { id } = await store.load(times(5, (number) => call(number)));
  for (const field of [
    'void(where: { id: { eq: 0 } }, reason: "disputed")',
    'void(where: { id: { eq: 1 } }, dryRun: true)',
    'amend(events: [{ timestamp: 1, id: 1 }], reason: "repriced")',
    'erase(where: { id: { eq: 2 } })',
    'replace(events: [], timestampFrom: 0, timestampTo: 2)',
    `undoLoad(id: "${id}", reason: "wrong file")`,
    'close(before: 5)',
  ])
    expect(await ask(url, `mutation { ${field} { version } }`, { headers })).toBeTypeOf('object');
  const changes = async () =>
    (await store.query('{ changes { kind dataset subject reason removed added } }')).changes.map(Object.values);
  expect(await changes()).toEqual([
    ['CLOSE', 'Event', 'billing', null, 0, 0],
    ['UNDO_LOAD', 'Event', 'billing', 'wrong file', 2, 0],
    ['REPLACE', 'Event', 'billing', null, 1, 0],
    ['ERASE', 'Event', 'billing', null, 1, 0],
    ['AMEND', 'Event', 'billing', 'repriced', 1, 1],
    ['VOID', 'Event', 'billing', 'disputed', 1, 0],
  ]);
  await forgetOldChanges(store.engine.catalog.store, 2);
  expect((await changes()).map(([kind]) => kind)).toEqual(['CLOSE', 'UNDO_LOAD']);
  expect(await refusal(store, '{ changes(first: 10001) { kind } }')).toMatch(/^LIMIT_EXCEEDED/);
});

test('customers may share an id: each sees and corrects their own, and an admin must say whose is meant', async () => {
  const { url, store } = await startServer({ sdl, jwtSecret: SECRET, workers: 1 });
  const as = (customer, query, variables) =>
    ask(url, query, { variables, headers: bearer({ scope: 'admin', pin: { customer } }) });
  const own = (id, cost) => ({ timestamp: 100, id, cost });
  for (const [customer, cost] of [
    ['a', '1.00'],
    ['b', '2.00'],
  ])
    expect((await as(customer, SKIP, { events: [own('1', cost)] })).ingest).toMatchObject({
      accepted: 1,
      conflicts: [],
    });
  await store.ingest([call('2', '3.00', 100, 'a')]);
  await mutate(store, 'createSnapshot(name: "s") { name }');
  expect(await refusal(store, AMEND, { events: [call('1')] })).toMatch(/^CONFLICT: Several events/);
  expect(await as('b', SKIP, { events: [call('9')] })).toMatch(/^FORBIDDEN/);
  expect(await as('b', AMEND, { events: [own('1', '4.00'), own('2', '5.00')] })).toEqual({
    amend: { removed: 1, added: 2 },
  });
  expect(await as('a', AMEND, { events: [own('2', '6.00')] })).toEqual({ amend: { removed: 1, added: 1 } });
  expect(await as('a', 'mutation { void(where: { id: { eq: 1 } }) { removed } }')).toEqual({ void: { removed: 1 } });
  expect([await listed(store, 'customer: "a"'), await listed(store, 'customer: "b"')]).toEqual([
    ['2 6.00'],
    ['1 4.00', '2 5.00'],
  ]);
  expect(await as('b', '{ getCount(asOf: "s", where: { id: { in: [1, 2] } }) { sum { cost } } }')).toEqual({
    getCount: { sum: { cost: '2.00' } },
  });
});

test('a subscription follows each correction, and one on a snapshot follows only an erasure', async () => {
  const { url, store } = await startServer({ sdl, workers: 1, blockRows: 4 });
  const { id } = await store.load(times(9, (number) => call(number, `${number}.00`)));
  await mutate(store, 'createSnapshot(name: "s") { name }');
  const [now, then] = await Promise.all(
    ['', 'asOf: "s"'].map((asOf) =>
      subscribe(url, `subscription { watchCount(${asOf} where: { cost: { gte: 7 } }) { total } }`),
    ),
  );
  const next = async (stream) => (await stream.next()).data.watchCount.total;
  expect([await next(now), await next(then)]).toEqual([2, 2]);
  for (const [field, expected] of [
    ['void(where: { id: { eq: 8 } })', 1],
    ['amend(events: [{ timestamp: 5, id: 1, cost: 70 }])', 2],
    [`undoLoad(id: "${id}")`, 1],
  ]) {
    await mutate(store, `${field} { removed }`);
    expect(await next(now), field).toBe(expected);
  }
  await mutate(store, 'erase(where: { id: { eq: 8 } }) { removed }');
  expect(await next(then)).toBe(1);
  await mutate(store, 'dropSnapshot(name: "s") { name }');
  expect((await then.next()).errors[0].message).toMatch(/no snapshot/);
});

test("a dataset that rolls up can be voided, and a user's names win over new ones", async () => {
  const store = await TestStore.open({
    sdl: `${dataset('asOf: String')} type Float @dataset { at: Timestamp! id: Int @eventId or: Int @measure share: Float @measure }`,
  });
  await store.ingest(['a', 'a', 'b'].map((asOf) => ({ timestamp: 1, asOf })));
  expect(await mutate(store, 'void(where: { asOf: { eq: "b" } }) { removed }')).toEqual({ removed: 1 });
  expect(await total(store, 'asOf: "a"')).toBe(2);
  expect(await refusal(store, 'mutation { amend(events: [{ timestamp: 1 }]) { added } }')).toMatch(
    /no @eventId.*replace/,
  );
  await mutate(store, 'amendFloat(events: [{ at: 1, id: 10, share: 0.5 }, { at: 1, id: 9, share: 0.25 }]) { added }');
  const { getFloatCount } = await store.query(
    '{ getFloatCount(where: { or: [{ share: { gt: 0.25 } }, { id: { eq: 9 } }] }) { events { nodes { id } } } }',
  );
  expect(getFloatCount.events.nodes).toEqual([{ id: 9 }, { id: 10 }]);
});

test("an event with a rollup's greatest value is voided after a tombstone has taken the run's first and last events", async () => {
  const store = await open({ rollupShare: 50 });
  const costs = ['1.00', '2.00', '3.00', '4.00', '9.00'];
  const others = [0, 3 * 86_400].map((timestamp) => call(`b${timestamp}`, '5.00', timestamp, 'b'));
  await store.load([...costs.map((cost) => call(cost, cost, 86_400)), ...others]);
  await mutate(store, 'void(where: { customer: { eq: "b" } }) { removed }');
  expect(await mutate(store, 'void(where: { id: { eq: "9.00" } }) { removed }')).toEqual({ removed: 1 });
  expect(await store.getCount('', 'total max { cost }')).toEqual({ total: 4, max: { cost: '4.00' } });
});
