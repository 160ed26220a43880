// The queries of the usage log, in GraphQL and in SQL, and how their parameters are drawn.
import { seededRandom } from '../generator.js';
import { CUSTOMERS, DAY_MS, DAYS, FIRST_MS, MODELS, REGIONS } from './log.js';

const HOUR_MS = 3_600_000;
const WINDOW_MS = 30 * DAY_MS;
export const RANKS = { busy: [0, 10], middling: [100, 1000], rare: [10_000, CUSTOMERS.length] };
const SUMS = 'sum { inputTokens outputTokens cost }';
const SQL_SUMS = 'sum(inputTokens), sum(outputTokens), sum(cost)';

const byDay = (figure) => (rows) => `select ts::date, ${figure} from ${rows} group by 1`;
const DAILY_COUNTS = { shape: 'days', extra: 'granularity: DAY', fields: 'count', sql: byDay('count(*)') };
const TOTAL = { shape: 'total', fields: 'total', sql: (rows) => `select count(*) from ${rows}` };

/**
 * `keys` are the dimensions that must equal a drawn value. `extra` and `sqlExtra` are further arguments and conditions.
 * `sql` is given the table with its `where` clause. `isSteady` marks a query that should not slow as the log grows.
 */
export const QUERIES = [
  {
    name: 'One customer by model, with a sum',
    keys: ['customer'],
    shape: 'groups',
    fields: 'groups(by: [model], orderBy: KEY_ASC) { nodes { key { model } total sum { cost } } }',
    sql: (rows) => `select model, count(*), sum(cost) from ${rows} group by 1 order by 1`,
    isSteady: true,
  },
  { name: 'One customer by day', keys: ['customer'], ...DAILY_COUNTS, isSteady: true },
  {
    name: "One customer's errors",
    keys: ['customer'],
    ...TOTAL,
    extra: 'where: { status: { gte: 400 } }',
    sqlExtra: 'status >= 400',
    isSteady: true,
  },
  { name: 'All by day', keys: [], ...DAILY_COUNTS, isSteady: true },
  { name: 'One model and region by day', keys: ['model', 'region'], ...DAILY_COUNTS, isSteady: true },
  { name: 'One hour of one model and region', keys: ['model', 'region'], ...TOTAL, spanMs: HOUR_MS, isSteady: true },
  {
    name: 'Model by region, three sums',
    keys: [],
    shape: 'groups',
    fields: `groups(by: [model, region], orderBy: KEY_ASC) { nodes { key { model region } total ${SUMS} } }`,
    sql: (rows) => `select model, region, count(*), ${SQL_SUMS} from ${rows} group by 1, 2 order by 1, 2`,
    isSteady: true,
  },
  {
    name: 'Top ten customers by cost',
    keys: [],
    shape: 'groups',
    fields: 'groups(by: [customer], orderBy: SUM_cost_DESC, first: 10) { nodes { key { customer } sum { cost } } }',
    sql: (rows) =>
      `select customer::varchar, sum(cost) from ${rows} group by customer order by 2 desc, customer limit 10`,
  },
  {
    name: 'Distinct customers by day',
    keys: [],
    shape: 'days',
    extra: 'granularity: DAY',
    fields: 'buckets { distinct { customer } }',
    sql: byDay('count(distinct customer)'),
  },
  {
    name: 'A page of 10,000 customers with sums',
    keys: [],
    shape: 'groups',
    fields: `groups(by: [customer], orderBy: KEY_ASC, first: 10000) { nodes { key { customer } total ${SUMS} } }`,
    sql: (rows) =>
      `select customer::varchar, count(*), ${SQL_SUMS} from ${rows} group by customer order by customer limit 10000`,
  },
];

const P95 = 'quantile(q: 0.95) { inputTokens }';
const SQL_P95 = 'quantile_disc(inputTokens, 0.95)';

/** They read every matching event, so they are kept apart from the ten above. */
export const QUANTILE_QUERIES = [
  {
    name: "One customer's p95 by day",
    keys: ['customer'],
    ...DAILY_COUNTS,
    fields: `buckets { ${P95} }`,
    sql: byDay(SQL_P95),
  },
  {
    name: 'The p95 of all events',
    keys: [],
    shape: 'total',
    fields: P95,
    sql: (rows) => `select ${SQL_P95} from ${rows}`,
  },
];

export const queryOf = (kind) => [...QUERIES, ...QUANTILE_QUERIES].find(({ name }) => name === kind.query);

/** A query's cases are timed apart, since a median over all of them would hide the slow ones. */
export function casesOf({ name, keys }) {
  return (keys.includes('customer') ? Object.keys(RANKS) : [undefined]).flatMap((heat) =>
    ['aligned', 'ragged'].map((bounds) => {
      const label = [heat, bounds].filter(Boolean).join(', ');
      return { name: `${name}: ${label}`, query: name, label, heat, isAligned: bounds === 'aligned' };
    }),
  );
}

/** A function that draws one query's parameters. An aligned range is of whole days, or one whole hour. */
export function usageDrawer(kind, seed) {
  const { keys, spanMs = WINDOW_MS } = queryOf(kind);
  const random = seededRandom(seed);
  const between = (low, high) => low + Math.floor(random() * (high - low));
  const drawKey = {
    customer: () => CUSTOMERS[between(...RANKS[kind.heat])],
    model: () => MODELS[between(0, MODELS.length)],
    region: () => REGIONS[between(0, REGIONS.length)],
  };
  const stepMs = kind.isAligned ? Math.min(spanMs, DAY_MS) : 1;
  return () => {
    const fromMs = FIRST_MS + stepMs * between(0, (DAYS * DAY_MS - spanMs) / stepMs + 1);
    return { keys: Object.fromEntries(keys.map((key) => [key, drawKey[key]()])), fromMs, toMs: fromMs + spanMs };
  };
}

export function documentOf({ keys, extra = '', fields }) {
  const declared = keys.map((key) => `$${key}: ${key === 'customer' ? 'ID' : 'String'}!`);
  const passed = keys.map((key) => `${key}: $${key}`);
  return `query($from: Timestamp!, $to: Timestamp! ${declared}) {
    getCount(timestampFrom: $from, timestampTo: $to ${passed} ${extra}) { ${fields} }
  }`;
}

export function variablesOf({ keys, fromMs, toMs }) {
  return { ...keys, from: new Date(fromMs).toISOString(), to: new Date(toMs).toISOString() };
}
