// DuckDB on the storage log: one table, sorted by series and time.
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { MONTH } from '../../storage/log.js';

const COLUMNS = "{ ts: 'timestamp', id: 'uuid', customer: 'uuid', volume: 'varchar', megabytes: 'integer' }";
const [FROM, TO] = [MONTH.fromMs, MONTH.toMs];
const HOUR_MS = 3_600_000;

/** Earlier readings are reduced to each series' last, which is several times faster than a window over them all. */
function sqlOf(keys) {
  const matching = ['true', ...keys.map((key, index) => `${key} = $${index + 1}`)].join(' and ');
  return `with readings as (
      select customer, volume, ${FROM - 1} as ms, arg_max(megabytes, ts) as megabytes
      from storage where ${matching} and ts < epoch_ms(${FROM}) group by customer, volume
      union all
      select customer, volume, epoch_ms(ts), megabytes
      from storage where ${matching} and ts >= epoch_ms(${FROM}) and ts < epoch_ms(${TO})
    ), spans as (
      select *, lead(ms, 1, ${TO}) over (partition by customer, volume order by ms) as until from readings
    )
    select customer::varchar, (sum(megabytes) filter (until = ${TO}))::double,
      sum(megabytes * (until - greatest(ms, ${FROM})))::double / ${HOUR_MS}
    from spans group by customer order by customer`;
}

export async function open(dataset, folder) {
  const path = join(folder, 'duckdb');
  const instance = await DuckDBInstance.create(path);
  const connection = await instance.connect();
  return {
    path,
    load: () =>
      connection.run(`create table storage as from read_csv('${dataset.csv}', header = true, columns = ${COLUMNS})
        order by customer, volume, ts;
        checkpoint`),
    total: async () => Number((await connection.runAndReadAll('select count(*) from storage')).getRows()[0][0]),
    async prepare({ keys }) {
      const statement = await connection.prepare(sqlOf(keys));
      return async (key) => {
        statement.bind(Object.values(key));
        return (await statement.runAndReadAll()).getRows();
      };
    },
    close: () => instance.closeSync(),
  };
}
