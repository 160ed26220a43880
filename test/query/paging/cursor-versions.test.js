import { expect, test, vi } from 'vitest';
import { versionIdOf } from '../../../src/catalog/version/manifest.js';
import { ask, bearer, dataset, refusal, SECRET, startServer, subscribe } from '../../support/server.js';
import { TestStore } from '../../support/store.js';

const sdl = dataset('a: Int b: Int m: Int @measure');
const EARLIER = [1, 2, 3].map((a) => ({ timestamp: a, a, b: 0, m: a }));
/** They change every aggregate, and the span of an open series. */
const LATER = [-9, 90].map((m) => ({ timestamp: 9, a: 2, b: 1, m }));

const page = (after, fields = 'nodes { total } otherTotal') =>
  `groups(by: [a], orderBy: KEY_ASC, first: 1, after: ${after}) { ${fields} }`;
const FIRST_PAGE = page(null, 'pageInfo { endCursor }');
const cursorOf = async (store, args = '') => (await store.getCount(args, FIRST_PAGE)).groups.pageInfo.endCursor;

/** A store that has changed since it gave the cursor `after`. */
async function changed() {
  const store = await TestStore.open({ sdl });
  await store.load(EARLIER);
  const after = await cursorOf(store);
  await store.load(LATER);
  return { store, after };
}

test.each(['before', 'after'])("every field %s a later page reads the cursor's version", async (position) => {
  const store = await TestStore.open({ sdl });
  await store.load(EARLIER);
  const others = `total count buckets { start total } sum { m } min { m } max { m } avg { m } distinct { b }
    byB: groups(by: [b]) { nodes { key { b } count } pageInfo { endCursor } } plan { segmentsTotal segments { id } }`;
  const later = page(`"${await cursorOf(store)}"`);
  const fields = position === 'before' ? `${others} ${later}` : `${later} ${others}`;
  const expected = await store.getCount('granularity: SECOND', fields);
  expect(expected).toMatchObject({ total: 3, count: [1, 1, 1], groups: { nodes: [{ total: 1 }], otherTotal: 2 } });
  await store.load(LATER);
  await store.ingest(LATER);
  expect(await store.getCount('granularity: SECOND', fields)).toEqual(expected);
  await store.engine.compact();
  expect(await store.getCount('granularity: SECOND', fields)).toEqual(expected);
});

test.each([
  ['an alias', `getCount { total next: ${page('$after')} }`, 3],
  ['an inline fragment', `getCount { total ... on EventCount { ... { ${page('$after')} } } }`, 3],
  ['a named fragment', 'getCount { total ...Page }', 3],
  ['a repeated root field', `getCount { total } ... { getCount { ${page('$after')} } }`, 3],
  ['an included field', `getCount { total ${page('$after').replace('{', '@include(if: $yes) {')} }`, 3],
  ['a fragment that is skipped once', 'getCount { total ...Page @skip(if: $yes) ...Page }', 3],
  ['a skipped field', `getCount { total ${page('$after').replace('{', '@skip(if: $yes) {')} }`, 5],
  ['a skipped fragment', 'getCount { total ...Page @skip(if: $yes) }', 5],
  ['a fragment that is not included', 'getCount { total ... @include(if: false) { ...Page } }', 5],
  ['another count', 'getCount { total } other: getCount { ...Page }', 5],
])('a cursor in %s', async (_position, fields, total) => {
  const { store, after } = await changed();
  const fragment = fields.includes('...Page') ? `fragment Page on EventCount { ${page('$after')} }` : '';
  const query = `query ($after: String, $yes: Boolean = true) { __typename @include(if: $yes) ${fields} } ${fragment}`;
  expect((await store.query(query, { after })).getCount.total).toBe(total);
});

test('without a cursor a count is current, and so is dataset beside one that has a cursor', async () => {
  const { store, after } = await changed();
  const query = `query ($after: String) { dataset { total } getCount { total ${page('$after')} } }`;
  for (const [variables, total] of [
    [{}, 5],
    [{ after: null }, 5],
    [{ after }, 3],
  ]) {
    expect(await store.query(query, variables)).toMatchObject({ dataset: { total: 5 }, getCount: { total } });
  }
});

test('cursors of different versions each keep theirs, and no aggregate is given that contradicts one', async () => {
  const { store, after } = await changed();
  const pages = `old: ${page(`"${after}"`)} young: ${page(`"${await cursorOf(store)}"`)}`;
  await store.ingest(LATER);
  expect(await store.getCount('', `__typename ${pages} total @skip(if: true) plan { segmentsTotal }`)).toMatchObject({
    old: { nodes: [{ total: 1 }], otherTotal: 2 },
    young: { nodes: [{ total: 3 }], otherTotal: 2 },
  });
  for (const other of ['total', FIRST_PAGE]) {
    expect(await refusal(store, `{ getCount { ${pages} ${other} } }`)).toBe(
      "CONFLICT: The cursors in this count's after arguments are of versions with different totals, so its other fields " +
        'cannot agree with every page. Give each cursor a count of its own, under an alias, or start again from the first pages.',
    );
  }
});

test('cursors of different versions conflict only if the matching events add up differently', async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(EARLIER);
  const pageNow = async (alias) => `${alias}: ${page(`"${await cursorOf(store, 'timestampTo: 5')}"`)}`;
  const first = await pageNow('first');
  await store.ingest(LATER);
  await store.engine.compact();
  const second = await pageNow('second');
  await store.query(
    'mutation { replace(timestampFrom: 1, timestampTo: 2, events: [{ timestamp: 1, a: 1, m: 7 }]) { added } }',
  );
  expect(await store.getCount('timestampTo: 5', `sum { m } ${first} ${second}`)).toMatchObject({ sum: { m: 6 } });
  expect(await refusal(store, `{ getCount(timestampTo: 5) { sum { m } ${first} ${await pageNow('third')} } }`)).toMatch(
    /^CONFLICT: The cursors/,
  );
});

test("a pinned token's count reads its cursor's version", async () => {
  const { store, url } = await startServer({ sdl, jwtSecret: SECRET });
  const headers = bearer({ scope: 'read', pin: { b: 0 } });
  const count = async (fields) => (await ask(url, `{ getCount { total ${fields} } }`, { headers })).getCount;
  await store.ingest(EARLIER);
  const after = (await count(FIRST_PAGE)).groups.pageInfo.endCursor;
  await store.ingest(EARLIER);
  expect(await count(page(`"${after}"`))).toEqual({ total: 3, groups: { nodes: [{ total: 1 }], otherTotal: 2 } });
});

test("a subscription with a cursor stays on the cursor's version until that is gone", async () => {
  const { store, url } = await startServer({ sdl });
  await store.ingest(EARLIER);
  const after = await cursorOf(store);
  await store.ingest(LATER);
  const stream = await subscribe(url, `subscription ($after: String) { watchCount { total ${page('$after')} } }`, {
    after,
  });
  expect((await stream.next()).data.watchCount).toEqual({ total: 3, groups: { nodes: [{ total: 1 }], otherTotal: 2 } });
  const sessions = vi.spyOn(store.engine, 'openSession');
  await store.ingest(LATER);
  await expect.poll(() => sessions.mock.calls.length).toBe(1);
  await store.query('mutation { erase(where: { a: { eq: 1 } }) { removed } }');
  expect((await stream.next()).errors).toMatchObject([{ extensions: { code: 'CONFLICT' } }]);
});

test("a request that ends while its cursor's version is looked up does not retain that version", async () => {
  const store = await TestStore.open({ sdl });
  await store.ingest(EARLIER);
  await cursorOf(store);
  const versionId = versionIdOf(store.engine.catalog.current, 'Event');
  await store.ingest(LATER);
  const session = store.engine.openSession();
  const retains = vi.spyOn(store.engine.catalog, 'retain');
  const opening = session.at(store.engine.dataset(), versionId);
  session.close();
  await expect(opening).rejects.toThrow('The request has ended.');
  expect(retains).not.toHaveBeenCalled();
});
