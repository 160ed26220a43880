// A plain install in a clone, with the Node and the npm that are on the PATH. A compile of RocksDB would fail it.
import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { HEADER, rows } from '../support/cli.js';
import { makeClone, sh } from './support.js';

test(`npm ci needs no variable on Node ${process.version}, and gives a product that counts`, async () => {
  const clone = await makeClone();
  onTestFinished(() => rmSync(clone, { recursive: true }));
  await sh(clone, 'npm ci --engine-strict');
  const commands = `printf %s "$EVENTS" | node dist/cli/main.js load -; node dist/cli/main.js query '{ getCount { total } }'`;
  expect(await sh(clone, commands, { EVENTS: HEADER + rows(0, 50) })).toMatch(/"total": ?50\b/);
});
