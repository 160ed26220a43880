// Tests every field and route under every scope, with and without a pin. A new one fails until it has a rule here.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getNamedType, isLeafType } from 'graphql';
import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/model/schema/definition.js';
import { buildApi } from '../../../src/server/graphql/schema/api.js';
import { DATA_ROUTES } from '../../../src/server/http/data-routes.js';
import { frame, UPLOAD_TYPE } from '../../../src/server/http/upload-format.js';
import { startProvider } from '../../support/provider.js';
import { ask, bearer, dataset, outcomeOf, SECRET, send, startServer, subscribe } from '../../support/server.js';
import { scratchFolder, times } from '../../support/store.js';

const sdl = dataset(`id: ID @eventId userId: Int serviceId: Int bytes: Int @gauge(per: ["userId", "serviceId"])
  vendor: String @internal cost: Int @gauge(per: ["userId", "serviceId"]) @internal`);
const schema = buildApi(parseDefinition(sdl, 'the test'));
const pin = { userId: 5 };
const JSON_BODY = { 'content-type': 'application/json' };

/** The scope that each field needs, and whether a pinned token is confined to its pin (bound) or forbidden (closed). */
const FIELD_RULES = {
  getCount: { scope: 'read', pinned: 'bound', args: 'timestampFrom: 5, timestampTo: 22' },
  watchCount: { scope: 'read', pinned: 'bound', args: 'timestampFrom: 12, timestampTo: 22' },
  dataset: { scope: 'read', pinned: 'closed' },
  loads: { scope: 'read', pinned: 'closed' },
  sources: { scope: 'read', pinned: 'closed' },
  pins: { scope: 'read', pinned: 'bound' },
  ingest: {
    scope: 'write',
    pinned: 'bound',
    args: 'key: "k", events: [{ timestamp: 11 }, { timestamp: 2, id: "6 14" }]',
  },
  replace: { scope: 'admin', pinned: 'bound', args: 'timestampFrom: 0, timestampTo: 12, events: [{ timestamp: 9 }]' },
  erase: { scope: 'admin', pinned: 'bound', args: 'where: { serviceId: { in: [7, 11, 14] } }' },
  void: { scope: 'admin', pinned: 'bound', args: 'where: { id: { in: ["4 7", "5 12", "shared"] } }, key: "v"' },
  amend: {
    scope: 'admin',
    pinned: 'bound',
    args: 'events: [{ timestamp: 3, id: "4 8" }, { timestamp: 3, id: "5 15" }]',
  },
  close: { scope: 'admin', pinned: 'closed', args: 'before: -5' },
  undoLoad: { scope: 'admin', pinned: 'closed', args: 'id: 1' },
  changes: { scope: 'admin', pinned: 'closed' },
  snapshots: { scope: 'read', pinned: 'closed' },
  createSnapshot: { scope: 'admin', pinned: 'closed', args: 'name: "a"' },
  dropSnapshot: { scope: 'admin', pinned: 'closed', args: 'name: "a"' },
  load: { scope: 'admin', pinned: 'closed', args: 'files: ["a.csv"]' },
  cancelLoad: { scope: 'admin', pinned: 'closed', args: 'id: 1' },
  compact: { scope: 'admin', pinned: 'closed' },
};

/** Subfields of bound fields that are forbidden to a pinned token. */
const CLOSED_BELOW =
  /^(getCount|watchCount)\.plan\.|^watchCount\.(groups|events)\.pageInfo\.\w+Cursor$|\.(vendor|cost)$/;
const ARGUMENTS_BELOW = {
  groups: '(by: [userId, serviceId], first: 1)',
  quantile: '(q: 0.5)',
  integral: '(unit: SECOND)',
};

const upload = [JSON.stringify({ options: {}, inputs: [{ name: 'in' }] }), 'timestamp\n1\n', ''];
const ROUTE_RULES = {
  '/export': { scope: 'read', pinned: 'bound', headers: JSON_BODY, body: '{ "format": "csv" }' },
  '/backup': { scope: 'admin', pinned: 'closed', headers: JSON_BODY, body: '{}' },
  '/verify': { scope: 'admin', pinned: 'closed', headers: JSON_BODY, body: '{}' },
  '/metrics': { scope: 'read', pinned: 'closed', method: 'GET' },
  '/load': {
    scope: 'admin',
    pinned: 'closed',
    headers: { 'content-type': UPLOAD_TYPE },
    body: Buffer.concat(upload.map((text) => frame(Buffer.from(text)))),
  },
};

const ROOTS = ['query', 'mutation', 'subscription'].flatMap((operation) =>
  Object.values(schema.getRootType(operation).getFields()).map((field) => ({ operation, field })),
);

function leafPaths({ name, type }) {
  const named = getNamedType(type);
  return isLeafType(named)
    ? [[name]]
    : Object.values(named.getFields()).flatMap((inner) => leafPaths(inner).map((path) => [name, ...path]));
}

function selecting([name, ...rest]) {
  return `${name}${ARGUMENTS_BELOW[name] ?? ''}${rest.length > 0 ? ` { ${selecting(rest)} }` : ''}`;
}

async function run(url, { operation, field: { name } }, paths, headers) {
  const { args } = FIELD_RULES[name];
  const selections = paths.map(([, ...path], index) => `f${index}: ${selecting(path)}`);
  const query = `${operation} { ${name}${args ? `(${args})` : ''} { ${selections.join(' ')} } }`;
  if (operation !== 'subscription') return ask(url, query, { headers });
  const stream = await subscribe(url, query, undefined, headers);
  return outcomeOf(await stream.next().finally(stream.leave));
}

/** Encrypted cursors differ every time, so they are left out. */
const comparable = (data) => JSON.stringify(data).replace(/"\w+Cursor":"[\w-]+"/g, '');

const eventsOf = (userId, from) =>
  times(6, (index) => ({
    timestamp: from + index,
    id: `${userId} ${from + index}`,
    userId,
    serviceId: from + (index % 2),
    bytes: from * index,
    vendor: 'hidden',
    cost: 7,
  }));

/** Starts a server with user 5's events and, if `hasOthers`, other users' events before, among and after them. */
async function serving(hasOthers) {
  const provider = await startProvider();
  const tokens = { ...provider.options, pinClaim: ['userId=users'] };
  const importDir = scratchFolder();
  writeFileSync(join(importDir, 'a.csv'), 'timestamp\n2\n');
  const started = await startServer({ sdl, importDir, jwtSecret: SECRET, tokens, workers: 1 });
  const { store } = started;
  await store.ingest(eventsOf(5, 10));
  if (hasOthers) {
    await store.load([...eventsOf(4, 7), ...eventsOf(null, 0)]);
    await store.ingest([...eventsOf(6, 14), { timestamp: 1, id: 'shared', userId: 6 }]);
  }
  return { ...started, provider };
}

test('every root field and route has a rule', () => {
  expect(ROOTS.map(({ field }) => field.name).sort()).toEqual(Object.keys(FIELD_RULES).sort());
  expect([...DATA_ROUTES.keys()].sort()).toEqual(Object.keys(ROUTE_RULES).sort());
});

test('in the server, only what makes an Access knows the engine', () => {
  const folder = new URL('../../../src/server/', import.meta.url);
  const reachesEngine = (name) =>
    /engine\/engine\.js|query\/session\.js|\/catalog\/|\/store\/|\bengine[.,)]/.test(
      readFileSync(new URL(name, folder), 'utf8').replace(/\/\/.*|\/\*[\s\S]*?\*\//g, ''),
    );
  const sources = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ts'));
  expect(sources.filter(reachesEngine).sort()).toEqual(['graphql/yoga.ts', 'http/handler.ts', 'http/served-api.ts']);
});

test('each field and route admits exactly the tokens that its rule names', async () => {
  const { url, origin, store } = await serving(true);
  // The rules of cancelLoad and undoLoad name this load.
  expect((await store.query('{ loads { id } }')).loads).toEqual([{ id: '1' }]);
  const tokens = ['', 'read', 'write', 'read write', 'admin'].flatMap((scope) => [{ scope }, { scope, pin }]);
  for (const claims of [undefined, ...tokens]) {
    const headers = claims && bearer(claims);
    const due = ({ scope, pinned }) => {
      if (!claims) return 'UNAUTHENTICATED';
      const hasScope = claims.scope === 'admin' || claims.scope.includes(scope);
      return hasScope && (!claims.pin || pinned === 'bound') ? 'admitted' : 'FORBIDDEN';
    };
    for (const root of ROOTS) {
      const { name } = root.field;
      const paths = leafPaths(root.field).filter((path) => !(claims?.pin && CLOSED_BELOW.test(path.join('.'))));
      const outcome = await run(url, root, paths, headers);
      expect(
        typeof outcome === 'string' ? outcome.split(':')[0] : 'admitted',
        `${name} ${JSON.stringify([claims, outcome])}`,
      ).toBe(due(FIELD_RULES[name]));
    }
    for (const [path, rule] of Object.entries(ROUTE_RULES)) {
      const { status } = await send(origin + path, { ...rule, headers: { ...rule.headers, ...headers } });
      expect(
        { 200: 'admitted', 401: 'UNAUTHENTICATED', 403: 'FORBIDDEN' }[status],
        `${path} ${JSON.stringify(claims)}`,
      ).toBe(due(rule));
    }
  }
});

test("under a pin, every field is closed, or is the same whether or not there are others' events, which stay as they were", async () => {
  const [alone, shared] = [await serving(false), await serving(true)];
  // Someone else has used the retry key.
  await shared.store.ingest(eventsOf(6, 1), 'k');
  const headers = bearer({ scope: 'admin', pin });
  const others = () => shared.store.getCount('where: { not: { userId: { eq: 5 } } }, granularity: SECOND', 'count');
  const before = await others();
  for (const root of ROOTS.filter(({ field }) => FIELD_RULES[field.name].pinned === 'bound')) {
    const paths = leafPaths(root.field).map((path) => [path, CLOSED_BELOW.test(path.join('.'))]);
    for (const [path] of paths.filter(([, isClosed]) => isClosed)) {
      expect(await run(shared.url, root, [path], headers), path.join('.')).toMatch(/^FORBIDDEN/);
    }
    const open = paths.flatMap(([path, isClosed]) => (isClosed ? [] : [path]));
    const answer = await run(shared.url, root, open, headers);
    expect(answer).toBeTypeOf('object');
    expect(comparable(answer), root.field.name).toBe(comparable(await run(alone.url, root, open, headers)));
  }
  for (const [path, rule] of Object.entries(ROUTE_RULES).filter(([, { pinned }]) => pinned === 'bound')) {
    const lines = async ({ origin }) =>
      (await send(origin + path, { ...rule, headers: { ...rule.headers, ...headers } })).text.split('\n').sort();
    expect(await lines(shared)).toEqual(await lines(alone));
  }
  expect(await others()).toEqual(before);
  expect(await shared.store.getCount('userId: 5')).toEqual(await alone.store.getCount(''));
});

test('a list reads what its values hold, as if there were no others, and writes nothing', async () => {
  const [alone, shared] = [await serving(false), await serving(true)];
  await alone.store.ingest(eventsOf(4, 7));
  const claims = { users: [5, '4'], scope: 'tallyql:admin' };
  const [own, headers] = [await alone.provider.bearer(claims), await shared.provider.bearer(claims)];
  for (const root of ROOTS) {
    const { scope, pinned } = FIELD_RULES[root.field.name];
    const open = leafPaths(root.field).filter((path) => !CLOSED_BELOW.test(path.join('.')));
    const answer = await run(shared.url, root, open, headers);
    if (scope !== 'read' || pinned === 'closed') expect(answer, root.field.name).toMatch(/^FORBIDDEN/);
    else
      expect(comparable(Object.values(answer)[0])).toBe(
        comparable(Object.values(await run(alone.url, root, open, own))[0]),
      );
  }
  const count = (args) => ask(shared.url, `{ getCount${args} { total } }`, { headers });
  expect([await count(''), await count('(userId: 4)')]).toEqual([12, 6].map((total) => ({ getCount: { total } })));
  expect(await count('(userId: 6)')).toMatch(/^FORBIDDEN: The filter is outside this token's pin, userId = 4 or 5/);
});

test('a pinned token cannot learn of an internal field by any argument, export or conflict', async () => {
  const { url, origin } = await serving(true);
  const headers = bearer({ scope: 'admin', pin });
  const quota = (limit) => `mutation { ingest(events: [], quotas: [{ ${limit} }]) { accepted } }`;
  for (const query of [
    '{ getCount(vendor: "hidden") { total } }',
    '{ getCount(where: { or: [{ serviceId: { eq: 1 } }, { not: { cost: { gt: 5 } } }] }) { total } }',
    '{ getCount { groups(by: [vendor]) { nodes { total } } } }',
    '{ getCount { groups(by: [serviceId], orderBy: SUM_cost_ASC) { nodes { total } } } }',
    '{ getCount { groups(by: [serviceId], having: { sum: { cost: { gt: 5 } } }) { otherTotal } } }',
    'mutation { void(where: { cost: { eq: 7 } }, dryRun: true) { removed } }',
    quota('sum: { cost: 999 }'),
    quota('where: { vendor: { eq: "hidden" } }, total: 999'),
  ]) {
    expect(await ask(url, query, { headers }), query).toMatch(/^FORBIDDEN: (vendor|cost) is internal/);
    expect(await ask(url, query, { headers: bearer({ scope: 'admin' }) }), query).toBeTypeOf('object');
  }
  const exported = async (body) =>
    (
      await send(`${origin}/export`, {
        headers: { ...JSON_BODY, ...headers },
        body: JSON.stringify({ format: 'csv', ...body }),
      })
    ).text;
  for (const events of [false, true])
    expect(await exported({ events })).toMatch(/^timestamp,(?![\s\S]*(cost|vendor|hidden))/);
  expect(await exported({ where: { vendor: { eq: 'hidden' } } })).toContain('vendor is internal');
  const conflicts = async (fields) =>
    (await ask(url, `mutation { ingest(events: [{ timestamp: 1, id: "a", ${fields} }]) { conflicts } }`, { headers }))
      .ingest.conflicts;
  expect([await conflicts('cost: 1'), await conflicts('cost: 2'), await conflicts('bytes: 2')]).toEqual([
    [],
    [],
    ['a'],
  ]);
  await ask(url, 'mutation { amend(events: [{ timestamp: 1, id: "a" }]) { added } }', { headers });
  const kept = '{ getCount(where: { id: { eq: "a" } }) { sum { cost } } }';
  expect(await ask(url, kept, { headers: bearer({ scope: 'read' }) })).toEqual({ getCount: { sum: { cost: 1 } } });
});
