// Loading the same CSV into four sort orders.

import { datasetNamed } from '../datasets.js';
import { figure, inScratchFolder, median, note, table } from '../measuring.js';
import { loadSide } from '../side.js';
import { atMost } from '../targets.js';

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
  return `### Loading

${size} events without the measure, from CSV into four sort orders. A file of nothing but whole numbers is the easiest
to read; the flights above show one with text.

${table(['', 'Seconds, median (range)', 'Peak memory, MiB', 'Bytes an event on disk'], rows)}`;
}

export function targets({ sides: { tallyql, DuckDB } }) {
  return [
    atMost('narrow-load', "Load time, over DuckDB's", tallyql.loadMs / DuckDB.loadMs, 1),
    atMost('narrow-disk', "Disk, over DuckDB's", tallyql.diskBytes / DuckDB.diskBytes, 1.25),
  ];
}
