// `tallyql restore`: creates a store from a backup, and verifies it.
import { open } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { Command } from 'commander';
import { restore } from '../../engine/admin/restore.js';
import { badInput } from '../../util/errors.js';
import { withExample } from '../flags/flags.js';
import { addStoreFlags, type StoreFlags } from '../flags/store-flags.js';
import { interruption } from '../interrupt.js';
import { locationOf } from '../open-store.js';
import { tell } from '../output.js';
import { describeVerified } from './verify.js';

async function restoreFrom(file: string, flags: StoreFlags): Promise<void> {
  const refuse = ({ code }: NodeJS.ErrnoException): never => {
    throw badInput(`Cannot read the backup ${file} (${code}). Check its path.`);
  };
  const stopped = interruption();
  const stream = file === '-' ? process.stdin : (await open(file).catch(refuse)).createReadStream();
  const verified = await restore(
    locationOf(flags),
    addAbortSignal(stopped, stream),
    file === '-' ? 'on standard input' : file,
    tell,
  )
    .catch((error) => Promise.reject(stopped.reason ?? error))
    .finally(() => stream.destroy());
  console.log(`The store is restored and verified. ${describeVerified(verified)}`);
}

export function restoreCommand(): Command {
  const command = new Command('restore')
    .description('make a new store from a backup, and verify it')
    .argument('<file>', 'the backup, or - for standard input');
  return withExample(
    addStoreFlags(command, { takesUrl: false, takesSchema: false }),
    'tallyql restore monday.backup --data ./restored',
  ).action(restoreFrom);
}
