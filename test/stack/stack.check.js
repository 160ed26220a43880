// A customer signs in at oidc-provider, and asks Apollo's gateway, which composes tallyql with a Relay subgraph.
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { ApolloGateway, IntrospectAndCompose, RemoteGraphQLDataSource } from '@apollo/gateway';
import { ApolloServer } from '@apollo/server';
import { startStandaloneServer } from '@apollo/server/standalone';
import { buildSubgraphSchema } from '@apollo/subgraph';
import { parse } from 'graphql';
import Provider from 'oidc-provider';
import { expect, onTestFinished, test } from 'vitest';
import { Shell } from '../support/cli.js';
import { ask, post } from '../support/server.js';
import { jsonLines, times } from '../support/store.js';

const AUDIENCE = 'https://usage.example.com';
const SDL = `type Call @dataset {
  at: Timestamp!
  customer: ID @entity(type: "Customer", key: "id", field: "usage")
  model: String
  tokens: Int @measure
  cost: Int @measure @internal
}`;
const CUSTOMERS = times(1000, (at) => `c${at}`);
const ORGS_OF_CLIENT = { one: 'c7', reseller: CUSTOMERS };
const ACCOUNTS = `
  extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key", "@shareable"])
  type Query { customers(first: Int!): CustomerConnection! }
  type CustomerConnection { nodes: [Customer!]! pageInfo: PageInfo! }
  type PageInfo @shareable { hasNextPage: Boolean! hasPreviousPage: Boolean! startCursor: String endCursor: String }
  type Customer @key(fields: "id") { id: ID! plan: Plan }
  type Plan { name: String }`;

const newKey = (kid) => ({
  ...generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' }),
  kid,
});

async function startProvider() {
  let handle;
  const server = createServer((request, response) => handle(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const client = { client_secret: 's', grant_types: ['client_credentials'], redirect_uris: [], response_types: [] };
  return {
    issuer,
    stop,
    /** The first key signs. */
    useKeys(...keys) {
      handle = new Provider(issuer, {
        jwks: { keys },
        clients: Object.keys(ORGS_OF_CLIENT).map((client_id) => ({ ...client, client_id })),
        extraTokenClaims: (_context, { clientId }) => ({ org_id: ORGS_OF_CLIENT[clientId] }),
        ttl: { ClientCredentials: 600 },
        features: {
          devInteractions: { enabled: false },
          clientCredentials: { enabled: true },
          resourceIndicators: {
            getResourceServerInfo: (_context, audience) => ({ audience, scope: '', accessTokenFormat: 'jwt' }),
          },
        },
      }).callback();
    },
    async signIn(clientId, resource = AUDIENCE) {
      const response = await fetch(`${issuer}/token`, {
        method: 'POST',
        headers: { authorization: `Basic ${btoa(`${clientId}:s`)}` },
        body: new URLSearchParams({ grant_type: 'client_credentials', resource }),
      });
      return { authorization: `Bearer ${(await response.json()).access_token}` };
    },
  };
}

async function startTallyql({ issuer }) {
  const shell = new Shell();
  const calls = CUSTOMERS.flatMap((customer, at) => times(at % 4, () => ({ at, customer, model: 'm', tokens: at })));
  const server = await shell.serve([
    ...[shell.file('calls.jsonl', jsonLines(calls)), '--schema', shell.file('calls.graphql', SDL)],
    ...['--jwks-url', `${issuer}/jwks`, '--jwt-issuer', issuer, '--jwt-audience', AUDIENCE],
    ...['--pin-claim', 'customer=org_id'],
  ]);
  return `${server.url}/graphql`;
}

async function listen(server, context) {
  onTestFinished(() => server.stop());
  return (await startStandaloneServer(server, { listen: { host: '127.0.0.1', port: 0 }, context })).url;
}

test("a provider's tokens are accepted through a rotation of its keys, and while it is down", async () => {
  const [provider, first, second] = [await startProvider(), newKey('first'), newKey('second')];
  provider.useKeys(first);
  const url = await startTallyql(provider);
  const count = (headers, selection = 'total') => ask(url, `{ getCount { ${selection} } }`, { headers });
  const before = await provider.signIn('one');
  expect(await count(before)).toEqual({ getCount: { total: 3 } });
  expect(await count(before, 'sum { cost }')).toMatch(/^FORBIDDEN/);
  expect(await count(await provider.signIn('one', 'https://other.example.com'))).toMatch(/^UNAUTHENTICATED/);
  provider.useKeys(second, first);
  const [after, unused] = [await provider.signIn('reseller'), await provider.signIn('one')];
  expect(await count(after)).toEqual({ getCount: { total: 1500 } });
  provider.stop();
  for (const headers of [before, unused]) expect(await count(headers)).toEqual({ getCount: { total: 3 } });
});

test("a gateway composes it, and gets 1,000 customers' usage in one request, bound by the caller's token", async () => {
  const provider = await startProvider();
  provider.useKeys(newKey('only'));
  const nodesOf = (_, { first }) => ({ nodes: CUSTOMERS.slice(0, first).map((id) => ({ id })) });
  const schema = buildSubgraphSchema([{ typeDefs: parse(ACCOUNTS), resolvers: { Query: { customers: nodesOf } } }]);
  const subgraphs = [
    { name: 'accounts', url: await listen(new ApolloServer({ schema })) },
    { name: 'usage', url: await startTallyql(provider) },
  ];
  const [one, reseller] = [await provider.signIn('one'), await provider.signIn('reseller')];
  const asked = [];
  const gateway = new ApolloGateway({
    supergraphSdl: new IntrospectAndCompose({ subgraphs, introspectionHeaders: one }),
    buildService: ({ name, url }) =>
      new RemoteGraphQLDataSource({
        url,
        willSendRequest({ request, context: { authorization } }) {
          if (authorization) request.http.headers.set('authorization', authorization);
          asked.push(name);
        },
      }),
  });
  const url = await listen(new ApolloServer({ gateway }), ({ req }) => ({ authorization: req.headers.authorization }));
  const usage = (first) =>
    `{ customers(first: ${first}) { nodes { id usage(period: "1970") { total sum { tokens } } } } }`;
  asked.length = 0;
  expect((await ask(url, usage(1000), { headers: reseller })).customers.nodes).toEqual(
    CUSTOMERS.map((id, at) => ({ id, usage: { total: at % 4, sum: { tokens: at * (at % 4) } } })),
  );
  expect(asked).toEqual(['accounts', 'usage']);

  const { data, errors } = await (await post(url, { query: usage(9) }, { headers: one })).json();
  expect(data.customers.nodes.filter(({ usage }) => usage)).toEqual([
    { id: 'c7', usage: { total: 3, sum: { tokens: 21 } } },
  ]);
  expect(errors.map(({ extensions }) => extensions.code)).toEqual(Array(8).fill('FORBIDDEN'));

  const page = (after) =>
    ask(
      url,
      `query ($after: String) { getCount { groups(by: [customer], orderBy: KEY_ASC, first: 2, after: $after) { nodes { key { customer } } pageInfo { startCursor } } } }`,
      { headers: reseller, variables: { after } },
    );
  const { groups } = (await page()).getCount;
  expect((await page(groups.pageInfo.startCursor)).getCount.groups.nodes[0]).toEqual(groups.nodes[1]);
});
