// What the SQL peers share: each query's text, and turning its rows into the answer that tallyql gives.
import { DAY_SECONDS } from '../generator.js';
import { HOUR_SECONDS, monthEdges } from '../queries.js';

/** The sort orders that every side keeps. */
export const ORDERS = [['t'], ['a', 't'], ['b', 't'], ['a', 'b', 't']];

const UNIT_SECONDS = { DAY: DAY_SECONDS, HOUR: HOUR_SECONDS };

export const nameOf = (order) => order.join('_');

function orderFor(kind) {
  return [...(kind.heat ? ['a'] : []), ...(kind.b ? ['b'] : []), 't'];
}

/**
 * `dialect` gives `table(order)`, `parameter(name, position)`, `divide(x, y)`, and `month(edges)`, which counts the
 * edges that `t` has reached. In a rollup table, `t` is the start of an hour and `n` its events.
 */
export function sqlFor(dataset, kind, dialect, isRollup) {
  const names = [];
  const parameter = (name) => dialect.parameter(name, names.push(name));
  const conditions = [
    kind.heat && `a = ${parameter('a')}`,
    kind.b === 'one' && `b = ${parameter('b')}`,
    kind.b === 'range' && `b between ${parameter('b')} and ${parameter('lastB')}`,
    kind.days && `t >= ${parameter('from')} and t < ${parameter('to')}`,
  ];
  const figure = kind.sums ? 'coalesce(sum(m), 0)' : isRollup ? 'coalesce(sum(n), 0)' : 'count(*)';
  const bucket =
    kind.unit &&
    (kind.unit === 'MONTH' ? dialect.month(monthEdges(dataset)) : dialect.divide('t', UNIT_SECONDS[kind.unit]));
  const keys = [bucket && `${bucket} as bucket`, kind.b === 'top' && 'b'].filter(Boolean);
  const grouping = keys.length > 0 ? `group by ${kind.b === 'top' ? 'bucket, b' : 'bucket'}` : '';
  const from = dialect.table(orderFor(kind));
  return {
    names,
    text: `select ${[`${figure} as figure`, ...keys]} from ${from} where ${conditions.filter(Boolean).join(' and ')} ${grouping}`,
  };
}

/** Rows are `[figure, bucket, b]`. Empty buckets are filled in, and a top ten is picked from the grouped rows. */
export function answerer(dataset, kind) {
  const edges = monthEdges(dataset);
  const bucketOf = (t) =>
    kind.unit === 'MONTH' ? edges.filter((edge) => edge <= t).length : Math.floor(t / UNIT_SECONDS[kind.unit]);
  const series = (rows, { from, to }) => {
    const first = bucketOf(from);
    const counts = new Array(bucketOf(to - 1) - first + 1).fill(0);
    for (const [figure, bucket] of rows) counts[Number(bucket) - first] = Number(figure);
    return counts;
  };
  if (!kind.unit) return (rows) => Number(rows[0][0]);
  if (kind.b !== 'top') return series;
  return (rows, drawn) => {
    const groups = new Map();
    for (const row of rows) {
      const group = groups.get(row[2]) ?? { key: row[2], total: 0, rows: [] };
      group.total += Number(row[0]);
      group.rows.push(row);
      groups.set(row[2], group);
    }
    const ranked = [...groups.values()].sort((x, y) => y.total - x.total || (x.key < y.key ? -1 : 1));
    return ranked.slice(0, 10).map((group) => [group.key, series(group.rows, drawn)]);
  };
}
