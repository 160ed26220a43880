// `serve --kafka` against librdkafka's mock cluster. KILLS sets how often the server is killed.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { eventually, Shell } from '../support/cli.js';
import { lacksKcat, MockKafka, startSecureProxy } from '../support/kafka.js';
import { killWhileConsuming } from '../support/kafka-kills.js';
import { times } from '../support/store.js';

const KILLS = Number(process.env.KILLS ?? 3);
const SDL = `
  type Other @dataset { t: Timestamp! }
  type Call @dataset {
    t: Timestamp! @source(column: "meta.time")
    id: ID @eventId
    customer: String @source(column: "customer_id")
    bytes: Long @measure
  }`;

const call = (id, time = '2026-05-01T10:00:00Z', bytes = 1) => ({ id, meta: { time }, customer_id: 'a', bytes });
const plain = (count, more) => times(count, (timestamp) => ({ timestamp, userId: 1, serviceId: 1, ...more?.() }));
const sourceOf = async (server, fields) => (await server.query(`{ sources { ${fields} } }`)).sources[0];
const untilTotal = (server, total) => eventually(async () => expect(await server.total()).toBe(total));
const untilError = (server, error) =>
  eventually(async () => expect((await sourceOf(server, 'error')).error).toMatch(error));

describe.skipIf(lacksKcat)('serve --kafka', () => {
  let kafka;
  beforeAll(async () => {
    kafka = await MockKafka.start(3);
  });
  afterAll(() => kafka.stop());

  test('maps messages by @source, in every compression, and keeps bad ones aside without blocking', async () => {
    const shell = new Shell();
    for (const codec of ['none', 'gzip', 'snappy', 'lz4', 'zstd'])
      await kafka.produce(
        'calls',
        times(200, (at) => call(`${codec} ${at}`)),
        { codec, partition: 1 },
      );
    const address = kafka.address('calls', '?dataset=Call');
    const server = await shell.serve(['--schema', shell.file('s.graphql', SDL), '--kafka', address]);
    const count = async () => (await server.query('{ getCallCount { total sum { bytes } } }')).getCallCount;
    await eventually(async () => expect((await count()).total).toBe(1000));
    await server.query('mutation { closeCall(before: "2026-05-01") { name } }');
    const big = '{"id":"big","meta":{"time":1777629600000000},"bytes":9007199254740993}';
    const bad = ['{"id":', call('late', '2026-04-30T10:00:00Z'), call('x', 'soon'), Buffer.of(0, 0, 0, 0, 1), '[1]'];
    await kafka.produce('calls', [call('none 0'), ...bad, big], { partition: 0 });
    await eventually(async () => expect((await count()).total).toBe(1001));
    expect(String((await count()).sum.bytes)).toBe('9007199254741993');
    const source = await sourceOf(
      server,
      'name dataset consuming error lag rejected partitions { offset } rejects { partition offset reason text }',
    );
    expect(source).toMatchObject({ name: 'calls', dataset: 'Call', consuming: true, error: null, lag: 0, rejected: 5 });
    expect(source.partitions.map(({ offset }) => offset)).toEqual([7, 1000, 0, 0]);
    expect(source.rejects.reverse()).toMatchObject([
      { partition: 0, offset: 1, text: '{"id":', reason: expect.stringContaining('not valid JSON') },
      { offset: 2, reason: expect.stringMatching(/^t: .*closed/) },
      { offset: 3, reason: expect.stringContaining('"soon"') },
      { offset: 4, reason: expect.stringContaining('schema registry') },
      { offset: 5, reason: expect.stringContaining('not an object') },
    ]);
    const metrics = await (await fetch(`${server.url}/metrics`)).text();
    for (const line of ['lag{L,partition="0"} 0', 'rejected_total{L,partition="0"} 5', 'duplicates_total{L} 1'])
      expect(metrics).toContain(`tallyql_kafka_${line.replace('L', 'dataset="Call",source="calls"')}\n`);
    const documented = readFileSync(new URL('../../docs/operating.md', import.meta.url), 'utf8');
    expect(new Set(metrics.match(/tallyql_kafka_\w+/g))).toEqual(new Set(documented.match(/tallyql_kafka_\w+/g)));
    expect(server.stderr).not.toContain('soon');
    expect((await server.stop()).status).toBe(0);
  });

  test(
    `${KILLS} kills leave the exact total`,
    () => killWhileConsuming({ shell: new Shell(), kafka, topic: 'kills', kills: KILLS, servers: 1 }),
    60_000 + KILLS * 5000,
  );

  test('says what the broker deleted unread, reads the other partitions, and goes on only when told to', async () => {
    const shell = new Shell();
    const first = await shell.serve(['--kafka', kafka.address('gaps')]);
    await eventually(async () => expect((await sourceOf(first, 'consuming')).consuming).toBe(true));
    await first.stop();
    const padding = () => ({ padding: randomBytes(50_000).toString('hex') });
    await kafka.produce('gaps', plain(80, padding), { partition: 2 });
    await kafka.produce('gaps', plain(3), { partition: 0 });
    const halted = await shell.serve(['--kafka', kafka.address('gaps')]);
    await untilError(halted, /^Kafka deleted the offsets 0 to \d+ of partition 2 .* \?skipMissing=true\.$/);
    const missed = Number((await sourceOf(halted, 'error')).error.match(/up to (\d+) messages/)[1]);
    await untilTotal(halted, 3);
    expect(await (await fetch(`${halted.url}/metrics`)).text()).toMatch(/^tallyql_kafka_failing{.*} 1$/m);
    await halted.stop();
    const skipping = await shell.serve(['--kafka', kafka.address('gaps', '?skipMissing=true')]);
    await untilTotal(skipping, 83 - missed);
    expect(await sourceOf(skipping, 'error rejects { offset reason }')).toEqual({
      error: null,
      rejects: [{ offset: 0, reason: expect.stringContaining(`up to ${missed} messages went uncounted`) }],
    });
  });

  test('logs in over TLS, reconnects, and refuses the offsets of another cluster', async () => {
    const shell = new Shell();
    const single = await MockKafka.start();
    const proxy = await startSecureProxy(single, shell.folder);
    onTestFinished(() => single.stop());
    onTestFinished(proxy.stop);
    const serve = (query, KAFKA_PASSWORD) =>
      shell.serve(['--kafka', `kafka://127.0.0.1:${proxy.port}/safe?sasl=plain&${query}`], {
        env: { KAFKA_USERNAME: 'meter', KAFKA_PASSWORD },
      });
    await single.produce('safe', plain(10));
    for (const [query, password, error] of [
      ['tls=true', 'secret', /self-signed certificate/],
      [`ca=${proxy.cert}`, 'wrong', /^Kafka refuses the login .*Invalid username or password/],
    ]) {
      const refused = await serve(query, password);
      await untilError(refused, error);
      expect(await sourceOf(refused, 'consuming lag')).toEqual({ consuming: false, lag: null });
      expect((await refused.stop()).status).toBe(0);
    }
    const server = await serve(`ca=${proxy.cert}`, 'secret');
    await untilTotal(server, 10);
    proxy.cut();
    await single.produce('safe', plain(5));
    await untilTotal(server, 15);
    expect((await server.stop()).stderr).not.toContain('secret');
    await untilError(await shell.serve(['--kafka', kafka.address('safe')]), /those of the cluster .* add \?name=/);
  });
});
