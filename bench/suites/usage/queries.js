// The ten queries of the usage log, beside DuckDB.
import { timeKind, warm, warmUp } from '../../comparing.js';
import { ONE_ROW } from '../../datasets.js';
import { figure, geometricMean, note } from '../../measuring.js';
import { atLeast } from '../../targets.js';
import { casesOf, QUERIES } from '../../usage/queries.js';
import { comparedSizes } from '../../usage/stores.js';
import { speedTable, speedUps, timeQueries } from '../../usage/timing.js';

async function withSides(stores, size, use) {
  const sides = [await stores.start('tallyql', size), await stores.start('DuckDB', size)];
  const result = await use(sides);
  for (const side of sides) await side.close();
  return result;
}

export async function measure(run) {
  const { stores, quick, queries } = run;
  const sizes = {};
  for (const size of comparedSizes(run)) {
    sizes[size] = await withSides(stores, size, (sides) => {
      note(`usage log, ${size}: querying`);
      return timeQueries(sides, queries, { quick });
    });
  }
  const [simplest] = casesOf(QUERIES.find(({ shape }) => shape === 'total'));
  const floor = await withSides(stores, ONE_ROW, async (sides) => {
    await timeKind(sides, simplest, warmUp(quick));
    return timeKind(sides, simplest, warm(quick));
  });
  return { sizes, floor };
}

export function targets({ sizes }) {
  return Object.entries(sizes).flatMap(([size, times]) => [
    atLeast('usage-mean', `Times faster than DuckDB at ${size}, geometric mean`, geometricMean(speedUps(times)), 10),
    atLeast('usage-slowest', `Times faster than DuckDB at ${size}, worst query`, Math.min(...speedUps(times)), 1),
  ]);
}

export function report({ sizes, floor }) {
  const floorRow = ['Floor: a one-row table', figure(floor.tallyql.p50), figure(floor.DuckDB.p50), '', ''];
  return Object.entries(sizes)
    .map(([size, times]) => `### Queries at ${size} events\n\n${speedTable(times, [floorRow])}`)
    .join('\n\n');
}
