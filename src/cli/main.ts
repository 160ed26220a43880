#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { TallyError } from '../model/errors.js';
import { compactCommand } from './commands/compact.js';
import { demoCommand } from './commands/demo.js';
import { exportCommand } from './commands/export.js';
import { inspectCommand } from './commands/inspect.js';
import { loadCommand } from './commands/load.js';
import { printSchemaCommand } from './commands/print-schema.js';
import { queryCommand } from './commands/query.js';
import { serveCommand } from './commands/serve.js';
import { Interrupted } from './interrupt.js';
import { tell } from './output.js';

const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const program = new Command('tallyql').description(description).version(version);
const commands = [
  serveCommand,
  loadCommand,
  inspectCommand,
  queryCommand,
  exportCommand,
  compactCommand,
  printSchemaCommand,
  demoCommand,
];
for (const command of commands) program.addCommand(command());

// A reader that has had enough, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof TallyError)) throw error;
  tell(error.message);
  process.exitCode = error instanceof Interrupted ? error.exitCode : 1;
}
// A load that stopped early may still be waiting for standard input.
if (process.argv.includes('-')) process.stdin.destroy();
