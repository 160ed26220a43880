// `tallyql token`: issues a signed token with the given scopes, pin and expiry.
import { Command, InvalidArgumentError, Option } from 'commander';
import { type PinValue, SCOPES, type TokenScope } from '../../engine/auth/grant.js';
import { parseDuration, timeFromIso, UNIT_MS } from '../../model/time/time.js';
import { badInput } from '../../util/errors.js';
import { addSecretFlags, readSecret, type SecretFlags } from '../flags/access-flags.js';
import { flag, withExample } from '../flags/flags.js';
import { ignoreStoreFlags } from '../flags/store-flags.js';

const LIFETIME_DAYS_DEFAULT = 30;
const NAME = /^[A-Za-z_]\w*$/;
const DURATION_UNITS: readonly [RegExp, number][] = [
  [/^(s|secs?|seconds?)?$/, UNIT_MS.SECOND],
  [/^(m|mins?|minutes?)$/, UNIT_MS.MINUTE],
  [/^(h|hrs?|hours?)$/, UNIT_MS.HOUR],
  [/^(d|days?)$/, UNIT_MS.DAY],
  [/^(w|weeks?)$/, 7 * UNIT_MS.DAY],
  [/^(y|years?)$/, 365 * UNIT_MS.DAY],
];
/** An amount this large is probably a Unix time given by mistake. As a duration, it would last for decades. */
const BARE_SECONDS_MAX = 1e9;

type PinList = [name: string, value: PinValue][];

interface TokenFlags extends SecretFlags {
  readonly scope?: TokenScope[];
  readonly pin?: PinList;
  /** In milliseconds since 1970, or Infinity for never. */
  readonly expires?: number;
  readonly subject?: string;
}

function scopes(text: string, earlier: TokenScope[] = []): TokenScope[] {
  const named: string[] = text.toLowerCase().match(/[^\s,]+/g) ?? [];
  const known = SCOPES.filter((scope) => named.includes(scope));
  if (known.length > 0 && known.length === new Set(named).size) return [...new Set([...earlier, ...known])];
  throw new InvalidArgumentError(`Choose from ${SCOPES.join(', ')}.`);
}

function pinsFromJson(text: string): PinList {
  try {
    const entries: PinList = Object.entries(JSON.parse(text));
    const isExact = (value: unknown): boolean =>
      typeof value === 'number' ? Number.isSafeInteger(value) : value === null || typeof value !== 'object';
    if (entries.length > 0 && entries.every(([, value]) => isExact(value))) return entries;
  } catch {
    // Invalid JSON gets the error below.
  }
  throw new InvalidArgumentError('Give each dimension one value, and a large number in quotes, as in {"userId": 5}.');
}

/** Values stay as text, for each dataset to parse by type: `007` is 7 for an Int and "007" for a String. */
function pinsFromPairs(text: string): PinList {
  return text.split(/,\s*(?=\w+\s*=)/).map((pair) => {
    const [, name, value] = /^\s*(\w+)\s*=\s*(\S.*)$/s.exec(pair) ?? [];
    // An empty value is most likely a script's unset variable.
    if (name === undefined) throw new InvalidArgumentError('Write it like userId=5.');
    return [name, value === 'null' ? null : value];
  });
}

function pins(text: string, earlier: PinList = []): PinList {
  const all = [...earlier, ...(text.trimStart().startsWith('{') ? pinsFromJson(text) : pinsFromPairs(text))];
  if (new Set(all.map(([name]) => name)).size === all.length && all.every(([name]) => NAME.test(name))) return all;
  throw new InvalidArgumentError('Name each dimension once, with one value.');
}

function readExpiry(text: string): number | undefined {
  if (/^never$/i.test(text)) return Infinity;
  if (/^p/i.test(text)) return Date.now() + parseDuration(text.toUpperCase());
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text) ?? [];
  if (amount === undefined) return timeFromIso(text);
  const unitMs = DURATION_UNITS.find(([spelling]) => spelling.test(unit))?.[1];
  return unitMs && Number(amount) < BARE_SECONDS_MAX ? Date.now() + Number(amount) * unitMs : undefined;
}

function expiry(text: string): number {
  try {
    const expiresMs = readExpiry(text);
    if (expiresMs !== undefined && expiresMs > Date.now())
      return expiresMs < Date.UTC(10_000, 0) ? expiresMs : Infinity;
  } catch {
    // The error below lists all accepted forms.
  }
  throw new InvalidArgumentError(
    'Give a duration such as P30D, 30d or 12h, a future date such as 2099-01-01, or never.',
  );
}

async function token(flags: TokenFlags): Promise<void> {
  const secret = await readSecret(flags);
  if (secret === undefined)
    throw badInput("A token needs the server's secret. Set TALLYQL_JWT_SECRET, or give --jwt-secret-file.");
  const { issueToken } = await import('../../server/auth/tokens.js');
  const { scope = ['read'], pin, subject, expires = Date.now() + LIFETIME_DAYS_DEFAULT * UNIT_MS.DAY } = flags;
  const expiresMs = Number.isFinite(expires) ? expires : undefined;
  console.log(await issueToken(secret, { scopes: scope, pins: pin && Object.fromEntries(pin), expiresMs, subject }));
}

export function tokenCommand(): Command {
  const command = new Command('token').description('print a token for a server that has a secret');
  ignoreStoreFlags(command);
  addSecretFlags(command)
    .addOption(flag('--scope <scopes>', 'any of read, write and admin (default: read)').argParser(scopes))
    .addOption(
      // Not `flag()`, which ignores an empty variable. An empty pin must fail, or the token would be unrestricted.
      new Option('--pin <name=value>', 'confine it to the events with this value; may be repeated')
        .env('TALLYQL_PIN')
        .argParser(pins),
    )
    .addOption(
      flag('--expires <when>', `a duration, a date or never (default: P${LIFETIME_DAYS_DEFAULT}D)`).argParser(expiry),
    )
    .addOption(flag('--subject <name>', "what the server's log calls its holder"));
  return withExample(command, 'tallyql token --scope read,write --pin userId=5 --expires P30D').action(token);
}
