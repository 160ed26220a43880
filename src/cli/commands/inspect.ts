// `tallyql inspect`: infers a dataset definition from a file.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { inspectInput } from '../../sources/infer/inspect.js';
import { findInputs } from '../../sources/io/inputs.js';
import { withExample } from '../flags/flags.js';
import { addLimitFlags, limitsOf } from '../flags/limit-flags.js';
import { encodingFlag } from '../flags/load-flags.js';
import { ignoreStoreFlags } from '../flags/store-flags.js';
import { interruption } from '../interrupt.js';

async function inspect(file: string, flags: { readonly encoding?: string }): Promise<void> {
  const [input] = await findInputs([file]);
  const signal = interruption();
  const scratchDir = await mkdtemp(join(tmpdir(), 'tallyql-inspect-'));
  try {
    const { sdl } = await inspectInput(input, {
      encoding: flags.encoding,
      limits: limitsOf(flags),
      scratchDir,
      signal,
    });
    console.log(sdl.trimEnd());
  } finally {
    await rm(scratchDir, { recursive: true, force: true });
  }
}

export function inspectCommand(): Command {
  const command = new Command('inspect')
    .description('print a dataset definition that fits a file')
    .argument('<file>', 'a file, or - for standard input; of a folder or glob, the first');
  ignoreStoreFlags(command);
  addLimitFlags(command, ['decompressedBytes', 'rowGroupBytes']);
  return withExample(command.addOption(encodingFlag()), 'tallyql inspect flights.csv > flights.graphql').action(
    inspect,
  );
}
