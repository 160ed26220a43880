// DuckDB on the usage log: one table, deduplicated by id, and sorted by customer and time.
import { join } from 'node:path';
import { DuckDBInstance, timestampValue } from '@duckdb/node-api';
import { DAY_MS } from '../../usage/log.js';
import { queryOf } from '../../usage/queries.js';

const COLUMNS = `{
  ts: 'timestamp', id: 'uuid', customer: 'uuid', apiKey: 'varchar', model: 'varchar', region: 'varchar',
  status: 'integer', inputTokens: 'integer', outputTokens: 'integer', cost: 'decimal(18, 6)'
}`;

const timestampOf = (ms) => timestampValue(1000n * BigInt(ms));

function sqlOf({ keys, sqlExtra, sql }) {
  const conditions = ['ts >= $1', 'ts < $2', ...keys.map((key, index) => `${key} = $${index + 3}`), sqlExtra];
  return sql(`usage where ${conditions.filter(Boolean).join(' and ')}`);
}

/** SQL leaves out the days that have no events. */
function everyDay(rows, { fromMs, toMs }) {
  const firstDay = Math.floor(fromMs / DAY_MS);
  const counts = new Array(Math.ceil(toMs / DAY_MS) - firstDay).fill(0);
  for (const [date, count] of rows) counts[date.days - firstDay] = Number(count);
  return counts;
}

export async function open(dataset, folder, { memoryMb }) {
  const path = join(folder, 'duckdb');
  const instance = await DuckDBInstance.create(path, memoryMb ? { memory_limit: `${memoryMb}MiB` } : {});
  const connection = await instance.connect();
  return {
    path,
    // A window deduplicates in about half the time that `distinct on` takes.
    load: () =>
      connection.run(`create table usage as
        from read_csv('${dataset.csv}', header = true, columns = ${COLUMNS})
        qualify row_number() over (partition by id) = 1
        order by customer, ts;
        checkpoint`),
    total: async () => Number((await connection.runAndReadAll('select count(*) from usage')).getRows()[0][0]),
    async prepare(kind) {
      const statement = await connection.prepare(sqlOf(queryOf(kind)));
      return async ({ keys, fromMs, toMs }) => {
        statement.bind([timestampOf(fromMs), timestampOf(toMs), ...Object.values(keys)]);
        return (await statement.runAndReadAll()).getRows();
      };
    },
    comparable(rows, kind, drawn) {
      const { shape } = queryOf(kind);
      if (shape === 'total') return Number(rows[0][0]);
      if (shape === 'days') return everyDay(rows, drawn);
      return rows.map((row) => row.map((cell) => (typeof cell === 'string' ? cell : Number(String(cell)))));
    },
    close: () => instance.closeSync(),
  };
}
