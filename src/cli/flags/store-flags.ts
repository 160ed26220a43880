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

/** A script's unset variable must not quietly select another store. */
function filled(text: string): string {
  if (text !== '') return text;
  throw new InvalidArgumentError('It is empty. Give a value, or drop the flag.');
}

const PLACES = ['url', 'store', 'data'] as const;

/** A flag that says where to work wins over a variable that says otherwise. Among variables, the order above does. */
function settlePlace(command: Command): void {
  const isFlag = (name: string): boolean => command.getOptionValueSource(name) === 'cli';
  const flags = command.opts<StoreFlags>();
  const given = PLACES.filter(isFlag);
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
    .addOption(flag('--data <dir>', "the store's folder").argParser(filled).default('./tallyql-data'))
    .addOption(flag('--store <url>', 'a MongoDB database to use in place of a folder').argParser(filled))
    .hook('preAction', settlePlace);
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
      .addOption(flag('--url <url>', 'work through this running server').argParser(filled))
      .addOption(flag('--token <token>', 'the token for that server'));
  }
  return command;
}

/** For a command that opens no store, but takes the flags that scripts pass to every command. */
export function ignoreStoreFlags(command: Command): void {
  for (const option of addStoreFlags(command).options) option.hideHelp();
}
