// Writes what the docs say about speed: docs/performance.md from page.md, its chart, and parts of two other pages.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { figure, geometricMean, note, P99_SAMPLES_MIN } from './measuring.js';
import { estimate } from './suites/cluster.js';
import { ratios } from './suites/latency.js';
import { NARROW_SUITES, suiteNamed, targetsOf, USAGE_SUITES } from './suites.js';
import { targetsTable } from './targets.js';
import { latencyChart } from './usage/chart.js';
import { speedUps } from './usage/timing.js';

const ROOT = join(import.meta.dirname, '..');
const rough = (number) => figure(Number(number.toPrecision(2)));

/** Replaces what is between a page's markers. */
function fill(path, name, text) {
  const [start, end] = [`<!-- ${name}: written by npm run bench -->`, `<!-- end of ${name} -->`];
  const page = readFileSync(join(ROOT, path), 'utf8');
  if (!page.includes(start) || !page.includes(end)) throw new Error(`${path} lacks the markers for ${name}.`);
  writeFileSync(
    join(ROOT, path),
    `${page.slice(0, page.indexOf(start))}${start}\n${text}\n${page.slice(page.indexOf(end))}`,
  );
}

function headlines(results) {
  const [size, times] = Object.entries(results['usage/queries'].sizes).at(-1);
  const { tallyql, DuckDB } = results['usage/loading'].sizes[size];
  const speeds = speedUps(times);
  const { main, datasets } = results.latency;
  return `On a usage log of ${size} events with ids and no tuning, tallyql answers ten typical queries at ${rough(geometricMean(speeds))} times DuckDB's speed,
as a geometric mean with GraphQL included. They range from ${rough(Math.min(...speeds))} to ${rough(Math.max(...speeds))} times. Loading the log from CSV takes ${rough(tallyql.loadMs / 1000)} s against
DuckDB's ${rough(DuckDB.loadMs / 1000)} s, and ${rough(tallyql.diskBytes / DuckDB.diskBytes)} times its disk. In its best case, two integer dimensions with every order indexed,
queries run at ${rough(geometricMean(ratios(datasets[main].raw.warm, 'DuckDB')))} times DuckDB's speed.`;
}

/** Targets that share an id share a note. */
function missesOf(targets) {
  const missed = targets.filter(({ isMet }) => !isMet);
  const sections = [...new Set(missed.map(({ id }) => id))].map((id) => {
    const path = join(import.meta.dirname, 'notes', `${id}.md`);
    if (!existsSync(path)) note(`A missed target has no note. Write bench/notes/${id}.md, and run with --report.`);
    const lines = missed
      .filter((target) => target.id === id)
      .map(({ what, measured, goal }) => `**${what}:** ${figure(measured)}, against ${goal}.`);
    return `${lines.join('\n')}\n\n${existsSync(path) ? readFileSync(path, 'utf8').trim() : 'It has not been profiled.'}`;
  });
  return sections.join('\n\n') || 'None.';
}

async function performancePage({ results, machines }) {
  const reports = async (names) => {
    const each = names
      .filter((name) => results[name])
      .map(async (name) => (await suiteNamed(name)).report(results[name]).trim());
    return (await Promise.all(each)).join('\n\n');
  };
  const parts = {
    headlines: headlines(results),
    machines: machines.join(', and on '),
    usageTargets: targetsTable(await targetsOf(results, USAGE_SUITES)),
    narrowTargets: targetsTable(await targetsOf(results, NARROW_SUITES)),
    misses: missesOf(await targetsOf(results)),
    p99Samples: P99_SAMPLES_MIN,
    usage: await reports(USAGE_SUITES),
    narrow: await reports(NARROW_SUITES),
    layouts: await reports(['layouts']),
  };
  return readFileSync(join(import.meta.dirname, 'page.md'), 'utf8').replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]);
}

/** With `previewDir`, the page and the chart go there, and no doc changes. */
export async function writePage(saved, { previewDir }) {
  const { results } = saved;
  // Any other suite that has not been run is left off the page.
  const needed = ['usage/queries', 'usage/loading', 'latency', ...(previewDir ? [] : ['cluster'])];
  const missing = needed.filter((name) => !results[name]);
  if (missing.length > 0) return note(`The page is not written until these have been run: ${missing.join(' ')}`);
  const folder = previewDir ?? join(ROOT, 'docs');
  const [size, times] = Object.entries(results['usage/queries'].sizes).at(-1);
  writeFileSync(join(folder, 'latency.svg'), latencyChart(times, size));
  writeFileSync(join(folder, 'performance.md'), await performancePage(saved));
  note(`Wrote ${join(folder, 'performance.md')}`);
  if (previewDir) return;
  fill('docs/scaling.md', 'estimate', `\n${estimate(results.cluster)}\n`);
  execFileSync('npx', ['biome', 'format', '--write', 'docs/scaling.md'], { cwd: ROOT });
  fill('README.md', 'headlines', headlines(results));
}
