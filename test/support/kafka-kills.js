// Kills servers while they consume one topic, and checks that every message counts once.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from './cli.js';
import { times } from './store.js';

/** No event ids, which would hide a message that was read twice. */
const SDL = 'type Event @dataset(granularity: SECOND) { t: Timestamp! customer: String amount: Long @measure }';
const BATCH = 300;
const SOURCES = '{ sources { consuming lag rejected } }';

export async function killWhileConsuming({ shell, kafka, topic, kills, servers: count, flags = [] }) {
  const args = ['--schema', shell.file('e.graphql', SDL), '--kafka', kafka.address(topic), '--seal-rows', '2000'];
  const start = () => shell.serve([...args, ...flags]);
  const sent = { events: 0, amount: 0, bad: 0 };
  let isProducing = true;
  const produce = async () => {
    const events = times(BATCH, (at) => ({ t: sent.events + at, customer: `c${at % 7}`, amount: sent.events + at }));
    await kafka.produce(topic, [...events, 'not JSON'], { codec: 'gzip' });
    sent.events += BATCH;
    sent.amount += events.reduce((sum, { amount }) => sum + amount, 0);
    sent.bad++;
  };
  await produce();
  const producing = (async () => {
    // With many small batches in quick succession, a consumer of the mock falls behind.
    while (isProducing) await produce().then(() => sleep(100));
  })();
  const servers = [];
  while (servers.length < count) servers.push(await start());
  for (let kill = 0; kill < kills; kill++) {
    const at = await eventually(async () => {
      const statuses = await Promise.all(servers.map(async (server) => (await server.query(SOURCES)).sources[0]));
      expect(statuses.some(({ consuming }) => consuming)).toBe(true);
      return statuses.findIndex(({ consuming }) => consuming);
    });
    await sleep((kill * 137) % 400);
    // A server that wakes after its lease has run out still believes that it consumes.
    if (count > 1 && kill % 2 === 1) {
      servers[at].child.kill('SIGSTOP');
      await eventually(async () => expect((await servers[1 - at].query(SOURCES)).sources[0].consuming).toBe(true));
      await sleep(300);
      servers[at].child.kill('SIGCONT');
      await sleep(300);
    }
    await servers[at].stop('SIGKILL');
    servers[at] = await start();
  }
  isProducing = false;
  await producing;
  for (const server of servers) {
    await eventually(async () => {
      const { sources, getCount } = await server.query(
        '{ sources { lag rejected error partitions { offset } } getCount { total sum { amount } } }',
      );
      const [{ partitions, ...source }] = sources;
      expect(source).toEqual({ lag: 0, rejected: sent.bad, error: null });
      expect(partitions.reduce((sum, { offset }) => sum + offset, 0)).toBe(sent.events + sent.bad);
      expect([getCount.total, Number(getCount.sum.amount)]).toEqual([sent.events, sent.amount]);
    });
  }
}
