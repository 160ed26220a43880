import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { eventually, HEADER, rows, Shell, scratchIn } from '../support/cli.js';

async function serving() {
  const shell = new Shell();
  const server = await shell.serve();
  shell.env.TALLYQL_URL = server.url;
  return { shell, server };
}

test('files, big or known, load through a server, and the other commands work through it too', async () => {
  const { shell, server } = await serving();
  const big = shell.file('big.csv', HEADER + '1000,2,2\n'.repeat(1_200_000));
  const packed = shell.file('a.csv.gz', gzipSync(HEADER + rows(0, 5)));
  expect(await shell.output(['load', big, packed])).toMatch(/^Added 1,200,005 events/);
  const small = shell.file('b.csv', HEADER + rows(5, 8));
  expect(JSON.parse(await shell.output(['load', big, small, packed, '--json']))).toMatchObject({
    events: 3,
    skipped: [big, packed],
  });
  expect(await shell.output(['compact'])).toBe('Event is compacted. Events: 1,200,008. Segments: 1.\n');
  const [total, schema, csv, badFilter, local] = await Promise.all([
    shell.total('--url', `${server.url}/graphql`),
    shell.output(['print-schema']),
    shell.output(['export', '--where', '{ userId: { eq: 1 } }', '--from', '7', '--to', '2000', '--format', 'csv']),
    shell.refusal(['export', '--where', '{ nope: { eq: 1 } }']),
    shell.refusal(['export', '--data', 'elsewhere']),
  ]);
  expect(total).toBe(1_200_008);
  expect(schema).toContain('input EventFilter');
  expect(csv).toBe('timestamp,userId,serviceId,__count\n1970-01-01T00:00:07.000Z,1,1,1\n');
  expect(badFilter).toContain('nope');
  expect(local).toMatch(/^There is no store in elsewhere/);
});

test('errors reach the sender, and an early load resumes only if its published part is unchanged', async () => {
  const { shell, server } = await serving();
  const load = ['load', 'a.csv', '--publish', 'early', '--publish-every', '10'];
  shell.file('a.csv', `${HEADER}${rows(0, 25)}soon,1,1\n${'1,1,1\n'.repeat(3_000_000)}`);
  const { status, stderr } = await shell.run(load);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/published 20 events[\s\S]*a\.csv, line 27: /)]);
  shell.file('a.csv', HEADER + rows(1, 26));
  expect(await shell.refusal(load)).toMatch(/first 20 rows of a\.csv .* have changed/);
  shell.file('a.csv', `${HEADER}${rows(0, 25)}soon,1,1\n`);
  await shell.output([...load, '--rejects', 'bad']);
  expect(JSON.parse(shell.read('bad')).line).toBe(27);
  expect(await server.total()).toBe(25);
});

test('a sender that leaves publishes nothing, and a pipe publishes on a timer until its server dies', async () => {
  const { shell, server } = await serving();
  const states = async () => (await server.query('{ loads { state } }')).loads.map(({ state }) => state);
  const atomic = shell.start(['load', '-']);
  atomic.child.stdin.write(HEADER + rows(100, 200));
  const early = shell.start(['load', '-', '--publish', 'early']);
  early.child.stdin.write(HEADER + rows(0, 30));
  await eventually(async () => expect([await server.total(), await states()]).toEqual([30, ['RUNNING', 'RUNNING']]));
  expect((await atomic.stop('SIGINT')).status).toBe(130);
  await eventually(async () => expect(await states()).toContain('CANCELLED'));
  await server.stop('SIGKILL');
  expect(await early.ended).toMatchObject({ status: 1, stderr: expect.stringContaining('No answer from') });

  const restarted = await shell.serve();
  expect(scratchIn(shell.dataDir)).toEqual([]);
  expect((await restarted.query('{ loads { state } }')).loads).toContainEqual({ state: 'FAILED' });
  const input = HEADER + rows(0, 50);
  expect(await shell.output(['load', '-', '--url', restarted.url], { input })).toMatch(
    /^Added 20 events.* 30 duplicates/,
  );
  expect(await restarted.total()).toBe(50);
});
