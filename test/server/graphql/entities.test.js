// `_entities`, as a gateway calls it. `test/stack` has a real one.
import { expect, test, vi } from 'vitest';
import { Session } from '../../../src/query/session.js';
import { ask, bearer, dataset, post, SECRET, startServer } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const sdl = dataset(`id: ID @eventId customer: ID @entity(type: "Customer") team: Int @entity(type: "Team", key: "no")
  bytes: Int @measure seats: Int @gauge(per: ["customer", "team"])`);
const EVENTS = times(300, (at) => ({
  id: `${at}`,
  timestamp: 40 * (at % 7) + (at % 23),
  customer: `c${at % 7}`,
  team: at % 3,
  bytes: at % 11 ? at : null,
  seats: at % 5,
}));
const entities = (selection) => `query ($all: [_Any!]!) { _entities(representations: $all) { ${selection} } }`;
const customers = (...ids) => ids.map((id) => ({ __typename: 'Customer', id }));

test.each([
  ['', 'total count complete sum { bytes } min { bytes } avg { bytes } distinct { team customer }'],
  ['timestampFrom: 30, timestampTo: 200, step: 25, team: 1', 'count buckets { start total cumulative { total } }'],
  [
    'timestampFrom: 100, timestampTo: 300',
    'quantile(q: 0.9) { bytes } latest { seats } integral(unit: SECOND) { seats }',
  ],
  ['granularity: MINUTE', 'count buckets { start }'],
  ['where: { bytes: { gt: 99 } }', 'total groups(by: [team]) { nodes { total } } events(first: 2) { nodes { id } }'],
  ['where: { customer: { in: ["c1", "c2"] } }', 'total'],
])('usage(%s) { %s } is what getCount gives', async (args, selection) => {
  const store = await TestStore.open({ sdl });
  await store.load(EVENTS.slice(0, 200));
  await store.ingest(EVENTS.slice(200));
  const ids = ['c5', 'nobody', 'c1', 'c5', 'c0'];
  const query = entities(`... on Customer { id usage${args && `(${args})`} { ${selection} } }`);
  const { _entities } = await store.query(query, { all: customers(...ids) });
  for (const [at, id] of ids.entries())
    expect(_entities[at]).toEqual({ id, usage: await store.getCount(`customer: "${id}", ${args}`, selection) });
});

test('a list of several types takes one scan for each, and a bad entity is named', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(EVENTS);
  const run = vi.spyOn(Session.prototype, 'run');
  const all = [{ __typename: 'Team', no: 2 }, ...customers(...times(1000, (at) => `c${at}`))];
  const query = entities(
    '__typename ... on Team { usage { total } } ... on _Entity { ... on Customer { id usage { total } } }',
  );
  const { _entities } = await store.query(query, { all });
  expect([run.mock.calls.length, ..._entities.slice(0, 2)]).toEqual([
    2,
    { __typename: 'Team', usage: { total: 100 } },
    { __typename: 'Customer', id: 'c0', usage: { total: 43 } },
  ]);
  run.mockRestore();
  await expect(store.query(query, { all: [all[0], { __typename: 'Team' }] })).rejects.toThrow('representations[1].no');
  await expect(store.query(query, { all: [{ __typename: 'User' }] })).rejects.toThrow('__typename "User"');
});

test('an entity outside the pin gets an error, and the others their counts', async () => {
  const { url, store } = await startServer({ sdl, jwtSecret: SECRET });
  await store.ingest(EVENTS);
  const query = entities('... on Customer { usage { total } }');
  const variables = { all: customers('c2', 'c1') };
  const headers = bearer({ scope: 'read', pin: { customer: 'c1' } });
  expect(await (await post(url, { query, variables }, { headers })).json()).toMatchObject({
    data: { _entities: [{ usage: null }, { usage: { total: 43 } }] },
    errors: [{ path: ['_entities', 0, 'usage'], extensions: { code: 'FORBIDDEN' } }],
  });
  const filtered = query.replace('usage', 'usage(where: { customer: { eq: "c1" } })');
  expect(await ask(url, filtered, { variables, headers })).toMatch(/^FORBIDDEN/);
  expect(await ask(url, query, { variables, headers: bearer({ scope: 'write' }) })).toMatch(/^FORBIDDEN/);
});

test.each([
  ['a: ID @entity(type: "Plan")', 'names the type Plan, which the API has'],
  ['a: ID @entity(type: "C") b: Int @entity(type: "C", field: "other")', 'two different keys'],
  ['a: ID @entity(type: "C") b: ID @entity(type: "C")', 'the field usage twice'],
  ['a: Int @measure @entity(type: "C")', 'Only a dimension'],
  ['a: ID @entity(type: "My type")', 'is not a GraphQL name'],
])('refuses %s', (fields, message) => expect(TestStore.open({ sdl: dataset(fields) })).rejects.toThrow(message));
