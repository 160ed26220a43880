// Runs the built command line in child processes, which are killed when the test ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';
import { scratchFolder, times } from './store.js';

export const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
export const HEADER = 'timestamp,userId,serviceId\n';

/** CSV rows of the default dataset, one for each second in [from, to). */
export const rows = (from, to) => times(to - from, (index) => `${from + index},1,1\n`).join('');

/** Retries `check` until it passes. */
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

export function scratchIn(dataDir) {
  return existsSync(join(dataDir, 'scratch')) ? readdirSync(join(dataDir, 'scratch')) : [];
}

class Run {
  stdout = '';
  stderr = '';

  constructor(program, args, options) {
    this.child = spawn(program, args, options);
    for (const name of ['stdout', 'stderr']) {
      this.child[name].setEncoding('utf8').on('data', (text) => {
        this[name] += text;
      });
    }
    // A command that fails does not read the rest of its input.
    this.child.stdin.on('error', () => undefined);
    this.ended = once(this.child, 'close').then(([status]) => ({ status, stdout: this.stdout, stderr: this.stderr }));
    onTestFinished(() => this.stop('SIGKILL'));
  }

  stop(signal = 'SIGTERM') {
    this.child.kill(signal);
    return this.ended;
  }
}

export class Server extends Run {
  async ready() {
    await eventually(() => expect(this.child.exitCode !== null || this.stderr.includes('/graphql\n')).toBe(true));
    expect(this.stderr).toContain('GraphiQL is at');
    this.url = this.stderr.match(/GraphiQL is at (\S+)\/graphql/)[1];
    return this;
  }

  async query(query) {
    const options = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ query }),
    };
    const { data, errors } = await (await fetch(`${this.url}/graphql`, options)).json();
    expect(errors).toBeUndefined();
    return data;
  }

  async total() {
    return (await this.query('{ getCount { total } }')).getCount.total;
  }
}

/** Runs commands as a user would, in an empty scratch folder. */
export class Shell {
  folder = scratchFolder();
  dataDir = join(this.folder, 'tallyql-data');
  env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TALLYQL_')));

  file(name, content) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
    return name;
  }

  read(name) {
    return readFileSync(join(this.folder, name), 'utf8');
  }

  /** Starts a command and leaves its standard input open. */
  start(args, env) {
    return new Run(process.execPath, [BIN, ...args], this.#options(env));
  }

  run(args, { input = '', env } = {}) {
    const { child, ended } = this.start(args, env);
    child.stdin.end(input);
    return ended;
  }

  /** Runs lines of `sh`, in which `tallyql` is a command. It stops at the first failure. */
  script(lines) {
    const prelude = `tallyql() { "${process.execPath}" "${BIN}" "$@"; }`;
    return new Run('sh', ['-ec', `${prelude}\n${lines}`], this.#options()).ended;
  }

  /** The standard output of a command that must succeed. */
  async output(args, options) {
    const { status, stdout, stderr } = await this.run(args, options);
    expect(status, stderr).toBe(0);
    return stdout;
  }

  /** The last line of a command that must fail, with no result and no stack trace. */
  async refusal(args, options) {
    const { status, stdout, stderr } = await this.run(args, options);
    expect({ status, stdout }, stderr).toEqual({ status: 1, stdout: '' });
    expect(stderr).not.toMatch(/^\s+at /m);
    return stderr.trimEnd().split('\n').at(-1);
  }

  async total(...flags) {
    return JSON.parse(await this.output(['query', '{ getCount { total } }', ...flags])).data.getCount.total;
  }

  serve(args = [], { command = 'serve', env } = {}) {
    return new Server(process.execPath, [BIN, command, '--port', '0', ...args], this.#options(env)).ready();
  }

  #options(env) {
    return { cwd: this.folder, env: { ...this.env, ...env } };
  }
}
