// Runs the suites, and writes their results, the performance page and the chart.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { DATA_DIR } from './generator.js';

// The product's command line sets this for itself, so every peer gets it too.
process.env.NODE_ENV = 'production';

const options = { quick: { type: 'boolean', default: false }, report: { type: 'boolean', default: false } };
const { values: flags, positionals: chosen } = parseArgs({ options, allowPositionals: true });
const SUITES = ['latency', 'loading', 'growth', 'partitions', 'writing', 'formats', 'layouts'];
if (!flags.quick) SUITES.push('cluster');
const unknown = chosen.find((name) => !SUITES.includes(name));
if (unknown) throw new Error(`There is no suite "${unknown}". Choose from ${SUITES.join(', ')}.`);

// A quick run's figures are too rough for the docs.
const resultsDir = flags.quick ? join(DATA_DIR, 'quick') : join(import.meta.dirname, 'results');
const pathOf = (name) => join(resultsDir, `${name}.json`);
const machine = `${availableParallelism()} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`;
const rounded = (_name, value) =>
  typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
const suiteNamed = (name) => import(`./suites/${name}.js`);

mkdirSync(resultsDir, { recursive: true });
for (const name of flags.report ? [] : chosen.length > 0 ? chosen : SUITES) {
  const suite = await suiteNamed(name);
  const result = await suite.measure({ quick: flags.quick });
  writeFileSync(pathOf(name), `${JSON.stringify({ machine, result }, rounded)}\n`);
  console.log(`${suite.report(result)}\n`);
}

if (SUITES.every((name) => existsSync(pathOf(name)))) {
  const saved = Object.fromEntries(SUITES.map((name) => [name, JSON.parse(readFileSync(pathOf(name), 'utf8'))]));
  const results = Object.fromEntries(SUITES.map((name) => [name, saved[name].result]));
  const sections = await Promise.all(SUITES.map(async (name) => (await suiteNamed(name)).report(results[name]).trim()));
  const { targetsTable } = await import('./targets.js');
  console.log(targetsTable(results));
  if (!flags.quick) {
    const { writePage } = await import('./page.js');
    writePage({ machines: [...new Set(Object.values(saved).map((each) => each.machine))], results, sections });
  }
}
