// `tallyql load`: loads files into a store, locally or through a server.
import { Command } from 'commander';
import { findInputs } from '../../sources/io/inputs.js';
import { addSwitch, flag, oneOf, wholeNumber, withExample } from '../flags/flags.js';
import { addLimitFlags, LOAD_LIMITS } from '../flags/limit-flags.js';
import { addLoadFlags, engineSize, type LoadFlags } from '../flags/load-flags.js';
import { addStoreFlags } from '../flags/store-flags.js';
import { interruption } from '../interrupt.js';
import { describeResult, FileLoad, localLoader } from '../loading.js';
import { withStore } from '../open-store.js';
import { remoteOf } from '../remote.js';
import { loadRemotely } from '../remote-load.js';

async function load(files: string[], flags: LoadFlags & { readonly json?: boolean }): Promise<void> {
  const remote = remoteOf(flags);
  const inputs = await findInputs(files);
  const stopped = interruption();
  const fileLoad = new FileLoad(inputs, flags, stopped);
  const result = remote
    ? await loadRemotely(remote, fileLoad, flags, stopped)
    : await withStore(
        flags,
        {
          ...engineSize(flags),
          isPreview: flags.dryRun,
          infer: fileLoad.infer,
        },
        (engine, dataset) => fileLoad.run(localLoader(engine, dataset)),
      );
  console.log(
    flags.json ? JSON.stringify({ ...result, version: String(result.version) }) : describeResult(result, flags),
  );
}

export function loadCommand(): Command {
  const command = new Command('load')
    .description('load CSV, JSON, Parquet, workbooks, access logs or archives of them')
    .argument('<files...>', 'files, folders, globs, s3://bucket/prefix, or - for standard input');
  addLoadFlags(addStoreFlags(command))
    .addOption(flag('--publish <when>', 'atomic or early (default: atomic)').argParser(oneOf('atomic', 'early')))
    .addOption(flag('--publish-every <rows>', 'with --publish early, the rows in each part').argParser(wholeNumber(1)))
    .addOption(flag('--replace <from/to>', 'swap the events of this time range for those of the files'))
    .addOption(
      flag('--expect-removed <n>', 'with --replace or --amend, fail unless this many events would go').argParser(
        wholeNumber(0),
      ),
    )
    .addOption(flag('--key <key>', 'make a retry add nothing; a new key loads a known file again'));
  addSwitch(command, '--amend', 'put each event in the place of the stored one with its id, or add it');
  addSwitch(command, '--dry-run', 'read and count, but change nothing');
  addSwitch(command, '--json', 'print the result as JSON');
  return withExample(
    addLimitFlags(command, LOAD_LIMITS),
    'tallyql load events.csv',
    'tallyql load fixed.csv --replace 2024-05-01/2024-05-02',
  ).action(load);
}
