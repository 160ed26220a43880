// A real sharded MongoDB on loopback: a config server, a shard of three members, a shard of one, and a router.
// `mongod` and `mongos` must be on the PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient } from 'mongodb';

const SETS = { config: 1, one: 3, two: 1 };
const RETRY_TIMEOUT_MS = 90_000;

async function freePorts(count) {
  const probes = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(probes.map((probe) => once(probe, 'listening')));
  const ports = probes.map((probe) => probe.address().port);
  await Promise.all(probes.map((probe) => new Promise((done) => probe.close(done))));
  return ports;
}

async function withRetries(attempt) {
  for (const deadline = Date.now() + RETRY_TIMEOUT_MS; ; await sleep(100)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function ask(port, command) {
  const client = new MongoClient(`mongodb://127.0.0.1:${port}`, {
    directConnection: true,
    serverSelectionTimeoutMS: 1000,
  });
  try {
    return await client.db('admin').command(command);
  } finally {
    await client.close();
  }
}

export class Cluster {
  folder = mkdtempSync(join(tmpdir(), 'tallyql-cluster-'));
  /** The members of each replica set, as `{ set, port, child }`. */
  members = {};
  #children = new Set();

  static async start() {
    const cluster = new Cluster();
    try {
      await cluster.#start();
    } catch (error) {
      await cluster.stop();
      throw error;
    }
    return cluster;
  }

  async #start() {
    const ports = await freePorts(Object.values(SETS).reduce((sum, size) => sum + size, 1));
    const hostsOf = (set) => `${set}/${this.members[set].map(({ port }) => `127.0.0.1:${port}`)}`;
    for (const [set, size] of Object.entries(SETS))
      this.members[set] = ports.splice(0, size).map((port) => ({ set, port }));
    await Promise.all(Object.keys(SETS).map((set) => this.#startSet(set)));
    const [port] = ports;
    await this.#spawn('mongos', port, ['--configdb', hostsOf('config')]);
    for (const set of ['one', 'two']) await withRetries(() => ask(port, { addShard: hostsOf(set), name: set }));
    this.url = `mongodb://127.0.0.1:${port}`;
    this.client = new MongoClient(this.url);
  }

  async #startSet(set) {
    const members = this.members[set];
    await Promise.all(members.map((member) => this.startMember(member)));
    await ask(members[0].port, {
      replSetInitiate: {
        _id: set,
        configsvr: set === 'config',
        members: members.map(({ port }, _id) => ({ _id, host: `127.0.0.1:${port}` })),
        settings: { electionTimeoutMillis: 3000, heartbeatIntervalMillis: 500 },
      },
    });
    await this.primaryOf(set);
  }

  async startMember(member) {
    const { set, port } = member;
    const dbpath = join(this.folder, String(port));
    mkdirSync(dbpath, { recursive: true });
    member.child = await this.#spawn('mongod', port, [
      ...[set === 'config' ? '--configsvr' : '--shardsvr', '--replSet', set, '--dbpath', dbpath],
      ...['--wiredTigerCacheSizeGB', '0.5', '--oplogSize', '512', '--setParameter', 'orphanCleanupDelaySecs=1'],
      ...['--setParameter', 'diagnosticDataCollectionEnabled=false'],
    ]);
  }

  async #spawn(program, port, args) {
    const log = join(this.folder, `${port}.log`);
    const common = ['--bind_ip', '127.0.0.1', '--port', port, '--nounixsocket', '--logpath', log, '--logappend'];
    const child = spawn(program, [...args, ...common, '--setParameter', 'enableTestCommands=1'], { stdio: 'ignore' });
    await once(child, 'spawn').catch(() => {
      throw new Error(`Cannot run ${program}. Put MongoDB 8 on the PATH, as docs/scaling.md describes.`);
    });
    this.#children.add(child);
    child.on('exit', () => this.#children.delete(child));
    await withRetries(() => child.exitCode !== null || ask(port, { ping: 1 }));
    if (child.exitCode !== null) throw new Error(`${program} ended:\n${readFileSync(log, 'utf8').slice(-2000)}`);
    return child;
  }

  primaryOf(set) {
    return withRetries(() =>
      Promise.any(
        this.members[set].map(async (member) => {
          if ((await ask(member.port, { hello: 1 })).isWritablePrimary) return member;
          throw new Error('It is not the primary.');
        }),
      ),
    );
  }

  /** The bytes of documents that each shard holds of a store. */
  async bytesByShard(database) {
    const stats = this.client
      .db(database)
      .collection('entries')
      .aggregate([{ $collStats: { storageStats: {} } }]);
    return Object.fromEntries((await stats.toArray()).map(({ shard, storageStats }) => [shard, storageStats.size]));
  }

  async stop() {
    await this.client?.close();
    await Promise.all([...this.#children].map((child) => child.kill('SIGKILL') && once(child, 'exit')));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
