// Starts a benchmark side (one database under test) in a child process, and forwards calls to it.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { logOf } from './datasets.js';

const SIDES = {
  tallyql: ['tallyql'],
  DuckDB: ['duckdb'],
  ClickHouse: ['clickhouse'],
  PostgreSQL: ['postgres'],
  'ClickHouse, rollups': ['clickhouse', { isRollup: true }],
  'PostgreSQL, rollups': ['postgres', { isRollup: true }],
  PostGraphile: ['postgraphile'],
  'Stock Yoga, constant': ['constant'],
};

let profileFlags = [];

/** Makes each of tallyql's sides write a CPU profile into `folder` as it ends. */
export function profileInto(folder) {
  profileFlags = ['--cpu-prof', `--cpu-prof-dir=${folder}`];
}

/** Starts a side's process. `call` takes the commands of `side-process.js`, one at a time. */
export async function startSide(name, datasetName, folder, settings = SIDES[name][1] ?? {}) {
  const module = join(logOf(datasetName) ?? '', SIDES[name][0]);
  const args = [module, datasetName, folder, JSON.stringify(settings)];
  const execArgv = name === 'tallyql' ? profileFlags : [];
  const child = fork(join(import.meta.dirname, 'side-process.js'), args, { execArgv });
  const exited = once(child, 'exit');
  const reply = async () => {
    const [message] = await Promise.race([once(child, 'message'), exited.then(() => [])]);
    if (!message) throw new Error(`${name} has stopped.`);
    return message.result;
  };
  const call = (command, argument) => {
    child.send({ command, argument });
    return reply();
  };
  await reply();
  return {
    name,
    call,
    async close() {
      const usage = await call('close');
      child.disconnect();
      await exited;
      return usage;
    },
  };
}

/** Loads a side in a fresh process, and gives the time, the peak memory and the size on disk. */
export async function loadSide(name, datasetName, folder, options, settings) {
  const side = await startSide(name, datasetName, folder, settings);
  const loadMs = await side.call('load', options);
  return { loadMs, ...(await side.close()) };
}
