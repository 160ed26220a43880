// The flags that say which store, or which server, a command works on.
import { type Command, InvalidArgumentError } from 'commander';
import { flag } from './flags.js';

export interface StoreFlags {
  readonly data: string;
  readonly store?: string;
  readonly schema?: string;
  readonly dataset?: string;
  readonly url?: string;
  readonly token?: string;
}

/** Rejects an empty value, so that a script's unset variable does not silently select another store. */
function nonEmpty(text: string): string {
  if (text !== '') return text;
  throw new InvalidArgumentError('It is empty. Give a value, or drop the flag.');
}

const LOCATION_FLAGS = ['url', 'store', 'data'] as const;

/** Picks the store location. Flags override environment variables, which rank in the order of `LOCATION_FLAGS`. */
function resolveLocation(command: Command): void {
  const isFlag = (name: string): boolean => command.getOptionValueSource(name) === 'cli';
  const flags = command.opts<StoreFlags>();
  const given = LOCATION_FLAGS.filter(isFlag);
  if (given.includes('store') && given.length > 1)
    command.error(`--${given.join(' and --')} name two stores. Give one.`);
  for (const name of ['url', 'store'] as const)
    if (given.length > 0 && !isFlag(name)) command.setOptionValue(name, undefined);
  // The address is not quoted, since it may hold a password.
  for (const name of ['url', 'data'] as const)
    if (/^mongodb(\+srv)?:/.test(flags[name] ?? ''))
      command.error(`--${name} is a MongoDB address. Give it as --store.`);
  if (flags.url !== undefined && flags.schema !== undefined && (isFlag('schema') || !isFlag('url'))) {
    command.error(
      '--schema cannot go with --url, since a server keeps the definitions that it started with. Give it to tallyql serve.',
    );
  }
}

export function addStoreFlags(command: Command, { takesUrl = true, takesSchema = true } = {}): Command {
  command
    .addOption(flag('--data <dir>', "the store's folder").argParser(nonEmpty).default('./tallyql-data'))
    .addOption(flag('--store <url>', 'a MongoDB database to use in place of a folder').argParser(nonEmpty))
    .hook('preAction', resolveLocation);
  if (takesSchema) {
    command
      .addOption(flag('--schema <file>', 'dataset definitions, which the store then keeps'))
      .addOption(
        flag(
          '--dataset <name>',
          "the dataset to work on (default: the only one in --schema, or else the store's first)",
        ),
      );
  }
  if (takesUrl) {
    command
      .addOption(flag('--url <url>', 'work through this running server').argParser(nonEmpty))
      .addOption(flag('--token <token>', 'the token for that server'));
  }
  return command;
}

/** Accepts and hides the store flags on a command that opens no store, since scripts pass them to every command. */
export function ignoreStoreFlags(command: Command): void {
  for (const option of addStoreFlags(command).options) option.hideHelp();
}
