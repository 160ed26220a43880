// A gauge's latest level and integral for a month: with little and much history before it, and beside DuckDB.
import { timeKind } from '../../comparing.js';
import { figure, note, table } from '../../measuring.js';
import { startSide } from '../../side.js';
import { eventsOf, storageOf } from '../../storage/log.js';
import { atLeast, atMost, NO_GROWTH } from '../../targets.js';

const [SHORT, LONG] = [1, 10];
const [ONE_SERIES, ONE_CUSTOMER, EVERYONE] = ['One series', "One customer's five series", 'Every customer, in pages'];
const KINDS = [
  { name: ONE_SERIES, keys: ['customer', 'volume'], count: 100 },
  { name: ONE_CUSTOMER, keys: ['customer'], count: 100 },
  { name: EVERYONE, keys: [], count: 3 },
];

export async function measure({ quick, stores }) {
  const series = quick ? 1000 : 100_000;
  const start = async (label, name, earlierMonths) => {
    const dataset = storageOf(series, earlierMonths);
    return { ...(await startSide(name, dataset, (await stores.loadedAs(name, dataset)).folder)), name: label };
  };
  const sides = [
    await start('short', 'tallyql', SHORT),
    await start('long', 'tallyql', LONG),
    await start('DuckDB', 'DuckDB', LONG),
  ];
  note('storage log: querying');
  const times = {};
  for (const kind of KINDS) await timeKind(sides, kind, { budgetMs: quick ? 20 : 3000, countMin: 1, countMax: 20_000 });
  for (const kind of KINDS) {
    const count = quick ? 2 : kind.count;
    const taken = await timeKind(sides, kind, { budgetMs: 0, countMin: count, countMax: count, rounds: quick ? 1 : 5 });
    times[kind.name] = Object.fromEntries(Object.entries(taken).map(([side, { p50 }]) => [side, p50]));
  }
  for (const side of sides) await side.close();
  return { series, times };
}

export function targets({ times }) {
  const growth = (id, name, what) =>
    atMost(id, `${what} with ten times the earlier history`, times[name].long / times[name].short, NO_GROWTH);
  return [
    growth('usage-gauge-series', ONE_SERIES, "One series' `latest` and `integral`"),
    growth('usage-gauge-customer', ONE_CUSTOMER, "Those of a customer's five series"),
    atLeast(
      'usage-month-end',
      "A gauge's month end for all, times faster than DuckDB",
      times[EVERYONE].DuckDB / times[EVERYONE].long,
      1,
    ),
  ];
}

export function report({ series, times }) {
  const rows = Object.entries(times).map(([name, { short, long, DuckDB }]) => [
    name,
    ...[short, long, DuckDB, DuckDB / long].map(figure),
  ]);
  return `### Gauges

\`latest\` and \`integral\` for 30 days, in a log of ${figure(series)} storage volumes, five to a customer, which each report nine times a month.
With one earlier month it has ${figure(eventsOf(series, SHORT))} events, and with ten ${figure(eventsOf(series, LONG))}. DuckDB has the longer log, sorted by series and time.

${table(['', 'One earlier month, ms', 'Ten, ms', 'DuckDB, ms', 'Times faster'], rows)}`;
}
