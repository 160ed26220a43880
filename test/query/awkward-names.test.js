// Names and values that mean something to JavaScript, to the API, or in a key made of joined text.
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { toCsv, toTable } from '../../src/cli/tabulate.js';
import { ask, bearer, dataset, INGEST, SECRET, startServer } from '../support/server.js';
import { TestStore } from '../support/store.js';

const NAMES = [
  ...['undefined', 'NaN', 'Infinity', 'constructor', 'toString', 'valueOf', 'hasOwnProperty', 'length', 'prototype'],
  ...['then', 'toJSON', 'total', 'count', 'key', 'sum', 'groups', 'by', 'after', 'eq', 'none', 'time', 'hash', '_'],
];
/** In rising order. */
const VALUES = [null, '', '\0', '"', '","', ',', '1', '1,', '1:1', 'a', 'a\0', 'a)', 'null', 'null,', 'undefined', '|'];

/** Every group's key and total, read a few at a time. */
async function allPages(query, args, key) {
  const found = [];
  for (let after = null; ; ) {
    const { groups } = (
      await query(
        `query ($after: String) { getCount { groups(${args}, first: 7, after: $after) {
          nodes { key { ${key} } total } pageInfo { hasNextPage endCursor } } } }`,
        { after },
      )
    ).getCount;
    found.push(...groups.nodes.map((node) => [...Object.values(node.key), node.total]));
    if (!groups.pageInfo.hasNextPage) return found;
    after = groups.pageInfo.endCursor;
  }
}

test.each(NAMES)('a dimension named %s', async (name) => {
  const { store, url } = await startServer({ sdl: dataset(`${name}: String m: Int @measure`), jwtSecret: SECRET });
  const query = store.query.bind(store);
  const events = VALUES.map((value, m) => ({ timestamp: 1, m, ...(value !== null && { [name]: value }) }));
  await query(INGEST, { events });
  await store.engine.compact();
  await query(INGEST, { events });

  const rising = VALUES.map((value) => [value, 2]);
  for (const order of ['TOTAL_DESC', 'KEY_ASC', 'SUM_m_ASC'])
    expect(await allPages(query, `by: [${name}], orderBy: ${order}`, name), order).toEqual(rising);

  // Ungrouped and grouped jobs of one request share a cache.
  const data = await query(`{ getCount { total sum { m } distinct { ${name} }
    groups(by: [${name}], orderBy: KEY_DESC, first: 1) { nodes { key { ${name} } } otherTotal }
    byTotal: groups(by: [${name}]) { nodes { total } } bySum: groups(by: [${name}], orderBy: SUM_m_ASC) { otherTotal } } }`);
  expect(data.getCount).toEqual({
    total: 32,
    sum: { m: 240 },
    distinct: { [name]: 15 },
    groups: { nodes: [{ key: { [name]: '|' } }], otherTotal: 30 },
    byTotal: { nodes: VALUES.map(() => ({ total: 2 })) },
    bySum: { otherTotal: 0 },
  });

  const filters = VALUES.map((value) => JSON.stringify(value)).flatMap((literal) => [
    `${name}: ${literal}`,
    `where: { ${name}: { eq: ${literal} } }`,
  ]);
  const sums = await query(`{ ${filters.map((args, index) => `f${index}: getCount(${args}) { sum { m } }`)} }`);
  expect(Object.values(sums).map(({ sum }) => sum.m)).toEqual(VALUES.flatMap((_, m) => [2 * m, 2 * m]));

  // Clients name a variable after its field. One that is not set must not be found on `Object.prototype`.
  const unset = `query ($${name}: String) {
    getCount(${name}: $${name}, where: { ${name}: { gte: "null", lt: $${name} } }) { total } }`;
  expect(await query(unset, {})).toEqual({ getCount: { total: 8 } });

  const pinned = (text, variables) =>
    ask(url, text, { variables, headers: bearer({ scope: 'read write', pin: { [name]: 'null' } }) });
  await pinned(INGEST, { events: [{ timestamp: 1 }] });
  expect(await allPages(pinned, `by: [${name}]`, name)).toEqual([['null', 3]]);
});

test('measures with such names', async () => {
  const store = await TestStore.open({ sdl: dataset(`a: Int ${NAMES.map((name) => `${name}: Int @measure`)}`) });
  const amounts = (factor) => Object.fromEntries(NAMES.map((name, index) => [name, factor * (index + 1)]));
  const events = [{ a: 1, ...amounts(1) }, { a: 2, ...amounts(3) }, { a: 3 }];
  await store.query(INGEST, { events: events.map((event) => ({ timestamp: 1, ...event })) });
  const aggregates = ['sum', 'min', 'max', 'avg'].map((aggregate) => `${aggregate} { ${NAMES} }`);
  const rankings = NAMES.map(
    (name) => `by_${name}: groups(by: [a], orderBy: SUM_${name}_DESC) { nodes { key { a } } }`,
  );
  const { total, sum, min, max, avg, ...ranked } = await store.getCount('', `total ${aggregates} ${rankings}`);
  expect([total, sum, min, max, avg]).toEqual([3, ...[4, 1, 3, 2].map(amounts)]);
  expect(Object.values(ranked).map(({ nodes }) => nodes.map(({ key }) => key.a))).toEqual(NAMES.map(() => [2, 1, 3]));
});

test('datasets with such names, or that differ only in case, are counted apart', async () => {
  const names = [...NAMES, 'Undefined', 'EVENT'];
  const types = names.map((name) => `type ${name} @dataset { timestamp: Timestamp! a: Int }`);
  const store = await TestStore.open({ sdl: `${dataset('a: Int')} ${types.join(' ')}` });
  const ingests = names.map((name, a) => `ingest${name}(events: [{ timestamp: 1, a: ${a} }]) { accepted }`);
  await store.query(`mutation { ${ingests} }`);
  await store.reopen();
  const counts = await store.query(
    `{ ${names.map((name) => `get${name}Count { total groups(by: [a]) { nodes { key { a } } } }`)} }`,
  );
  expect(Object.values(counts)).toEqual(names.map((_, a) => ({ total: 1, groups: { nodes: [{ key: { a } }] } })));
});

test('keys of several dimensions do not run together, whatever their case and type', async () => {
  const store = await TestStore.open({ sdl: dataset('a: String A: String n: Int') });
  const keys = VALUES.flatMap((a) => VALUES.flatMap((A) => [null, 1].map((n) => [a, A, n])));
  await store.query(INGEST, { events: keys.map(([a, A, n]) => ({ timestamp: 1, a, A, n })) });
  expect(await allPages(store.query.bind(store), 'by: [a, A, n]', 'a A n')).toEqual(keys.map((key) => [...key, 1]));
});

test('tables give each such name a column, and CSV keeps each value', async () => {
  const store = await TestStore.open({ sdl: dataset(`${NAMES.map((name) => `${name}: String`)}`) });
  const rows = VALUES.slice(1).map((value) => NAMES.map(() => value));
  const eventOf = (row) => ({ timestamp: 1, ...Object.fromEntries(NAMES.map((name, index) => [name, row[index]])) });
  await store.query(INGEST, { events: rows.map(eventOf) });
  const data = await store.query(`{ getCount { groups(by: [${NAMES}]) { nodes { key { ${NAMES} } } } } }`);
  const header = NAMES.map((name) => `groups.nodes.key.${name}`);
  expect(parse(toCsv(data))).toEqual([header, ...rows]);
  const lines = toTable(data).trimEnd().split('\n');
  expect([lines.length, lines[0].split(/ +/)]).toEqual([rows.length + 1, header]);
});
