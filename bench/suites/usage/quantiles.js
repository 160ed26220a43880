// Exact quantiles of the usage log, beside DuckDB's.
import { note } from '../../measuring.js';
import { atLeast } from '../../targets.js';
import { QUANTILE_QUERIES } from '../../usage/queries.js';
import { comparedSizes } from '../../usage/stores.js';
import { speedTable, speedUps, timeQueries } from '../../usage/timing.js';

export async function measure(run) {
  const size = comparedSizes(run).at(-1);
  const sides = [await run.stores.start('tallyql', size), await run.stores.start('DuckDB', size)];
  note(`usage log, ${size}: quantiles`);
  // The ten queries have four times as many cases, so this warms each side up for as long in all.
  const times = await timeQueries(sides, QUANTILE_QUERIES, { ...run, warmUpMs: 1000 });
  for (const side of sides) await side.close();
  return { size, times };
}

export function targets({ times }) {
  const [customer, all] = speedUps(times);
  return [
    atLeast('usage-customer-quantile', "A customer's daily p95, times faster than DuckDB", customer, 5),
    atLeast('usage-quantile', "The p95 of a month's events, times faster than DuckDB", all, 1),
  ];
}

export function report({ size, times }) {
  return `### Quantiles

At ${size} events, against DuckDB's \`quantile_disc\`, which gives the same values.

${speedTable(times)}`;
}
