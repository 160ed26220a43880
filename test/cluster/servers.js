// Tests that run real server processes against the real cluster.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { blockKeyAt, KEYS, slotKey } from '../../src/catalog/keys.js';
import { decodeRecord } from '../../src/catalog/records.js';
import { encodeKey } from '../../src/model/values/key-codec.js';
import { eventually, HEADER, Shell } from '../support/cli.js';
import { INGEST, post, subscribe } from '../support/server.js';
import { times } from '../support/store.js';

const WRITERS = 4;
const BATCH = 20;
const ANSWER_MS = 5000;
const hex = (key) => key.toString('hex');

/** Writers and readers that move on to the next server when one fails them, as a load balancer's clients would. */
class Traffic {
  acknowledged = Array(WRITERS).fill(0);
  sent = Array(WRITERS).fill(0);
  reads = 0;
  wrong = [];
  #turn = 0;
  #isStopping = false;

  constructor(servers) {
    this.servers = servers;
    this.ended = Promise.all([...times(WRITERS, (user) => this.#write(user)), this.#read(), this.#read()]);
  }

  async #ask(query, variables) {
    for (; ; await sleep(20)) {
      const { url } = this.servers[this.#turn++ % this.servers.length];
      const { data, errors } = await post(
        `${url}/graphql`,
        { query, variables },
        { signal: AbortSignal.timeout(ANSWER_MS) },
      )
        .then((response) => response.json())
        .catch(() => ({}));
      if (errors && errors[0].extensions.code !== 'UNAVAILABLE') this.wrong.push(errors[0]);
      if (data && !errors) return data;
    }
  }

  async #write(userId) {
    for (let batch = 0; !this.#isStopping; batch++) {
      const events = times(BATCH, (index) => ({ timestamp: batch * BATCH + index, userId, serviceId: index % 3 }));
      this.sent[userId] += BATCH;
      await this.#ask(INGEST, { events, key: `${userId} ${batch}` });
      this.acknowledged[userId] += BATCH;
    }
  }

  /** Each answer must hold whole batches: all that were acknowledged before it was asked for, and none unsent. */
  async #read() {
    for (; !this.#isStopping; await sleep(20)) {
      const least = [...this.acknowledged];
      const totals = await this.totals();
      const isRight = (total, user) => total % BATCH === 0 && total >= least[user] && total <= this.sent[user];
      if (!totals.every(isRight)) this.wrong.push({ totals, least, sent: [...this.sent] });
      this.reads++;
    }
  }

  async totals() {
    const data = await this.#ask(`{ ${times(WRITERS, (user) => `u${user}: getCount(userId: ${user}) { total }`)} }`);
    return times(WRITERS, (user) => data[`u${user}`].total);
  }

  /** Resolves once every writer and at least one reader have made progress. */
  async progress() {
    const [before, reads] = [[...this.acknowledged], this.reads];
    await eventually(() => {
      expect(this.acknowledged.every((count, user) => count >= before[user] + 5 * BATCH)).toBe(true);
      expect(this.reads).toBeGreaterThan(reads);
    });
  }

  stop() {
    this.#isStopping = true;
    return this.ended;
  }
}

export function testServers(cluster, newUrl) {
  const itemsOf = (url) => cluster().client.db(url.split('/').at(-1)).collection('entries');

  /** Pauses the server that holds the merge lock. Returns its process, and a check for whether it has lost the lock. */
  async function pauseCompactor(url, servers) {
    const items = itemsOf(url);
    const merging = async () => {
      const lock = await items.findOne({ _id: hex(encodeKey([...KEYS.locks, 'merge Event'])) });
      const slots = await items
        .find({ _id: { $in: servers.map((_, slot) => hex(slotKey(slot))) } }, { sort: { _id: 1 } })
        .toArray();
      const activity = lock?.value.buffer.toString();
      const isBusy = ({ value }) =>
        decodeRecord(Buffer.from(value.buffer), 'a writer slot').activities.includes(activity);
      return { activity, slot: slots.findIndex(isBusy) };
    };
    for (; ; await sleep(5)) {
      const { activity, slot } = await merging();
      if (slot < 0) continue;
      // The servers took their writer slots in the order in which they were started.
      const { child } = servers[slot];
      child.kill('SIGSTOP');
      await sleep(300);
      if ((await merging()).activity === activity && (await merging()).slot === slot)
        return { child, hasLostLock: async () => (await merging()).activity !== activity };
      child.kill('SIGCONT');
    }
  }

  test('totals stay exact through a paused compactor, a killed server, a killed primary and moved ranges', async () => {
    const url = newUrl();
    const shell = new Shell();
    const serve = () => shell.serve(['--store', url, '--seal-rows', '200', '--lease', '4', '--workers', '1']);
    const servers = [await serve(), await serve(), await serve()];
    const admin = cluster().client.db('admin');
    const move = (min, toShard) =>
      eventually(() => admin.command({ moveRange: itemsOf(url).namespace, min: { _id: hex(min) }, toShard }));
    // Every commit must pass through the shard whose primary will die.
    await move(encodeKey(KEYS.cancellations), 'one');
    const traffic = new Traffic(servers);
    try {
      await traffic.progress();

      const paused = await pauseCompactor(url, servers);
      await eventually(async () => expect(await paused.hasLostLock()).toBe(true));
      paused.child.kill('SIGCONT');
      await traffic.progress();

      await servers[0].stop('SIGKILL');
      await traffic.progress();
      servers[0] = await serve();

      const primary = await cluster().primaryOf('one');
      primary.child.kill('SIGKILL');
      await once(primary.child, 'exit');
      await traffic.progress();
      await cluster().startMember(primary);

      // From here commits span both shards: writer slots and runs on one, the log and idempotency records on the other.
      await move(encodeKey(KEYS.runs), 'two');
      await traffic.progress();
      for (const toShard of ['two', 'one']) await move(blockKeyAt(0.25), toShard);
      await traffic.progress();
    } finally {
      await traffic.stop();
    }
    expect(traffic.wrong).toEqual([]);
    for (const _server of servers) expect(await traffic.totals()).toEqual(traffic.acknowledged);
    const events = traffic.acknowledged.reduce((sum, count) => sum + count);
    expect(await shell.output(['verify', '--store', url])).toContain(`Events: ${events.toLocaleString('en-US')}.`);
  });

  test("a subscription hears another server's writes, and so does a server that may be stale", async () => {
    const [url, shell] = [newUrl(), new Shell()];
    const [writer, reader] = [
      await shell.serve(['--store', url]),
      await shell.serve(['--store', url, '--staleness', '0.2']),
    ];
    const stream = await subscribe(`${reader.url}/graphql`, 'subscription { watchCount { total } }');
    expect((await stream.next()).data.watchCount.total).toBe(0);
    await writer.query('mutation { ingest(events: [{ timestamp: 1 }]) { accepted } }');
    await sleep(200);
    expect(await reader.total()).toBe(1);
    expect((await stream.next()).data.watchCount.total).toBe(1);
  });

  test('a backup moves a store to the cluster and back, and its blocks spread over the shards', async () => {
    const [url, shell] = [newUrl(), new Shell()];
    const file = shell.file(
      'a.csv',
      HEADER + times(48_000, (row) => `${row * 1300},${row % 977},${row % 7}\n`).join(''),
    );
    const series = (...location) =>
      shell.output(['query', '{ getCount(serviceId: 3, granularity: WEEK) { count } }', ...location]);
    await shell.output(['load', file, '--time-chunk', 'month']);
    await shell.output(['backup', 'one.backup']);
    await shell.output(['restore', 'one.backup', '--store', url]);
    const bytes = await cluster().bytesByShard(url.split('/').at(-1));
    expect(Math.abs(bytes.one / (bytes.one + bytes.two) - 0.5)).toBeLessThan(0.2);
    expect(JSON.parse(await shell.output(['load', file, '--store', url, '--json'])).skipped).toEqual([file]);
    await shell.output(['backup', 'two.backup', '--store', url]);
    await shell.output(['restore', 'two.backup', '--data', 'back']);
    const expected = await series();
    expect([await series('--store', url), await series('--data', 'back')]).toEqual([expected, expected]);
  });

  test.each([
    ['mongodb://someone:hunter2@HOST/a', 'Authentication failed'],
    ['mongodb://someone:hunter2@HOST/a?nonsense=1', 'option'],
    ['mongodb://someone:hunter2/x@HOST/a', 'Cannot open the store'],
    ['mongodb://someone:hunter2@x@HOST/a', 'Cannot open the store'],
    ['mongo://someone:hunter2@HOST/a', 'not a MongoDB address'],
  ])('%s is refused without showing its password', async (address, cause) => {
    const store = address.replace('HOST', new URL(cluster().url).host);
    const { status, stdout, stderr } = await new Shell().run(['serve', '--port', '0', '--store', store]);
    expect([status, stdout, stderr]).toEqual([1, '', expect.stringContaining(cause)]);
    expect(stderr).not.toMatch(/hunter2|someone/);
  });
}
