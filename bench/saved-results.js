// Each suite's last result is a file of its own, so that suites which were run separately combine into one page.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { dirname, join } from 'node:path';
import { SUITES } from './suites.js';

/** Raise this when a change of method makes saved results misleading. `layouts` runs no tallyql, and has its own. */
const methodOf = (name) => (name === 'layouts' ? 1 : 2);

const rounded = (_name, value) =>
  typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;

export function saveResult(folder, name, result) {
  const machine = `${availableParallelism()} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`;
  const path = join(folder, `${name}.json`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${JSON.stringify({ machine, method: methodOf(name), result }, rounded)}\n`);
}

/** Gives the `results` of the present method by suite, and the `machines` that they were measured on. */
export function readResults(folder) {
  const saved = SUITES.map((name) => [name, join(folder, `${name}.json`)])
    .filter(([, path]) => existsSync(path))
    .map(([name, path]) => ({ name, ...JSON.parse(readFileSync(path, 'utf8')) }))
    .filter(({ name, method = 1 }) => method === methodOf(name));
  return {
    results: Object.fromEntries(saved.map(({ name, result }) => [name, result])),
    machines: [...new Set(saved.map(({ machine }) => machine))],
  };
}
