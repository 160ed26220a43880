// Runs the suites, saves their results, and writes the performance page. Exits with 1 if a target is missed.
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { DATA_DIR } from './generator.js';
import { inScratchFolder, note } from './measuring.js';
import { writePage } from './page.js';
import { readResults, saveResult } from './saved-results.js';
import { profileInto } from './side.js';
import { chooseSuites, suiteNamed, targetsOf } from './suites.js';
import { targetsTable } from './targets.js';
import { QUERIES } from './usage/queries.js';
import { Stores } from './usage/stores.js';

// The product's command line sets this for itself, so every side gets it too.
process.env.NODE_ENV = 'production';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: 'boolean', default: false },
    report: { type: 'boolean', default: false },
    baseline: { type: 'string' },
    size: { type: 'string', multiple: true },
    query: { type: 'string' },
    keep: { type: 'string' },
    profile: { type: 'string' },
  },
});
const { quick, size } = flags;
const baseline = flags.baseline && resolve(flags.baseline);
const queries = QUERIES.filter(({ name }) => name.toLowerCase().includes(flags.query?.toLowerCase() ?? ''));
if (queries.length === 0) throw new Error(`No query of the usage log has "${flags.query}" in its name.`);
if (size?.some((text) => !/^\d+(\.\d+)?M$/.test(text))) throw new Error('Give --size in millions, such as 2M or 0.5M.');
if (flags.profile) profileInto(resolve(flags.profile));

// A trial departs from the method, and a quick run is rough, so neither may reach the docs.
const isTrial = Boolean(size || flags.query || flags.keep || flags.profile);
const resultsDir = quick ? join(DATA_DIR, 'quick') : join(import.meta.dirname, 'results');

async function runSuites(scratch) {
  const stores = new Stores(flags.keep ? resolve(flags.keep) : scratch);
  const results = {};
  for (const name of chooseSuites(positionals, { quick, baseline })) {
    const suite = await suiteNamed(name);
    const startMs = performance.now();
    results[name] = await suite.measure({ quick, baseline, size, queries, stores });
    note(`${name} took ${Math.round((performance.now() - startMs) / 1000)} s`);
    if (!isTrial) saveResult(resultsDir, name, results[name]);
    console.log(`${suite.report(results[name])}\n`);
  }
  return results;
}

const targets = await targetsOf(flags.report ? readResults(resultsDir).results : await inScratchFolder(runSuites));
if (targets.length > 0) console.log(targetsTable(targets));
if (!isTrial) await writePage(readResults(resultsDir), { previewDir: quick ? resultsDir : undefined });
if (targets.some(({ isMet }) => !isMet)) process.exitCode = 1;
