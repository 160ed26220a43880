// `tallyql inspect`: infers a dataset definition from a file.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { readFirstFile } from '../../sources/infer/first-file.js';
import { inspectInput } from '../../sources/infer/inspect.js';
import { findInputs } from '../../sources/io/inputs.js';
import { badInput } from '../../util/errors.js';
import { withExample } from '../flags/flags.js';
import { addLimitFlags, limitsOf } from '../flags/limit-flags.js';
import { addReadingFlags, type LoadFlags } from '../flags/load-flags.js';
import { ignoreStoreFlags } from '../flags/store-flags.js';
import { interruption } from '../interrupt.js';

async function inspect(file: string, flags: Pick<LoadFlags, 'encoding' | 'records' | 'sheet'>): Promise<void> {
  const inputs = await findInputs([file]);
  const signal = interruption();
  const scratchDir = await mkdtemp(join(tmpdir(), 'tallyql-inspect-'));
  try {
    const { encoding, records, sheet } = flags;
    const options = { encoding, records, sheet, limits: limitsOf(flags), scratchDir, signal };
    const inspected = await readFirstFile(inputs, options, (input) => inspectInput(input, options));
    if (!inspected)
      throw badInput(`${file}: It holds only files that describe data, such as manifests. Name one with events.`);
    console.log(inspected.sdl.trimEnd());
  } finally {
    await rm(scratchDir, { recursive: true, force: true });
  }
}

export function inspectCommand(): Command {
  const command = new Command('inspect')
    .description('print a dataset definition that fits a file')
    .argument('<file>', 'a file, or - for standard input; of a folder, a glob or an archive, the first');
  ignoreStoreFlags(command);
  addLimitFlags(command, ['decompressedBytes', 'rowGroupBytes', 'workbookBytes']);
  return withExample(addReadingFlags(command), 'tallyql inspect flights.csv > flights.graphql').action(inspect);
}
