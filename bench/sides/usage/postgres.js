// PostgreSQL taking usage events by mutation. The primary key deduplicates, and is its only index.
import pg from 'pg';
import { urlIn } from '../postgres.js';

const COLUMNS = {
  at: 'timestamptz',
  id: 'uuid',
  customer: 'uuid',
  apiKey: 'text',
  model: 'text',
  region: 'text',
  status: 'integer',
  inputTokens: 'integer',
  outputTokens: 'integer',
  cost: 'numeric',
};
const ARRAYS = Object.values(COLUMNS).map((type, index) => `$${index + 1}::${type}[]`);
const INSERT = `insert into usage select * from unnest(${ARRAYS}) on conflict (id) do nothing`;

const TYPES = `
  scalar Timestamp
  scalar Decimal
  input UsageInput {
    at: Timestamp!, id: ID!, customer: ID!, apiKey: String, model: String, region: String, status: Int
    inputTokens: Int, outputTokens: Int, cost: Decimal
  }
  type IngestResult { accepted: Int! }
  type Query { unused: Int }
  type Mutation { ingest(events: [UsageInput!]!): IngestResult! }
`;

export async function open(_dataset, folder) {
  const pool = new pg.Pool({ connectionString: urlIn(folder), max: 4, idleTimeoutMillis: 0 });
  const columns = Object.entries(COLUMNS).map(([name, type]) => `${name} ${type}`);
  await pool.query(`create table usage (${columns}, primary key (id))`);
  const ingest = async (_root, { events }) => {
    const values = Object.keys(COLUMNS).map((name) => events.map((event) => event[name]));
    return { accepted: (await pool.query({ name: 'ingest', text: INSERT, values })).rowCount };
  };
  return {
    api: { typeDefs: TYPES, resolvers: { Mutation: { ingest } } },
    total: async () => Number((await pool.query('select count(*) from usage')).rows[0].count),
    close: () => pool.end(),
  };
}
