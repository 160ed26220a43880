// Runs nginx on a free loopback port, in front of a server. It stops when the test ends.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { eventually } from './cli.js';
import { blocksOf } from './docs.js';
import { skipsWithout } from './skipping.js';
import { scratchFolder } from './store.js';

const NGINX = '/usr/sbin/nginx';
const TEMPORARY_FOLDERS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

export const lacksNginx = skipsWithout(existsSync(NGINX));

export const manualConfig = () => blocksOf('deploying', 'nginx')[0];

/** nginx's defaults, but for `directives`. */
export const plainConfig = (directives = '') =>
  `server { listen 80; ${directives} location / { proxy_pass http://127.0.0.1:4000; } }`;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** `config` must listen on port 80 and pass to 127.0.0.1:4000, both of which are replaced. Gives the proxy's origin. */
export async function startNginx(upstream, config) {
  const folder = scratchFolder();
  const address = `127.0.0.1:${await freePort()}`;
  expect(config).toMatch(/^(?=.*listen 80;)(?=.*127\.0\.0\.1:4000;)/s);
  const site = config
    .replace('listen 80;', `listen ${address};`)
    .replace('127.0.0.1:4000;', `${new URL(upstream).host};`);
  const paths = TEMPORARY_FOLDERS.map((name) => `${name}_temp_path ${join(folder, name)};`).join(' ');
  const pidFile = join(folder, 'pid');
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid ${pidFile}; error_log stderr; events {} http { access_log off; ${paths}\n${site} }`,
  );
  const child = spawn(NGINX, ['-p', folder, '-c', 'nginx.conf'], { stdio: ['ignore', 'ignore', 'pipe'] });
  const closed = once(child, 'close');
  onTestFinished(() => child.kill('SIGKILL') && closed);
  let errors = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  // nginx writes the file once it listens.
  await eventually(() => expect(existsSync(pidFile) || child.exitCode !== null).toBe(true));
  expect(child.exitCode, errors).toBeNull();
  return `http://${address}`;
}
