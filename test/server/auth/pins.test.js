import { expect, test, vi } from 'vitest';
import { idAt } from '../../../src/columnar/id-column.js';
import { ask, bearer, dataset, INGEST, SECRET, startServer, subscribe } from '../../support/server.js';
import { times } from '../../support/store.js';

async function serving(sdl, events = []) {
  const started = await startServer({ sdl, jwtSecret: SECRET });
  await started.store.ingest(events.map((event) => ({ timestamp: 1, ...event })));
  const as = (pin) => (query, variables) =>
    ask(started.url, query, { variables, headers: bearer({ scope: 'admin', pin }) });
  return { ...started, as };
}

const USERS = [5, 6].flatMap((userId) => times(userId, (index) => ({ userId, serviceId: index % 3 })));
const total = (count) => ({ getCount: { total: count } });
const ingested = (accepted, duplicates) => ({ ingest: { accepted, duplicates } });

test('no filter and no unset variable widens a pin', async () => {
  const five = (await serving(undefined, USERS)).as({ userId: 5 });
  expect(await five('query ($u: Int, $w: EventFilter) { getCount(userId: $u, where: $w) { total } }')).toEqual(
    total(5),
  );
  for (const [args, count] of [
    ['userId: 5, serviceId: 0', 2],
    ['where: null', 5],
    ['where: { userId: { in: [5, 6] } }', 5],
    ['where: { or: [{ userId: { eq: 6 } }, { serviceId: { eq: 2 } }] }', 1],
    ['where: { userId: { in: [] } }', 0],
  ]) {
    expect(await five(`{ getCount(${args}) { total } }`), args).toEqual(total(count));
  }
  for (const args of ['userId: 6', 'userId: 7', 'userId: null', 'where: { not: { userId: { eq: 5 } } }']) {
    expect(await five(`{ getCount(${args}) { total } }`)).toBe(
      "FORBIDDEN: The filter is outside this token's pin, userId = 5. Keep within it, or use another token.",
    );
  }
});

test("a pin is read as its dimension's type, and closes a dataset that it does not fit", async () => {
  const sdl = `${dataset('long: Long id: ID text: String! flag: Boolean')} type Other @dataset { at: Timestamp! id: ID }`;
  const { as } = await serving(sdl, [
    { long: '9007199254740993', id: 7, text: '007', flag: false },
    ...times(2, () => ({ long: '9007199254740992', id: '007', text: '', flag: true })),
    ...times(4, () => ({ text: 'null' })),
  ]);
  for (const [pin, count] of [
    [{ long: '9007199254740993' }, 1],
    [{ id: 7 }, 1],
    [{ id: '007' }, 2],
    [{ text: '' }, 2],
    [{ text: 'null' }, 4],
    [{ flag: false }, 1],
    [{ flag: 'true', id: '007' }, 2],
    [{ flag: true, id: 7 }, 0],
    [{ flag: null }, 4],
  ]) {
    expect(await as(pin)('{ getCount { total } }'), JSON.stringify(pin)).toEqual(total(count));
    const event = { timestamp: 2, text: pin.text ?? 'x' };
    expect(
      await as(pin)(
        'mutation ($e: EventInput!) { replace(timestampFrom: 2, timestampTo: 3, events: [$e], dryRun: true) { added } }',
        { e: event },
      ),
    ).toEqual({ replace: { added: 1 } });
  }
  for (const pin of [
    { long: 2 ** 53 },
    { id: 2 ** 53 },
    { long: 'x' },
    { text: null },
    { flag: 2 },
    { timestamp: 1 },
  ]) {
    expect(await as(pin)('{ getCount { total } }')).toMatch(/^FORBIDDEN: Event is closed to this token/);
  }
  expect(await as({ id: 7 })('{ getOtherCount { total } }')).toEqual({ getOtherCount: { total: 0 } });
  for (const query of ['{ getOtherCount { total } }', 'mutation { ingestOther(events: [{ at: 1 }]) { accepted } }']) {
    expect(await as({ id: 7, flag: true })(query)).toBe(
      'FORBIDDEN: Other is closed to this token, which is pinned to flag = true: it has no such dimension. Use another token.',
    );
  }
});

test('a cursor pages within its pin, serves no other, and does not show whether the store has changed', async () => {
  const { as, store } = await serving(undefined, USERS);
  const query =
    'query ($a: String) { getCount { groups(by: [serviceId], first: 2, after: $a) { nodes { total } pageInfo { endCursor } } } }';
  const cursorOf = async (pin) => (await as(pin)(query)).getCount.groups.pageInfo.endCursor;
  const [own, foreign, plain] = [await cursorOf({ userId: 5 }), await cursorOf({ userId: 6 }), await cursorOf()];
  await store.ingest([{ timestamp: 1, userId: 5, serviceId: 2 }]);
  expect((await as({ userId: '5' })(query, { a: own })).getCount.groups.nodes).toEqual([{ total: 1 }]);
  for (const a of [foreign, plain, ''])
    expect(await as({ userId: 5 })(query, { a })).toMatch(/^BAD_USER_INPUT: after is not a cursor/);
  expect(await cursorOf()).toBe(await cursorOf());
  expect(await cursorOf({ userId: 5 })).not.toBe(await cursorOf({ userId: 5 }));
  expect(await as()(query, { a: own })).toMatch(/^BAD_USER_INPUT/);
});

test('events get the pinned value, and a batch with a foreign one is refused whole', async () => {
  const { as, store } = await serving();
  const five = as({ userId: 5 });
  for (const userId of [6, null]) {
    expect(await five(INGEST, { events: [{ timestamp: 1 }, { timestamp: 1, userId }] })).toMatch(
      /^FORBIDDEN: events\[1\]\.userId is outside/,
    );
  }
  expect(await five(INGEST, { events: [{ timestamp: 1 }, { timestamp: 1, userId: 5 }] })).toEqual(ingested(2, 0));
  expect([await store.getCount('userId: 5'), await store.getCount('')]).toEqual([{ total: 2 }, { total: 2 }]);
});

test('a replacement keeps its own filter and checks under a pin', async () => {
  const { as, store } = await serving(undefined, USERS);
  const replace = (where, variables = '') =>
    as({ userId: 5 })(
      `mutation ${variables} { replace(timestampFrom: 0, timestampTo: 9, events: [], where: ${where}) { removed } }`,
    );
  for (const where of ['{}', 'null', '{ and: [] }']) expect(await replace(where)).toMatch(/^BAD_USER_INPUT: where/);
  expect(await replace('$w', '($w: EventFilter)')).toMatch(/^BAD_USER_INPUT: \$w in where is not set/);
  expect(await replace('{ userId: { eq: 6 } }')).toMatch(/^FORBIDDEN/);
  expect(await replace('{ and: [{ serviceId: { eq: 0 } }], userId: { gte: 5 } }')).toEqual({ replace: { removed: 2 } });
  expect(await store.getCount('')).toEqual({ total: 9 });
});

test("retry keys and event ids are a pin's own, however it is spelled, and its hash is never shown", async () => {
  const { as, store } = await serving(dataset('id: ID @eventId userId: Int zone: String'));
  const keyed = { key: 'k', events: [{ timestamp: 1 }] };
  for (const batch of [keyed, { events: [{ timestamp: 1, id: 'e' }] }]) {
    for (const pin of [{ userId: 5, zone: 'a' }, { userId: 6, zone: 'a' }, undefined])
      expect(await as(pin)(INGEST, batch)).toEqual(ingested(1, 0));
    expect(await as({ zone: 'a', userId: '5' })(INGEST, batch)).toEqual(ingested(0, 1));
  }
  const five = as({ userId: 5, zone: 'a' });
  expect(await five(INGEST, { key: 'k', events: [] })).toMatch(/^CONFLICT: The key "k" was/);
  const lookUp = vi.spyOn(store.engine.writer().ids, 'find');
  expect(await five(INGEST, { events: [{ timestamp: 1, id: 'f' }] })).toEqual(ingested(1, 0));
  // These ids are stored, so changing the hash would let a retry count twice.
  expect(idAt(lookUp.mock.calls[0][1], 0)).toBe('\u0000Fdzsm--Nihdwoo9bwxkpV8\u0000f');
});

test("a pinned subscription hears nothing of others' writes", async () => {
  const { url, store } = await serving();
  const stream = await subscribe(
    url,
    'subscription { watchCount { total } }',
    {},
    bearer({ scope: 'read', pin: { userId: 5 } }),
  );
  expect(await stream.next()).toEqual({ data: { watchCount: { total: 0 } } });
  const sessions = vi.spyOn(store.engine, 'openSession');
  await store.ingest(times(3, () => ({ timestamp: 1, userId: 6 })));
  await store.engine.watchers.idle();
  await store.ingest([{ timestamp: 1, userId: 5 }]);
  expect(await stream.next()).toEqual({ data: { watchCount: { total: 1 } } });
  expect(sessions).toHaveBeenCalledOnce();
});

test("a quota needs the scope read, and counts only the pin's events", async () => {
  const { url, as } = await serving(undefined, USERS);
  const limited = (quota) =>
    `mutation { ingest(events: [{ timestamp: 1 }], quotas: [${quota}]) { accepted duplicates } }`;
  expect(await ask(url, limited('{ total: 99 }'), { headers: bearer({ scope: 'write' }) })).toMatch(
    /^FORBIDDEN.*scope read/,
  );
  const five = as({ userId: 5 });
  expect(await five(limited('{ total: 6 }'))).toEqual(ingested(1, 0));
  expect(await five(limited('{ total: 6 }'))).toMatch(/^QUOTA_EXCEEDED.*It is 6,/);
  expect(await five(limited('{ where: { userId: { eq: 6 } }, total: 0 }'))).toMatch(/^FORBIDDEN/);
});

test('a token is told its pins, in the datasets that are open to it', async () => {
  const sdl = `${dataset('userId: Int plan: String cost: Int @measure @internal')} type Other @dataset { at: Timestamp! }`;
  const { as } = await serving(sdl);
  const query = '{ pins { dataset dimensions { name values } internalFields } }';
  const dimensions = [
    { name: 'plan', values: [null] },
    { name: 'userId', values: ['5'] },
  ];
  expect(await as({ userId: 5, plan: null })(query)).toEqual({
    pins: [{ dataset: 'Event', dimensions, internalFields: ['cost'] }],
  });
  expect(await as({ userId: 'five' })(query)).toEqual({ pins: [] });
  expect(await as(undefined)(query)).toEqual({ pins: null });
});
