import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describeProgress } from '../../src/cli/progress-bar.js';
import { eventually, HEADER, rows, Shell, scratchIn } from '../support/cli.js';
import { dataset } from '../support/server.js';

test('a bad row stops a load, --rejects sets it aside, and a rerun keeps that list', async () => {
  const shell = new Shell();
  const text = `${HEADER}${rows(0, 3)}3,x,1\n`;
  const file = shell.file('a.csv', text);
  expect(await shell.refusal(['load', file])).toMatch(/^a\.csv, line 5: column "userId": "x" is not a whole number/);
  shell.file('bad', 'stale\n');
  const { stdout, stderr } = await shell.run(['load', file, '--rejects', 'bad']);
  expect(stdout).toBe('Added 3 events in 1 segment, with 1 bad row set aside in bad.\n');
  expect(stderr).toMatch(/^publishing \[#+\.*\] \d+% 3 events/m);
  expect(stderr).not.toContain('\u001b');
  const again = await shell.run(['load', '-', '--rejects', 'bad', '--json'], { input: text });
  expect(JSON.parse(again.stdout)).toMatchObject({ events: 0, skipped: ['standard input'] });
  expect(again.stderr).toContain('standard input is already loaded');
  const env = { TALLYQL_REJECTS: 'bad', TALLYQL_JSON: 'false', TALLYQL_KEY: '' };
  expect(await shell.output(['load', file], { env })).toBe(
    'Added 0 events in 0 segments, skipping 1 file already loaded.\n',
  );
  expect(JSON.parse(shell.read('bad'))).toMatchObject({ line: 5, text: '3,x,1' });
});

test('a late row that breaks an inferred type names the line to change, and the changed definition loads it', async () => {
  const shell = new Shell();
  const file = shell.file('a.csv', `time,siteId\n${'1714564800,12345\n'.repeat(140_000)}1714564800,A7\n`);
  expect(await shell.refusal(['load', file])).toMatch(/line 140002: column "siteId": "A7".*`siteId: Int`/);
  const schema = shell.file(
    'a.graphql',
    (await shell.output(['inspect', file])).replace('siteId: Int', 'siteId: String'),
  );
  expect(await shell.output(['load', file, '--schema', schema])).toMatch(/^Added 140,001 events/);
  expect(await shell.output(['print-schema'])).toContain('siteId: StringFilter');
});

test('a dry run and print-schema try a definition out, and the store does not keep it', async () => {
  const shell = new Shell();
  const definition = (retention) => dataset('userId: Int plan: ID', `@dataset(retention: "${retention}")`);
  const file = shell.file('a.csv', HEADER + rows(0, 3));
  const [long, short] = ['P36000D', 'P1D'].map((retention) => shell.file(retention, definition(retention)));
  await shell.output(['load', file, '--schema', shell.file('first', dataset('userId: Int'))]);
  const dryRun = ['load', file, '--key', 'again', '--dry-run', '--schema', long];
  expect(await shell.output(dryRun)).toBe('Dry run: it would add 3 events.\n');
  expect(await shell.output(['print-schema', '--schema', short])).toContain('plan: IDFilter');
  expect(await shell.output(['print-schema'])).not.toContain('plan: IDFilter');
  expect((await shell.run(['compact', '--schema', short])).stderr).toContain('The retention of Event dropped 3 events');
});

test('a first load that fails, or a dry run, leaves no store that would answer zero', async () => {
  const shell = new Shell();
  for (const [flags, status] of [
    [[shell.file('bad.csv', `${HEADER}never,1,1\n`)], 1],
    [[shell.file('good.csv', HEADER + rows(0, 3)), '--dry-run'], 0],
  ]) {
    expect(await shell.run(['load', ...flags, '--data', 'new'])).toMatchObject({ status });
    expect(existsSync(join(shell.folder, 'new'))).toBe(false);
  }
});

test('an open pipe publishes on a timer, and resumes after SIGKILL', async () => {
  const shell = new Shell();
  const schema = shell.file('a.graphql', 'type Event @dataset { timestamp: Timestamp! userId: Int serviceId: Int }');
  const load = shell.start(['load', '-', '--publish', 'early', '--schema', schema]);
  load.child.stdin.write(HEADER + rows(0, 30));
  await eventually(() => expect(load.stderr).toContain('Partitioning on'));
  await load.stop('SIGKILL');
  const { events, duplicates } = JSON.parse(
    await shell.output(['load', '-', '--json'], { input: HEADER + rows(0, 50) }),
  );
  expect(events + duplicates).toBe(50);
  expect(await shell.total()).toBe(50);
});

test('Ctrl-C ends a load of a silent named pipe, and leaves no scratch', async () => {
  const shell = new Shell();
  execFileSync('mkfifo', [join(shell.folder, 'pipe')]);
  const schema = shell.file('a.graphql', 'type Event @dataset { timestamp: Timestamp! }');
  const load = shell.start(['load', 'pipe', '--schema', schema]);
  const pipe = await open(join(shell.folder, 'pipe'), 'w');
  await pipe.write(HEADER + rows(0, 30));
  expect(scratchIn(shell.dataDir)).toHaveLength(1);
  expect((await load.stop('SIGINT')).stderr).toBe('Stopped by SIGINT.\n');
  await pipe.close();
  expect(scratchIn(shell.dataDir)).toEqual([]);
});

test('progress shows the phase and the rate, and the time left where the size is known', () => {
  const progress = { phase: 'reading', eventsRead: 5000 };
  expect(describeProgress({ ...progress, share: 0.25 }, 2000)).toBe(
    'reading    [#####...............] 25% 5,000 events, 2,500/s, 6 s left',
  );
  expect(describeProgress(progress, 2000)).toBe('reading    5,000 events, 2,500/s');
});
