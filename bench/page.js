// Writes what the docs say about speed. The text around the markers is kept.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { latencyChart } from './chart.js';
import { figure, geometricMean } from './measuring.js';
import { estimate } from './suites/cluster.js';
import { RAW_PEERS, ratios } from './suites/latency.js';
import { targetsTable } from './targets.js';

const ROOT = join(import.meta.dirname, '..');

function fill(path, name, text) {
  const [start, end] = [`<!-- ${name}: written by npm run bench -->`, `<!-- end of ${name} -->`];
  const page = readFileSync(join(ROOT, path), 'utf8');
  if (!page.includes(start) || !page.includes(end)) throw new Error(`${path} lacks the markers for ${name}.`);
  writeFileSync(
    join(ROOT, path),
    `${page.slice(0, page.indexOf(start))}${start}\n${text}\n${page.slice(page.indexOf(end))}`,
  );
}

function headlines({ latency, loading: { sides }, growth }) {
  const { raw } = latency.datasets[latency.main];
  const [duckDb, clickHouse, postgres] = RAW_PEERS.map((peer) =>
    figure(Math.round(geometricMean(ratios(raw.warm, peer)))),
  );
  const seconds = (side) => (sides[side].loadMs / 1000).toFixed(1);
  const large = growth.sizes[1];
  return `At ${latency.main} events, warm, as a geometric mean over the queries below, the engine answers ${duckDb} times faster than DuckDB, ${clickHouse} times
faster than ClickHouse and ${postgres} times faster than PostgreSQL. It loads more slowly: as many events, from a CSV file of whole
numbers, take ${seconds('tallyql')} s, against ${seconds('DuckDB')} s for DuckDB and ${seconds('ClickHouse')} s for ClickHouse. ${large} events load in ${figure(growth.loads[large].peakBytes / 2 ** 20)} MiB of memory.`;
}

export function writePage({ machines, results, sections }) {
  const { main, datasets } = results.latency;
  writeFileSync(join(ROOT, 'docs/latency.svg'), latencyChart(datasets[main].raw.warm, main));
  fill('docs/performance.md', 'targets', `Measured on ${machines.join(', and on ')}.\n\n${targetsTable(results)}`);
  fill('docs/performance.md', 'results', sections.join('\n\n'));
  fill('docs/scaling.md', 'estimate', `\n${estimate(results.cluster)}\n`);
  execFileSync('npx', ['biome', 'format', '--write', 'docs/scaling.md'], { cwd: ROOT });
  fill('README.md', 'headlines', headlines(results));
}
