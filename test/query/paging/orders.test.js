import { expect, test } from 'vitest';
import { keysByScanning } from '../../../src/query/paging/key-paging.js';
import { readSelection } from '../../../src/query/plan/selection.js';
import { QueryExecution } from '../../../src/query/query-execution.js';
import { mix } from '../../../src/util/random.js';
import { dataset } from '../../support/server.js';
import { TestStore, times } from '../../support/store.js';

const LARGE = 2n ** 60n;
/** Totals tie often, and many sums differ by less than a float can tell. */
const EVENTS = times(1500, (number) => ({
  timestamp: number,
  user: number % 50 === 0 ? null : `user-${mix(number) % 700}`,
  tier: [null, -1, 1][mix(~number) % 3],
  bytes: String((number % 4 === 0 ? 0n : LARGE) + BigInt(number % 7)),
}));
const REMOVED = { user: { startsWith: 'user-2' } };

const compare = (a, b) => (a === b ? 0 : a === null || (b !== null && a < b) ? -1 : 1);

function bruteForce(by, orderBy) {
  const groups = new Map();
  for (const event of EVENTS.filter(({ user }) => !user?.startsWith('user-2'))) {
    const key = by.map((name) => event[name]);
    const { TOTAL = 0, SUM = 0n } = groups.get(JSON.stringify(key)) ?? {};
    groups.set(JSON.stringify(key), { key, TOTAL: TOTAL + 1, SUM: SUM + BigInt(event.bytes) });
  }
  const [score] = orderBy.split('_');
  const sign = orderBy.endsWith('DESC') ? -1 : 1;
  const byKey = (a, b) => by.reduce((order, _, level) => order || compare(a.key[level], b.key[level]), 0);
  return [...groups.values()]
    .sort((a, b) => (score === 'KEY' ? sign * byKey(a, b) : sign * compare(a[score], b[score]) || byKey(a, b)))
    .map(({ key, TOTAL }) => [...key, TOTAL]);
}

/** The events are in two runs with tombstones and in live batches. Only an order that begins with `user` is stored. */
async function filledStore() {
  const store = await TestStore.open({ sdl: dataset('user: String tier: Int bytes: Long @measure'), blockRows: 64 });
  await store.load(EVENTS.slice(0, 900), { on: ['user'] });
  await store.load(EVENTS.slice(900, 1400), { on: ['user'], by: 'HASH', targetRows: 150 });
  await store.query(
    'mutation ($where: EventFilter) { replace(events: [], where: $where, timestampFrom: 0, timestampTo: 1400) { removed } }',
    { where: REMOVED },
  );
  await store.ingest(EVENTS.slice(1400).filter(({ user }) => !user?.startsWith('user-2')));
  return store;
}

test.each([[['user']], [['user', 'tier']], [['tier', 'user']]])(
  'pages of any size by %j give every group once, in each order',
  async (by) => {
    const store = await filledStore();
    const query = `query ($orderBy: EventOrder, $first: Int, $after: String) { getCount {
      groups(by: [${by}], orderBy: $orderBy, first: $first, after: $after) {
        nodes { key { ${by} } total } pageInfo { hasNextPage endCursor } } } }`;
    for (const orderBy of ['KEY', 'TOTAL', 'SUM_bytes'].flatMap((score) => [`${score}_ASC`, `${score}_DESC`])) {
      const found = [];
      for (let page = 0, after, hasMore = true; hasMore; page++) {
        const first = [1, 255, 17, 400][page % 4];
        const { nodes, pageInfo } = (await store.query(query, { orderBy, first, after })).getCount.groups;
        found.push(...nodes.map(({ key, total }) => [...Object.values(key), total]));
        ({ hasNextPage: hasMore, endCursor: after } = pageInfo);
      }
      expect(found, orderBy).toEqual(bruteForce(by, orderBy));
    }
  },
);

test.each(['KEY_ASC', 'KEY_DESC'])('%s pages are right where there are too many groups to hold', async (orderBy) => {
  const { engine } = await filledStore();
  const names = ['tier', 'user'];
  const by = names.map((name) => engine.dataset().dimensions.find((dimension) => dimension.name === name));
  const order = { by, isDescending: orderBy === 'KEY_DESC' };
  const expected = bruteForce(names, orderBy).map((group) => group.slice(0, -1));
  const session = engine.openSession();
  const execution = new QueryExecution(session, readSelection(engine.dataset(), {}));
  const [wanted, groupsMax] = [30, 80];
  for (const passed of [0, 1, 300, 600, expected.length - 5, expected.length]) {
    const keys = await keysByScanning(execution, order, { after: expected[passed - 1], wanted }, groupsMax);
    expect(keys, `after ${passed}`).toEqual(expected.slice(passed, passed + wanted));
  }
  session.close();
});
