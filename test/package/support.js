// Runs shell commands in a clean environment, for the package and client checks.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/docs.js';

export const TSC = join(ROOT, 'node_modules/.bin/tsc');

/** The environment without what `npm run` and Vitest add, which could let the checkout mask a file that is missing. */
export const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|TALLYQL_|NODE_(ENV|PATH|OPTIONS)$)/.test(name)),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  // Fail at once if an install starts to compile RocksDB.
  MAKE: 'false',
};

/** Runs shell commands, which must all succeed, and returns their standard output. */
export async function sh(cwd, lines, env) {
  const running = promisify(execFile)('sh', ['-ec', lines], { cwd, env: { ...USER_ENV, ...env } });
  const { stdout } = await running.catch((error) => Promise.reject(new Error(error.message + error.stdout)));
  return stdout;
}

export const newFolder = () => mkdtempSync(join(tmpdir(), 'package-'));

/** Copies the working tree into a new git repository, so that uncommitted changes are tested too. */
export async function makeClone() {
  const clone = newFolder();
  const files = (await sh(ROOT, 'git ls-files -z --cached --others --exclude-standard')).split('\0');
  for (const file of files) if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file));
  await sh(clone, 'git init -q; git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm Test');
  return clone;
}
