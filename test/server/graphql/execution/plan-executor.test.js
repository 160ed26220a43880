import fc from 'fast-check';
import { parse } from 'graphql';
import { expect, test, vi } from 'vitest';
import { Access } from '../../../../src/engine/auth/access.js';
import { DEFAULT_LIMITS } from '../../../../src/model/limits.js';
import { planOperation } from '../../../../src/server/graphql/execution/operation-plan.js';
import { check } from '../../../support/property.js';
import { dataset } from '../../../support/server.js';
import { TestStore, times } from '../../../support/store.js';

const sdl = dataset(
  'user: ID model: String big: Long ok: Boolean tokens: Int @measure cost: Decimal @measure(scale: 2) load: Float @measure',
);
const EVENTS = times(200, (n) => ({
  timestamp: n * 3000,
  user: `u${n % 7}`,
  model: n % 5 ? `m${n % 3}` : null,
  ok: n % 2 === 0,
  tokens: n % 4 ? n : null,
  cost: `${n}.25`,
  load: n / 8,
}));

/** An alias that only the standard executor takes. It comes last, so the locations of errors do not move. */
const forStandardExecutor = (query) => query.replace(/}$/, ' __proto__: __typename }');

/** Responses are compared as text, so that the order of keys counts. */
async function expectSameResponse(store, query, variables) {
  const planned = await store.request(query, variables);
  const standard = await store.request(forStandardExecutor(query), variables);
  if (standard.data) Reflect.deleteProperty(standard.data, '__proto__');
  expect(JSON.stringify(planned), query).toBe(JSON.stringify(standard));
  return planned;
}

const directive = fc.constantFrom('', '', '', '', '@skip(if: $yes)', '@include(if: $yes)', '@skip(if: false)');

/** A selection on `type`. `fields` maps the text of each field to its own selection, or to null for a leaf. */
function selection(type, fields) {
  const entries = Object.entries({ __typename: null, ...fields }).map(([field, inner], index) =>
    fc
      .tuple(fc.boolean(), directive, inner ?? fc.constant(''), fc.option(directive, { freq: 2 }))
      .map(([hasAlias, onField, subfields, onFragment]) => {
        const text = `${hasAlias || field.includes('(') ? `a${index}: ` : ''}${field} ${onField} ${subfields}`;
        return onFragment === null ? text : `... on ${type} ${onFragment} { ${text} }`;
      }),
  );
  return fc.array(fc.oneof(...entries), { minLength: 1, maxLength: 4 }).map((parts) => `{ ${parts.join(' ')} }`);
}

const measures = (type) => selection(type, { tokens: null, cost: null, load: null });
const aggregates = {
  total: null,
  sum: measures('EventSums'),
  min: measures('EventExtremes'),
  max: measures('EventExtremes'),
  avg: measures('EventAverages'),
  distinct: selection('EventDistinct', { user: null, model: null }),
};
const row = {
  ...aggregates,
  count: null,
  buckets: selection('EventBucket', { start: null, end: null, partial: null, ...aggregates }),
};
const page = selection('EventGroups', {
  nodes: selection('EventGroup', { key: selection('EventKey', { user: null, model: null, ok: null }), ...row }),
  otherTotal: null,
  pageInfo: selection('PageInfo', { hasNextPage: null, endCursor: null }),
});
const count = selection('EventCount', {
  ...row,
  'groups(by: [user], first: $first)': page,
  'groups(by: [model, ok], orderBy: SUM_cost_ASC)': page,
});
const root = selection('Query', {
  'getCount(granularity: DAY, where: $where)': count,
  'getCount(timestampFrom: 90000, timestampTo: "1970-01-05T00:00Z", granularity: DAY, timeZone: "Asia/Tokyo")': count,
  dataset: selection('Dataset', { name: null, version: null, first: null, completeFrom: null }),
});
const FRAGMENTS = `
  fragment Totals on EventCount { total ...Costs groups(by: [user], first: $first) @include(if: $yes) { otherTotal } }
  fragment Costs on EventCount { sum { cost } total }`;
const operation = (fields) => `${FRAGMENTS}
  query ($yes: Boolean = true, $first: Int = 3, $where: EventFilter) {
    getCount(where: $where) { ...Costs ...Totals } ... ${fields} }`;

test('random queries get the same responses as from the standard executor', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(EVENTS);
  const variables = fc.record(
    {
      yes: fc.boolean(),
      first: fc.option(fc.nat(9)),
      where: fc.constantFrom(null, { user: { in: 'u1' } }, { or: [{ ok: { eq: true } }, { big: { gt: '5' } }] }),
    },
    { requiredKeys: [] },
  );
  await check(
    fc.asyncProperty(root, variables, async (fields, given) => {
      expect((await expectSameResponse(store, operation(fields), given)).errors).toBeUndefined();
    }),
    200,
  );
});

test('only introspection and faulty requests are left to the standard executor', async () => {
  const { schema } = (await TestStore.open({ sdl })).graphql.getEnveloped();
  const isPlanned = (query, variableValues) =>
    Boolean(planOperation({ schema, document: parse(query), variableValues }));
  expect(isPlanned(operation('{ __typename }'))).toBe(true);
  expect(isPlanned(operation('{ __typename }'), { first: 'x' })).toBe(false);
  expect(isPlanned(forStandardExecutor(operation('{ __typename }')))).toBe(false);
  expect(isPlanned('{ __schema { description } }')).toBe(false);
});

const DAYS = 'getCount(granularity: DAY)';

test.each([
  ['a bad argument', '{ dataset { name } x: getCount(step: 0) { total } }'],
  ['a bad page', '{ getCount { total groups(by: [user], first: -1) { otherTotal } } }'],
  ['a null condition', 'query ($no: Boolean = true) { getCount { total @skip(if: $no) } }', { no: null }],
  ['too many fields', `{ ${DAYS} { groups(by: [user]) { nodes { buckets { start end total } } } } }`],
  ['too many counts', `{ ${DAYS} { groups(by: [user]) { nodes { count } } } }`],
  ['a failed scan', `{ ${DAYS} { buckets { sum { cost } } } }`, {}, true],
  ['a failed scan for a nullable field', `{ ${DAYS} { buckets { start min { cost } } } }`, {}, true],
  ['a bad mutation', 'mutation { a: ingest(events: [{ timestamp: "x" }]) { accepted } b: compact { name } }'],
])('%s gives the same errors as the standard executor', async (_name, query, variables, failsScans) => {
  const store = await TestStore.open({ sdl, limits: { ...DEFAULT_LIMITS, responseFields: 100, responseCounts: 20 } });
  await store.ingest(EVENTS);
  const openSession = store.engine.openSession.bind(store.engine);
  if (failsScans) {
    store.engine.openSession = (...args) => {
      const session = openSession(...args);
      const run = session.run.bind(session);
      session.run = (job) => (job.aggregate.measure ? Promise.reject(new Error('a bug')) : run(job));
      return session;
    };
  }
  expect((await expectSameResponse(store, query, variables)).errors).toBeDefined();
});

test('random events reach the engine, or are refused, as with the standard executor', async ({ onTestFinished }) => {
  const store = await TestStore.open({ sdl });
  const ingest = vi.spyOn(Access.prototype, 'ingest').mockResolvedValue({ accepted: 0 });
  onTestFinished(() => ingest.mockRestore());
  const odd = fc.constantFrom(null, 1, 1.5, 2 ** 31, 2 ** 60, '7', 'x', true, [], {});
  const usually = (...values) => fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...values) }, odd);
  const fields = {
    timestamp: usually(5, '1970-01-02'),
    user: usually('u', 7),
    big: usually(3, '9007199254740993'),
    ok: usually(false),
    tokens: usually(4),
    cost: usually('1.25', 2.5),
    load: usually(0.5),
  };
  const event = fc.oneof(
    { weight: 20, arbitrary: fc.record(fields, { requiredKeys: ['timestamp'] }) },
    fc.record({ ...fields, other: odd }, { requiredKeys: [] }),
    odd,
  );
  const query = 'mutation ($events: [EventInput!]!) { ingest(events: $events) { accepted } }';
  await check(
    fc.asyncProperty(fc.oneof({ weight: 9, arbitrary: fc.array(event, { maxLength: 3 }) }, event), async (events) => {
      ingest.mockClear();
      await expectSameResponse(store, query, { events });
      const [planned, standard] = ingest.mock.calls.map(([, given]) => given);
      expect(planned).toEqual(standard);
    }),
    400,
  );
});

test('a list that takes several turns is whole and in order', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(EVENTS);
  const query = '{ getCount(granularity: MINUTE) { groups(by: [ok]) { nodes { buckets { start end total } } } } }';
  expect((await expectSameResponse(store, query)).data.getCount.groups.nodes[1].buckets.length).toBeGreaterThan(9000);
});

test('the aggregates of a list are requested in one tick, so that they can share a scan', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(EVENTS);
  const openSession = store.engine.openSession.bind(store.engine);
  const steps = [];
  store.engine.openSession = (...args) => {
    const session = openSession(...args);
    const run = session.run.bind(session);
    session.run = (job) => {
      steps.push(job.aggregate.kind);
      queueMicrotask(() => steps.push('later'));
      return run(job);
    };
    return session;
  };
  await store.getCount('timestampFrom: 0, timestampTo: 9', 'buckets { total sum { cost } min { load } }');
  expect(steps).toEqual(['count', 'sum', 'min', 'later', 'later', 'later']);
});
