// ClickHouse in process. One table with a projection for each other order, or a table of hourly totals for each order.
import { join } from 'node:path';
import chdb from 'chdb';
import { answerer, nameOf, ORDERS, sqlFor } from './sql.js';

/** Finer than the default of 8192, which suits queries for one key. */
const TABLE_SETTINGS = 'settings index_granularity = 1024, old_parts_lifetime = 0';

export async function open(dataset, folder, { isRollup = false } = {}) {
  const path = join(folder, isRollup ? 'clickhouse-rollup' : 'clickhouse');
  const session = new chdb.Session(path);
  const key = dataset.isText ? 'LowCardinality(String)' : 'Int32';
  const columns = `t UInt32, a ${key}, b ${key}${dataset.m ? ', m Int32' : ''}`;
  const source = `file('${dataset.csv}', CSV, '${columns}')`;
  const loadSettings =
    'settings input_format_csv_skip_first_lines = 1, min_insert_block_size_rows = 20000000, min_insert_block_size_bytes = 0';
  const dialect = {
    table: (order) => (isRollup ? `bench.hourly_${nameOf(order)}` : 'bench.events'),
    parameter: (name) => `{${name}:${dataset.isText && name !== 'from' && name !== 'to' ? 'String' : 'UInt32'}}`,
    divide: (x, y) => `intDiv(${x}, ${y})`,
    month: (edges) => edges.map((edge) => `(t >= ${edge})`).join(' + '),
  };
  const loadEvents = () => {
    const projections = ORDERS.slice(0, -1).map(
      (order) => `projection ${nameOf(order)}_order (select ${order}${dataset.m ? ', m' : ''} order by (${order}))`,
    );
    session.query(
      `create table bench.events (${columns}, ${projections}) engine = MergeTree order by (${ORDERS.at(-1)}) ${TABLE_SETTINGS}`,
    );
    session.query(`insert into bench.events select * from ${source} ${loadSettings}`);
  };
  const loadRollup = (order) => {
    const keys = order.map((column) => (column === 't' ? 'toUInt32(intDiv(raw.t, 3600) * 3600) as t' : column));
    const select = `select ${keys}, count() as n, sum(raw.m) as m from ${source} as raw group by ${order} ${loadSettings}`;
    session.query(
      `create table bench.hourly_${nameOf(order)} engine = MergeTree order by (${order}) ${TABLE_SETTINGS} as ${select}`,
    );
  };
  return {
    path,
    load() {
      session.query('create database bench');
      if (isRollup) ORDERS.forEach(loadRollup);
      else loadEvents();
    },
    /** It has parameters, but no prepared statements. */
    prepare(kind) {
      const { text, names } = sqlFor(dataset, kind, dialect, isRollup);
      // With this shortcut on, ClickHouse 26.7 counts too many rows for two ranges over a projection.
      const settings = kind.b === 'range' ? ' settings optimize_use_implicit_projections = 0' : '';
      const toAnswer = answerer(dataset, kind);
      return (drawn) => {
        const parameters = Object.fromEntries(names.map((name) => [name, drawn[name]]));
        return toAnswer(JSON.parse(session.queryBind(text + settings, parameters, 'JSONCompact')).data, drawn);
      };
    },
    close: () => session.close(),
  };
}
