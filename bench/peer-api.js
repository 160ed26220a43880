// Puts a peer behind Yoga, with the part of tallyql's API that the benchmark uses.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { SHAPES } from './queries.js';

// The product's own copy, so that every side runs the same Yoga.
export const { createGraphQLError, createSchema, createYoga } = createRequire(
  new URL('../package.json', import.meta.url),
)('graphql-yoga');

const TYPES = `
  scalar Timestamp
  scalar Count
  enum Granularity { DAY }
  type EventCount { count: Count! }
  input EventInput { timestamp: Timestamp!, userId: Int, serviceId: Int, bytes: Int }
  type IngestResult { accepted: Int! }
  type Query { getCount(userId: Int, serviceId: Int, timestampFrom: Timestamp, timestampTo: Timestamp, granularity: Granularity): EventCount! }
  type Mutation { ingest(events: [EventInput!]!): IngestResult! }
`;

async function narrowApi(side) {
  const asks = await Promise.all(SHAPES.map((kind) => side.prepare(kind)));
  const getCount = (_root, { userId: a, serviceId: b, timestampFrom: from, timestampTo: to }) => {
    const shape = SHAPES.findIndex((kind) => !kind.heat === !a && !kind.b === !b && !kind.days === !from);
    return { count: asks[shape]({ a, b, from, to }) };
  };
  const ingest = (_root, { events }) => ({ accepted: side.ingest(events) });
  return { typeDefs: TYPES, resolvers: { Query: { getCount }, Mutation: { ingest } } };
}

async function yogaOver(side) {
  const schema = createSchema(side.api ?? (await narrowApi(side)));
  // Like tallyql, a peer is spared the stream that Yoga's own body limit costs.
  return createYoga({ schema, ...(side.isStock ? {} : { maxRequestBodySize: false, cors: false }) });
}

/** Gives the URL. */
export async function servePeer(side) {
  const handler = side.handler ?? (await yogaOver(side));
  // By default Node closes a connection after 5 idle seconds, which can be just as the side's next turn reuses it.
  const server = createServer({ keepAliveTimeout: 0 }, handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}/graphql`;
}
