// PostgreSQL taking usage events by mutation. The primary key deduplicates, and is its only index until a log is loaded.
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { createGraphQLError } from '../../peer-api.js';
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

const DECLARED = Object.entries(COLUMNS).map(([name, type]) => `${name} ${type}`);
const PARAMETERS = Object.keys(COLUMNS).map((_, index) => `$${index + 1}`);

/** Each statement of a function sees what was committed before it, so the sum is exact under the lock. */
const CREATE_SPEND = `create function spend(${Object.values(COLUMNS)}, whose uuid, since timestamptz, most bigint) returns integer as $$
  declare added integer;
  begin
    perform pg_advisory_xact_lock(hashtextextended(whose::text, 0));
    if (select coalesce(sum(inputTokens), 0) + $8 > most from usage
        where customer = whose and at >= since and at < since + interval '1 month') then
      return null;
    end if;
    insert into usage values (${PARAMETERS}) on conflict (id) do nothing;
    get diagnostics added = row_count;
    return added;
  end $$ language plpgsql`;
const SPEND = `select spend(${PARAMETERS}, $11, $12, $13)`;

const TYPES = `
  scalar Timestamp
  scalar Decimal
  scalar Long
  input UsageInput {
    at: Timestamp!, id: ID!, customer: ID!, apiKey: String, model: String, region: String, status: Int
    inputTokens: Int, outputTokens: Int, cost: Decimal
  }
  input IDFilter { eq: ID }
  input UsageFilter { customer: IDFilter }
  input UsageSumLimits { inputTokens: Long }
  input UsageQuota { where: UsageFilter, period: String, sum: UsageSumLimits }
  type IngestResult { accepted: Int! }
  type Query { unused: Int }
  type Mutation { ingest(events: [UsageInput!]!, quotas: [UsageQuota!]): IngestResult! }
`;

async function load(client, csv) {
  await client.query(`create unlogged table raw (${DECLARED})`);
  await pipeline(createReadStream(csv), client.query(copyFrom('copy raw from stdin (format csv, header)')));
  await client.query(`drop table usage;
    create table usage as select distinct on (id) * from raw;
    drop table raw;
    alter table usage add primary key (id);
    create index on usage (customer, at) include (inputTokens);
    ${CREATE_SPEND}`);
  await client.query('vacuum (freeze, analyze) usage');
  await client.query('checkpoint');
  client.release();
}

export async function open(dataset, folder, { connections = 4 }) {
  const pool = new pg.Pool({ connectionString: urlIn(folder), max: connections, idleTimeoutMillis: 0 });
  await pool.query(`create table usage (${DECLARED}, primary key (id))`);
  const spend = async ([event], [{ where, period, sum }]) => {
    const quota = [where.customer.eq, `${period}-01T00:00:00Z`, sum.inputTokens];
    const values = [...Object.keys(COLUMNS).map((name) => event[name]), ...quota];
    const [{ spend: accepted }] = (await pool.query({ name: 'spend', text: SPEND, values })).rows;
    if (accepted === null) throw createGraphQLError('QUOTA_EXCEEDED');
    return { accepted };
  };
  const ingest = async (_root, { events, quotas }) => {
    if (quotas) return spend(events, quotas);
    const values = Object.keys(COLUMNS).map((name) => events.map((event) => event[name]));
    return { accepted: (await pool.query({ name: 'ingest', text: INSERT, values })).rowCount };
  };
  return {
    api: { typeDefs: TYPES, resolvers: { Mutation: { ingest } } },
    load: async () => load(await pool.connect(), dataset.csv),
    total: async () => Number((await pool.query('select count(*) from usage')).rows[0].count),
    close: () => pool.end(),
  };
}
