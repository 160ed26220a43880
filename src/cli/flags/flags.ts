// Helpers for defining flags and parsing their values.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../../model/time/time.js';
import { suggest } from '../../util/suggestion.js';

/** A flag that can also be given as `TALLYQL_<NAME>`. */
export function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const variable = `TALLYQL_${option.name().replaceAll('-', '_').toUpperCase()}`;
  // Compose files and CI set a variable to the empty string to mean unset.
  if (process.env[variable] === '') delete process.env[variable];
  return option.env(variable);
}

/** Adds a boolean flag. Commander alone would treat any value of its environment variable as true, even "false". */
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

/** Parses a choice in any letter case, and returns it in upper case to match the API's enums. */
export function oneOf(...choices: string[]): (text: string) => string {
  return (text) => {
    if (choices.includes(text.toLowerCase())) return text.toUpperCase();
    throw new InvalidArgumentError(`Choose from ${choices.join(', ')}.${suggest(text, choices)}`);
  };
}

export function list(text: string): string[] {
  return text.split(',').map((item) => item.trim());
}

/** Parses a comma-separated flag that may be repeated. */
export function repeatableList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...list(text)];
}

export function withExample(command: Command, ...examples: string[]): Command {
  return command.addHelpText('after', `\nExample:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
