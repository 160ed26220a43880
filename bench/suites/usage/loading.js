// Loading the usage log from CSV with ids deduplicated, beside DuckDB.
import { statSync } from 'node:fs';
import { datasetNamed, eventsIn } from '../../datasets.js';
import { figure, inScratchFolder, MIB, median, table } from '../../measuring.js';
import { atMost } from '../../targets.js';
import { comparedSizes, loadUsage, usageOf } from '../../usage/stores.js';

const SIDES = ['tallyql', 'DuckDB'];
/** A short load is at the mercy of the moment, so it is repeated. */
const REPEATED_EVENTS_MAX = 2e6;

async function measureSize(size, { stores, quick }) {
  const loads = Object.fromEntries(SIDES.map((name) => [name, []]));
  for (let round = 0; round < (quick || eventsIn(size) > REPEATED_EVENTS_MAX ? 1 : 3); round++) {
    for (const name of SIDES) {
      const load = round === 0 ? stores.loaded(name, size) : inScratchFolder((folder) => loadUsage(name, size, folder));
      loads[name].push(await load);
    }
  }
  const summarise = (all) => ({
    rounds: all.length,
    loadMs: median(all.map(({ loadMs }) => loadMs)),
    diskBytes: median(all.map(({ diskBytes }) => diskBytes)),
    peakBytes: Math.max(...all.map(({ peakBytes }) => peakBytes)),
  });
  return Object.fromEntries(SIDES.map((name) => [name, summarise(loads[name])]));
}

export async function measure(run) {
  const sizes = {};
  for (const size of comparedSizes(run)) sizes[size] = await measureSize(size, run);
  const { csv, events } = datasetNamed(usageOf(comparedSizes(run)[0]));
  return { sizes, csvBytesEach: statSync(csv).size / events };
}

export function targets({ sizes }) {
  return Object.entries(sizes).flatMap(([size, { tallyql, DuckDB }]) => [
    atMost('usage-load', `Load time at ${size}, over DuckDB's`, tallyql.loadMs / DuckDB.loadMs, 1.5),
    atMost('usage-disk', `Disk at ${size}, over DuckDB's`, tallyql.diskBytes / DuckDB.diskBytes, 1.5),
  ]);
}

export function report({ sizes, csvBytesEach }) {
  const rows = Object.entries(sizes).flatMap(([size, sides]) =>
    Object.entries(sides).map(([name, { rounds, loadMs, diskBytes, peakBytes }]) => [
      `${size}, ${name}`,
      rounds,
      figure(loadMs / 1000),
      figure(diskBytes / eventsIn(size)),
      figure(peakBytes / MIB),
    ]),
  );
  return `### Loading from CSV

The file has ${figure(csvBytesEach)} bytes an event.

${table(['', 'Loads', 'Seconds, median', 'Bytes an event on disk', 'Peak memory, MiB'], rows)}`;
}
