// The loaded logs of one run, which its suites share.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { datasetNamed } from '../datasets.js';
import { note } from '../measuring.js';
import { loadSide, startSide } from '../side.js';

export const usageOf = (size) => `usage-${size}`;

/** The sizes at which tallyql is compared with DuckDB. */
export const comparedSizes = ({ quick, size }) => size ?? (quick ? ['0.02M', '0.1M'] : ['2M', '10M']);

/** Loads a log into `folder` in a new process, which checks that each id was counted once. */
function loadLog(name, dataset, folder, settings) {
  note(`${dataset}: loading ${name}`);
  datasetNamed(dataset);
  return loadSide(name, dataset, folder, undefined, settings);
}

export const loadUsage = (name, size, folder, settings) => loadLog(name, usageOf(size), folder, settings);

export class Stores {
  #root;

  constructor(root) {
    this.#root = root;
  }

  /** Loads a side unless it is loaded. Gives its `folder`, which must not be written to, and the load's figures. */
  async loadedAs(name, dataset) {
    const folder = join(this.#root, `${dataset}-${name}`);
    const record = join(folder, 'load.json');
    if (!existsSync(record)) {
      rmSync(folder, { recursive: true, force: true });
      mkdirSync(folder, { recursive: true });
      writeFileSync(record, JSON.stringify(await loadLog(name, dataset, folder)));
    }
    return { folder, ...JSON.parse(readFileSync(record, 'utf8')) };
  }

  loaded(name, size) {
    return this.loadedAs(name, usageOf(size));
  }

  async start(name, size, settings) {
    return startSide(name, usageOf(size), (await this.loaded(name, size)).folder, settings);
  }
}
