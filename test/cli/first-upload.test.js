// A server whose store is new infers a dataset from its first upload, as a new folder does.
import { expect, test } from 'vitest';
import { eventually, Shell } from '../support/cli.js';
import { subscribe } from '../support/server.js';

const SALES = 'soldAt,shop,price\n2024-05-01T10:00:00Z,north,1.50\n2024-05-02T10:00:00Z,south,2.25\n';
const BY_SHOP = '{ getCount(shop: "north") { total } }';
const BY_USER = '{ getCount(userId: 1) { total } }';
const withoutProgress = (run) => ({ ...run, stderr: run.stderr.replaceAll(/^.*\] +\d+%.*\n/gm, '') });

test('it says and stores what a new folder would, after a kill, a dry run and a failure that change nothing', async () => {
  const shell = new Shell();
  const file = shell.file('sales.csv', SALES);
  const [killed, offline] = await Promise.all([shell.serve(), shell.run(['load', file, '--data', 'offline'])]);
  // More than a sample, so that inference need not wait for the pipe.
  const lines = `2024-05-01T10:00:00Z,${'north'.repeat(40)},1.50\n`.repeat(12_000);
  shell.start(['load', '-', '--url', killed.url]).child.stdin.write(SALES + lines);
  await eventually(async () => expect(await killed.query(BY_SHOP)).toEqual({ getCount: { total: 0 } }));
  await killed.stop('SIGKILL');

  const server = await shell.serve();
  const url = ['--url', `${server.url}/`];
  const watching = await subscribe(`${server.url}/graphql`, 'subscription { watchCount { total } }');
  await watching.next();

  const [dryRun, failure] = await Promise.all([
    shell.output(['load', file, '--dry-run', ...url]),
    shell.refusal(['load', '-', '--partition-on', 'nope', ...url], { input: 'at,city\n2024-05-01T10:00:00Z,Oslo\n' }),
  ]);
  expect([dryRun, failure]).toEqual(['Dry run: it would add 2 events.\n', expect.stringContaining('nope')]);
  expect(await watching.next()).toBeUndefined();
  expect(await server.query(BY_USER)).toEqual({ getCount: { total: 0 } });

  expect(withoutProgress(await shell.run(['load', file, ...url]))).toEqual(withoutProgress(offline));
  expect(offline.stderr).toContain('its dataset is inferred from sales.csv');
  expect(await server.query(BY_SHOP)).toEqual({ getCount: { total: 1 } });
  expect((await server.stop()).status).toBe(0);
  expect(await (await shell.serve()).query(BY_SHOP)).toEqual({ getCount: { total: 1 } });
});
