import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, Shell } from '../support/cli.js';

test('serve infers a dataset, explains a busy port and a locked store, stops cleanly, and restarts without counting twice', async () => {
  const shell = new Shell();
  const file = shell.file('calls.csv', 'When,Region,Cost Total\n2024-05-01,EU,3\n2024-05-02,NA,4\n');
  const server = await shell.serve([file]);
  expect(server.stderr).toContain('costTotal: Long @measure');
  expect(await server.query('{ getCount(region: "NA") { sum { costTotal } } }')).toEqual({
    getCount: { sum: { costTotal: 4 } },
  });
  const [busy, locked] = await Promise.all([
    shell.run(['serve', '--data', 'other', '--port', new URL(server.url).port]),
    shell.run(['load', file]),
  ]);
  expect(busy).toMatchObject({ status: 1, stderr: expect.stringMatching(/^Port \d+ .* --port\.\n$/) });
  expect(locked).toMatchObject({ status: 1, stderr: expect.stringMatching(/^The store .* is in use.* --url.*\n$/) });
  expect(await server.stop()).toMatchObject({ status: 0, stdout: '' });
  expect(await (await shell.serve([file])).total()).toBe(2);
});

test('demo serves generated events, and removes its store on Ctrl-C', async () => {
  const shell = new Shell();
  const temporary = join(shell.folder, 'tmp');
  mkdirSync(temporary);
  const server = await shell.serve([], { command: 'demo', env: { TMPDIR: temporary } });
  expect(await server.total()).toBe(200_000);
  const { getCount } = await server.query(
    '{ getCount(userId: 5, serviceId: 2, timestampFrom: 0, timestampTo: 5) { total } }',
  );
  expect(getCount.total).toBeGreaterThan(0);
  const usage = async () => (await server.query('{ datasetUsage { total first last } }')).datasetUsage;
  const { total, first, last } = await usage();
  expect(Math.round((Date.parse(last) - Date.parse(first)) / 86_400_000)).toBe(90);
  await eventually(async () => expect((await usage()).total).toBeGreaterThan(total));
  expect(readdirSync(temporary)).toHaveLength(1);
  expect((await server.stop('SIGINT')).status).toBe(0);
  expect(readdirSync(shell.folder, { recursive: true })).toEqual(['tmp']);
});
