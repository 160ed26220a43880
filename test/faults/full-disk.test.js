// Runs the real server while the operating system refuses its writes.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, Server, Shell } from '../support/cli.js';
import { INGEST, post } from '../support/server.js';
import { skipsWithout } from '../support/skipping.js';
import { times } from '../support/store.js';

const EVENTS = 500;
const WRITES_MAX = 500;
const SERVE = [process.execPath, BIN, 'serve', '--port', '0'];
/** A private mount namespace, so that no mount can be left behind. */
const UNSHARE = ['--map-root-user', '--mount'];
const canMount = spawnSync('unshare', [...UNSHARE, 'mount', '-t', 'tmpfs', 'tmpfs', '/tmp']).status === 0;

async function ask(server, query, variables) {
  const { data, errors } = await (await post(`${server.url}/graphql`, { query, variables })).json();
  return errors ? `${errors[0].extensions.code}: ${errors[0].message}` : data;
}

function send(server, number) {
  const events = times(EVENTS, (index) => ({ timestamp: 7919 * index, userId: number, serviceId: index ** 2 % 1009 }));
  return ask(server, INGEST, { events, key: `key ${number}` });
}

/** Writes until one is refused, and returns the total number acknowledged. */
async function writeUntilRefused(server, from, cause) {
  for (let number = from; number < WRITES_MAX; number++) {
    const answer = await send(server, number);
    if (answer.ingest) continue;
    expect(answer).toMatch(/^UNAVAILABLE: Cannot write to the store: .*Check the disk's space/);
    expect(answer).toContain(cause);
    expect(await server.total()).toBe(number * EVENTS);
    return number;
  }
  return expect.unreachable('no write was refused');
}

async function expectRecovery(server, acknowledged) {
  expect(await server.total()).toBe(acknowledged * EVENTS);
  expect((await send(server, acknowledged - 1)).ingest).toEqual({ accepted: 0, duplicates: EVENTS });
  expect((await send(server, acknowledged)).ingest).toEqual({ accepted: EVENTS, duplicates: 0 });
}

test('at a limit on the size of files, writes fail clearly, reads go on, and nothing is lost', async () => {
  const shell = new Shell();
  const options = { cwd: shell.folder, env: shell.env };
  const server = await new Server('sh', ['-c', 'ulimit -f 64 && exec "$@"', 'sh', ...SERVE], options).ready();
  const acknowledged = await writeUntilRefused(server, 0, 'File too large');
  await server.stop('SIGKILL');
  await expectRecovery(await shell.serve(), acknowledged);
});

/** Mounts a 1 MiB disk at `shell.dataDir`. Returns its path from outside the namespace, and a way to start servers. */
async function mountSmallDisk(shell) {
  mkdirSync(shell.dataDir);
  const script = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && exec cat';
  const holder = spawn('unshare', [...UNSHARE, 'sh', '-c', script, shell.dataDir]);
  onTestFinished(() => holder.kill());
  await once(holder.stdout, 'data');
  const enter = ['--target', `${holder.pid}`, '--user', '--mount', '--preserve-credentials'];
  return {
    path: `/proc/${holder.pid}/root${shell.dataDir}`,
    start: () => new Server('nsenter', [...enter, ...SERVE, '--data', shell.dataDir], { env: shell.env }),
  };
}

test.skipIf(skipsWithout(canMount))(
  'on a full disk, writes fail clearly, reads go on, and nothing is lost',
  async () => {
    const disk = await mountSmallDisk(new Shell());
    const server = await disk.start().ready();
    await send(server, 0);
    const ballast = join(disk.path, 'ballast');
    expect(() => writeFileSync(ballast, Buffer.alloc(2 ** 20))).toThrow('ENOSPC');
    expect(await ask(server, 'mutation { compact { total } }')).toMatch(/^UNAVAILABLE: .*no space left on device/i);
    const acknowledged = await writeUntilRefused(server, 1, 'No space left on device');

    // Writes still fail once there is space: the log ends in a torn record, and nothing after it could be read back.
    rmSync(ballast);
    expect(await send(server, acknowledged)).toMatch(/^UNAVAILABLE: .*then restart/);
    expect((await server.stop()).status).toBe(0);

    expect(() => writeFileSync(ballast, Buffer.alloc(2 ** 20))).toThrow('ENOSPC');
    const { status, stderr } = await disk.start().ended;
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^Cannot open the store: .*No space left on device/)]);
    rmSync(ballast);
    await expectRecovery(await disk.start().ready(), acknowledged);
  },
);
