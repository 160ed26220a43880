// One sorted table for each order, with only that order's columns.
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { answerer, nameOf, ORDERS, sqlFor } from './sql.js';

const DIALECT = {
  table: nameOf,
  parameter: (_name, position) => `$${position}`,
  divide: (x, y) => `${x} // ${y}`,
  month: (edges) => edges.map((edge) => `(t >= ${edge})::int`).join(' + '),
};

export async function open(dataset, folder) {
  const path = join(folder, 'duckdb');
  const instance = await DuckDBInstance.create(path);
  const connection = await instance.connect();
  const key = dataset.isText ? 'varchar' : 'integer';
  // A connection that is collected takes its statements with it.
  const connections = [];
  const prepareOnNewConnection = async (text) =>
    connections[connections.push(await instance.connect()) - 1].prepare(text);
  return {
    path,
    async load() {
      const columns = `{ t: 'integer', a: '${key}', b: '${key}'${dataset.m ? ", m: 'integer'" : ''} }`;
      await connection.run(
        `create temp table raw as from read_csv('${dataset.csv}', header = true, columns = ${columns})`,
      );
      for (const order of ORDERS) {
        await connection.run(
          `create table ${nameOf(order)} as select ${order}${dataset.m ? ', m' : ''} from raw order by ${order}`,
        );
      }
      await connection.run('drop table raw; checkpoint');
    },
    /** A connection runs one query at a time, so each caller gets its own. */
    prepare(kind) {
      const { text, names } = sqlFor(dataset, kind, DIALECT, false);
      const toAnswer = answerer(dataset, kind);
      const idle = [];
      return async (drawn) => {
        const statement = idle.pop() ?? (await prepareOnNewConnection(text));
        statement.bind(names.map((name) => drawn[name]));
        const rows = (await statement.runAndReadAll()).getRows();
        idle.push(statement);
        return toAnswer(rows, drawn);
      };
    },
    close: () => instance.closeSync(),
  };
}
