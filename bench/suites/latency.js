// The narrow data and the flights: the library against each peer's driver, and once also server against server.

import { timeKind, warm, warmUp } from '../comparing.js';
import { datasetNamed, ONE_ROW, prepareFlights } from '../datasets.js';
import { figure, geometricMean, inScratchFolder, note, percentilesCell, table } from '../measuring.js';
import { HOUR_SECONDS, KINDS } from '../queries.js';
import { loadSide, startSide } from '../side.js';
import { startPostgres } from '../sides/postgres-server.js';
import { atLeast, least } from '../targets.js';
import { httpTargets, measureHttp, reportHttp } from './http.js';

export const RAW_PEERS = ['DuckDB', 'ClickHouse', 'PostgreSQL'];
const ROLLUP_PEERS = ['ClickHouse, rollups', 'PostgreSQL, rollups'];
const AFTER_RESTART = { budgetMs: 150, countMin: 3, countMax: 30 };

async function timeSides(names, datasetName, folder, { quick, alignSeconds }) {
  const sides = await Promise.all(['tallyql', ...names].map((name) => startSide(name, datasetName, folder)));
  const times = { restarted: {}, warm: {} };
  for (const kind of KINDS)
    times.restarted[kind.name] = await timeKind(sides, kind, { ...AFTER_RESTART, alignSeconds });
  for (const kind of KINDS) {
    await timeKind(sides, kind, { ...warmUp(quick), alignSeconds });
    times.warm[kind.name] = await timeKind(sides, kind, { ...warm(quick), alignSeconds });
  }
  for (const side of sides) await side.close();
  return times;
}

function measureDataset(datasetName, { quick, isMain }) {
  return inScratchFolder(async (folder) => {
    datasetNamed(datasetName);
    const postgres = await startPostgres(folder);
    try {
      const rollupPeers = isMain ? ROLLUP_PEERS : [];
      const loads = {};
      for (const name of ['tallyql', ...RAW_PEERS, ...rollupPeers]) {
        note(`${datasetName}: loading ${name}`);
        loads[name] = await loadSide(name, datasetName, folder);
      }
      note(`${datasetName}: querying`);
      postgres.restart();
      const raw = await timeSides(RAW_PEERS, datasetName, folder, { quick: quick || !isMain, alignSeconds: 1 });
      if (!isMain) return { loads, raw };
      const rollups = await timeSides(rollupPeers, datasetName, folder, { quick, alignSeconds: HOUR_SECONDS });
      return { loads, raw, rollups, http: await measureHttp(datasetName, folder, quick) };
    } finally {
      postgres.stop();
    }
  });
}

/** Each side's time for the simplest query on a table of one row. */
function measureFloor(quick) {
  return inScratchFolder(async (folder) => {
    const postgres = await startPostgres(folder);
    try {
      const names = ['tallyql', ...RAW_PEERS];
      for (const name of names) await loadSide(name, ONE_ROW, folder);
      const sides = await Promise.all(names.map((name) => startSide(name, ONE_ROW, folder)));
      const simplest = KINDS.find(({ heat, days }) => heat === 'rare' && !days);
      await timeKind(sides, simplest, warmUp(quick));
      const times = await timeKind(sides, simplest, warm(quick));
      for (const side of sides) await side.close();
      return times;
    } finally {
      postgres.stop();
    }
  });
}

export async function measure({ quick }) {
  const [main, ...others] = quick ? ['0.2M'] : ['10M', '1M', 'flights'];
  if (!quick) await prepareFlights();
  const datasets = { [main]: await measureDataset(main, { quick, isMain: true }) };
  for (const name of others) datasets[name] = await measureDataset(name, { quick, isMain: false });
  return { main, datasets, floor: await measureFloor(quick) };
}

/** How many times slower a peer is than tallyql at the median, for each kind of query. */
export function ratios(times, peer, kinds = KINDS) {
  return kinds.map(({ name }) => times[name][peer].p50 / times[name].tallyql.p50);
}

function timesTable(times, peers, floor) {
  const row = (name, taken) => [name, ...['tallyql', ...peers].map((side) => percentilesCell(taken[side]))];
  const rows = KINDS.map(({ name }) => row(name, times[name]));
  const means = [
    '**Times slower, geometric mean**',
    '1',
    ...peers.map((peer) => `**${figure(geometricMean(ratios(times, peer)))}**`),
  ];
  return table(
    ['Query (p50 / p99, ms)', 'tallyql', ...peers],
    [...rows, means, ...(floor ? [row('Floor: a one-row table', floor)] : [])],
  );
}

export function report({ main, datasets, floor }) {
  const { raw, rollups, http } = datasets[main];
  const bySize = Object.entries(datasets).flatMap(([name, { raw: times, loads }]) => {
    const each = (cell) => ['tallyql', ...RAW_PEERS].map(cell);
    const slower = (state) => each((side) => figure(geometricMean(ratios(times[state], side))));
    return [
      [`${name}: times slower, warm`, ...slower('warm')],
      [`${name}: times slower, after a restart`, ...slower('restarted')],
      [`${name}: seconds to load, once`, ...each((side) => figure(loads[side].loadMs / 1000))],
    ];
  });
  return `### Latency

#### Warm, at ${main} events

${timesTable(raw.warm, RAW_PEERS, floor)}

#### Just after a restart

The first queries of new processes, with the files still in the operating system's cache.

${timesTable(raw.restarted, RAW_PEERS)}

#### Against hourly rollup tables

Warm. Here all bounds fall on whole hours, since such tables can answer no others.

${timesTable(rollups.warm, ROLLUP_PEERS)}

#### Other data

Geometric means over the same queries. The flights cover half a year, which shortens the longest range, and their keys
are text. These loads include the measure.

${table(['', 'tallyql', ...RAW_PEERS], bySize)}

${reportHttp(http)}`;
}

export function targets({ main, datasets }) {
  const { raw, rollups, http } = datasets[main];
  const meanOver = (times, peer) => geometricMean(ratios(times.warm, peer));
  const leastOver = (peer, isChosen = () => true) => Math.min(...ratios(raw.warm, peer, KINDS.filter(isChosen)));
  const closest = least(RAW_PEERS, (peer) => leastOver(peer));
  const shapes = leastOver('DuckDB', ({ isShape }) => isShape);
  const scans = leastOver('DuckDB', ({ b }) => b === 'range' || b === 'top');
  return [
    ...RAW_PEERS.map((peer) =>
      atLeast('narrow-mean', `Times faster than ${peer}, geometric mean`, meanOver(raw, peer), 20),
    ),
    ...ROLLUP_PEERS.map((peer) =>
      atLeast('narrow-rollups', `Times faster than ${peer.replace(',', ' with')}`, meanOver(rollups, peer), 3),
    ),
    atLeast('narrow-closest', 'Times faster than the best peer, on the closest query', closest, 1),
    atLeast('narrow-shapes', 'Times faster than DuckDB, on the closest of the four shapes', shapes, 5),
    atLeast('narrow-scans', 'Times faster than DuckDB, on the closer of two ranges and the top ten', scans, 5),
    ...httpTargets(http),
  ];
}
