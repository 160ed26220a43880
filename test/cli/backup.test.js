import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Shell } from '../support/cli.js';
import { startServer } from '../support/server.js';

test('a running server is verified and backed up, and the copy is restored from a file or a pipe', async () => {
  const { store, origin } = await startServer();
  await store.ingest([{ timestamp: 1 }, { timestamp: 2 }]);
  const shell = new Shell();
  const { status, stdout, stderr } = await shell.script(`
    tallyql verify --url ${origin}
    tallyql backup a.backup --url ${origin}
    tallyql restore a.backup
    tallyql backup - | tallyql restore - --data copy
    tallyql backup a.backup`);
  expect(stdout.match(/Events: 2\./g)).toHaveLength(3);
  expect([status, stderr]).toEqual([1, 'a.backup already exists. Name a new file for the backup.\n']);
  expect(readdirSync(shell.folder).sort()).toEqual(['a.backup', 'copy', 'tallyql-data']);
});
