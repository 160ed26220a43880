// Loading the same CSV into four sort orders.
import { datasetNamed } from '../datasets.js';
import { figure, inScratchFolder, median, note, table } from '../measuring.js';
import { loadSide } from '../side.js';

const SIDES = ['tallyql', 'DuckDB', 'ClickHouse'];

export async function measure({ quick }) {
  const size = quick ? '1M' : '10M';
  datasetNamed(`${size}-plain`);
  const rounds = Object.fromEntries(SIDES.map((name) => [name, []]));
  for (let round = 0; round < (quick ? 1 : 5); round++) {
    note(`${size}: loading, round ${round + 1}`);
    for (const name of SIDES)
      rounds[name].push(await inScratchFolder((folder) => loadSide(name, `${size}-plain`, folder)));
  }
  const summarise = (loads) => ({
    loadMs: median(loads.map(({ loadMs }) => loadMs)),
    allMs: loads.map(({ loadMs }) => loadMs),
    peakBytes: Math.max(...loads.map(({ peakBytes }) => peakBytes)),
    diskBytes: median(loads.map(({ diskBytes }) => diskBytes)),
  });
  return { size, sides: Object.fromEntries(SIDES.map((name) => [name, summarise(rounds[name])])) };
}

export function report({ size, sides }) {
  const rows = Object.entries(sides).map(([name, { loadMs, allMs, peakBytes, diskBytes }]) => [
    name,
    `${figure(loadMs / 1000)} (${figure(Math.min(...allMs) / 1000)} to ${figure(Math.max(...allMs) / 1000)})`,
    figure(peakBytes / 2 ** 20),
    figure(diskBytes / (1e6 * Number.parseFloat(size))),
  ]);
  return `## Loading

${size} events without the measure, from CSV into four sort orders, each time in a new process, the sides taking turns. The
clock runs from an open database until the load is on disk, except that ClickHouse does not sync. A file of nothing
but whole numbers takes tallyql's fastest path; the flights above show one with text.

${table(['', 'Seconds, median (range)', 'Peak memory, MiB', 'Bytes an event on disk'], rows)}`;
}
