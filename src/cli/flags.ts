import { type Command, InvalidArgumentError, Option } from 'commander';
import { suggest } from '../model/suggestion.js';
import { parseDuration } from '../model/time.js';

/** A flag that can also be given as `TALLYQL_<NAME>`. */
export function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const variable = `TALLYQL_${option.name().replaceAll('-', '_').toUpperCase()}`;
  // Compose files and CI set a variable to nothing in order to leave it out.
  if (process.env[variable] === '') delete process.env[variable];
  return option.env(variable);
}

/** Commander takes any value of a switch's variable as on, even "false". */
export function addSwitch(command: Command, flags: string, description: string): Command {
  const option = flag(flags, description);
  const isOff = /^(0|false|no|off)$/i.test(process.env[option.envVar as string] ?? '');
  return command
    .addOption(option)
    .on(`optionEnv:${option.name()}`, () => command.setOptionValue(option.attributeName(), !isOff));
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const number = /^\d[\d_]*(e\d+)?$|^\d{1,3}(,\d{3})+$/i.test(text) ? Number(text.replace(/[_,]/g, '')) : Number.NaN;
    if (number >= min && number <= max) return number;
    throw new InvalidArgumentError(
      `Give a whole number from ${min} ${max === Number.MAX_SAFE_INTEGER ? 'up' : `to ${max}`}.`,
    );
  };
}

export function seconds(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number of seconds above 0.');
}

export function duration(text: string): number {
  try {
    return parseDuration(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

/** Any letter case will do. The result is in capitals, as in the API. */
export function oneOf(...choices: string[]): (text: string) => string {
  return (text) => {
    if (choices.includes(text.toLowerCase())) return text.toUpperCase();
    throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.${suggest(text, choices)}`);
  };
}

export function list(text: string): string[] {
  return text.split(',').map((item) => item.trim());
}

/** For a flag that may be repeated. */
export function growingList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...list(text)];
}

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

export function withExample(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExample:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
