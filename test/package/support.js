import { execFile } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/docs.js';

export const TSC = join(ROOT, 'node_modules/.bin/tsc');

/** A user's own, without what `npm run` and the test runner add, by which the checkout could stand in for a missing part. */
export const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|TALLYQL_|NODE_(ENV|PATH)$)/.test(name)),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  // An install that begins to compile RocksDB fails at once.
  MAKE: 'false',
};

/** The standard output of lines of `sh`, which must all succeed. */
export async function sh(cwd, lines, env) {
  const running = promisify(execFile)('sh', ['-ec', lines], { cwd, env: { ...USER_ENV, ...env } });
  const { stdout } = await running.catch((error) => Promise.reject(new Error(error.message + error.stdout)));
  return stdout;
}
