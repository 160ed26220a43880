// A throwaway PostgreSQL server on loopback.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../measuring.js';

const DEBIAN_ROOT = '/usr/lib/postgresql';
const SETTINGS = [
  'listen_addresses=127.0.0.1',
  'shared_buffers=4GB',
  'effective_cache_size=16GB',
  'work_mem=128MB',
  'maintenance_work_mem=1GB',
  'max_wal_size=8GB',
  'random_page_cost=1.1',
  'jit=off',
];
const isRoot = process.getuid?.() === 0;

/** Debian keeps the server's programs off the path. Elsewhere they are expected on it. */
function binDir() {
  const installed = () =>
    (existsSync(DEBIAN_ROOT) ? readdirSync(DEBIAN_ROOT) : [])
      .map((version) => join(DEBIAN_ROOT, version, 'bin'))
      .find((dir) => existsSync(join(dir, 'initdb')));
  if (!installed() && isRoot)
    execFileSync('sh', ['-c', 'apt-get update -qq && apt-get install -y -qq postgresql'], { stdio: 'ignore' });
  return installed() ?? '';
}

export async function startPostgres(folder) {
  const dataDir = join(folder, 'postgres');
  // PostgreSQL refuses to run as root.
  const run = (program, ...args) => {
    const command = [
      ...(isRoot ? ['runuser', '-u', 'postgres', '--'] : []),
      join(binDir(), program),
      '-D',
      dataDir,
      ...args,
    ];
    execFileSync(command[0], command.slice(1), { stdio: 'ignore', cwd: folder });
  };
  mkdirSync(dataDir);
  binDir();
  if (isRoot) execFileSync('chown', ['postgres', dataDir]);
  chmodSync(folder, 0o755);
  run('initdb', '--username=bench', '--auth=trust', '--locale=C', '--no-sync');
  const port = await freePort();
  const options = [...SETTINGS, `port=${port}`, `unix_socket_directories=${dataDir}`]
    .map((setting) => `-c ${setting}`)
    .join(' ');
  const control = (action) =>
    run('pg_ctl', '--wait', '--timeout=300', '--log', join(dataDir, 'log'), '-o', options, action);
  control('start');
  writeFileSync(join(folder, 'postgres-url'), `postgres://bench@127.0.0.1:${port}/postgres`);
  return { restart: () => control('restart'), stop: () => run('pg_ctl', '--mode=immediate', 'stop') };
}
