// One table with a covering index for each order, and beside it a table of hourly totals for each order.
import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { answerer, nameOf, ORDERS, sqlFor } from './sql.js';

export const urlIn = (folder) => readFileSync(join(folder, 'postgres-url'), 'utf8');

async function loadEvents(client, { csv, isText }) {
  const key = isText ? 'text' : 'integer';
  await client.query(`create table events (t integer not null, a ${key}, b ${key}, m integer)`);
  await pipeline(createReadStream(csv), client.query(copyFrom('copy events from stdin (format csv, header)')));
  // The time order carries b too, which makes it cover a top ten.
  for (const order of ORDERS)
    await client.query(`create index on events (${order}) include (${order.length === 1 ? 'b, m' : 'm'})`);
  await client.query('vacuum (freeze, analyze) events');
  // The view gives PostGraphile a day to group by and a column whose sum is a count.
  await client.query(
    'create schema api; create view api.events as select t, a, b, t / 86400 as day, 1 as one from events',
  );
}

async function loadRollups(client) {
  for (const order of ORDERS) {
    const keys = order.map((column) => (column === 't' ? 't / 3600 * 3600' : column));
    const table = `hourly_${nameOf(order)}`;
    await client.query(
      `create table ${table} (${order}, n, m) as select ${keys}, count(*)::int, sum(m) from events group by ${keys} order by ${keys}`,
    );
    await client.query(`create index on ${table} (${order}) include (n, m)`);
    await client.query(`vacuum (freeze, analyze) ${table}`);
  }
}

export async function open(dataset, folder, { isRollup = false } = {}) {
  const pool = new pg.Pool({ connectionString: urlIn(folder), max: 4, idleTimeoutMillis: 0 });
  // After another side has failed, the server stops under this one, which is not worth a report.
  pool.on('error', () => undefined);
  const dialect = {
    table: (order) => (isRollup ? `hourly_${nameOf(order)}` : 'events'),
    parameter: (_name, position) => `$${position}`,
    divide: (x, y) => `${x} / ${y}`,
    month: (edges) => `width_bucket(t, array[${edges}])`,
  };
  return {
    async load() {
      const client = await pool.connect();
      await (isRollup ? loadRollups(client) : loadEvents(client, dataset));
      await client.query('checkpoint');
      client.release();
    },
    prepare(kind) {
      const { text, names } = sqlFor(dataset, kind, dialect, isRollup);
      const toAnswer = answerer(dataset, kind);
      return async (drawn) => {
        const { rows } = await pool.query({
          name: kind.name,
          text,
          values: names.map((name) => drawn[name]),
          rowMode: 'array',
        });
        return toAnswer(rows, drawn);
      };
    },
    async ingest(events) {
      const values = ['timestamp', dataset.a, dataset.b, dataset.m].map((name) => events.map((event) => event[name]));
      const text = 'insert into events select * from unnest($1::int[], $2::int[], $3::int[], $4::int[])';
      return (await pool.query({ name: 'ingest', text, values })).rowCount;
    },
    total: async () => Number((await pool.query('select count(*) from events')).rows[0].count),
    close: () => pool.end(),
  };
}
