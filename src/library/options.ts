// Validates the library's options at run time, since JavaScript callers get no type checks.
import { resolve } from 'node:path';
import type { EngineOptions } from '../engine/engine.js';
import { MEMORY_MIB_DEFAULT, MEMORY_MIB_MIN, withinMemory } from '../engine/settings.js';
import { LIMITS, type Limit, type Limits } from '../model/limits.js';
import { parseDefinition } from '../model/schema/definition.js';
import { parseDuration } from '../model/time/time.js';
import { needsToken } from '../server/auth/token-options.js';
import { badInput, quote, withErrorPrefix } from '../util/errors.js';
import { suggest } from '../util/suggestion.js';
import type { HandlerOptions, StoreOptions } from './api.js';

/** A predicate for an option's value, and a description of valid values for the error message. */
type Rule = readonly [isValid: (value: unknown) => boolean, expected: string];

const WORKERS_MAX = 256;
const TEXT: Rule = [(value) => typeof value === 'string' && value !== '', 'text that is not empty'];
const SWITCH: Rule = [(value) => typeof value === 'boolean', 'true or false'];
const TEXTS: Rule = [(value) => Array.isArray(value) && value.every(TEXT[0]), 'a list of texts'];

function whole(min: number, max = Infinity): Rule {
  return [
    (value) => Number.isSafeInteger(value) && Number(value) >= min && Number(value) <= max,
    `a whole number from ${min} ${max === Infinity ? 'up' : `to ${max}`}`,
  ];
}

/** The option for a limit is its flag in camel case, because error messages name limits by flag. */
function optionOf({ flag }: Limit): `max${string}` {
  return `max${flag.slice('--max'.length).replace(/-(.)/g, (_, letter) => letter.toUpperCase())}`;
}

const STORE_RULES: Record<string, Rule> = {
  data: TEXT,
  store: TEXT,
  schema: TEXT,
  memoryMb: whole(MEMORY_MIB_MIN),
  workers: whole(1, WORKERS_MAX),
  queryTimeout: [(value) => typeof value === 'number' && value > 0, 'a number of seconds above 0'],
  keyWindow: TEXT,
  importDir: TEXT,
  onError: [(value) => typeof value === 'function', 'a function'],
  ...Object.fromEntries(Object.values<Limit>(LIMITS).map((limit) => [optionOf(limit), whole(1, limit.ceiling)])),
};

const HANDLER_RULES: Record<string, Rule> = {
  prefix: [(value) => typeof value === 'string' && /^(\/[^/?#\s]+)*\/?$/.test(value), 'a path such as /counts'],
  jwtSecret: TEXT,
  jwksUrl: TEXT,
  jwtIssuer: TEXT,
  jwtAudience: TEXT,
  pinClaim: TEXTS,
  requirePin: SWITCH,
  allowUnauthenticated: SWITCH,
  allowHost: TEXTS,
  corsOrigin: TEXTS,
};

/** Rejects unknown keys. An ignored typo would count the wrong events, or leave a setting at its default. */
export function checkNames(given: unknown, known: readonly string[], kind: string, method: string): void {
  if (typeof given !== 'object' || given === null || Array.isArray(given))
    throw badInput(`${method} takes its ${kind}s as an object. Write them in braces.`);
  const name = Object.keys(given).find((candidate) => !known.includes(candidate));
  if (name === undefined) return;
  throw badInput(`${method} has no ${kind} ${quote(name)}.${suggest(name, known) || ` Use ${known.join(', ')}.`}`);
}

function check(options: object, rules: Record<string, Rule>, method: string): void {
  checkNames(options, Object.keys(rules), 'option', method);
  for (const [name, value] of Object.entries(options)) {
    const [isValid, expected] = rules[name];
    // The value is not quoted, since it may be a secret.
    if (value !== undefined && !isValid(value)) throw badInput(`The option ${name} is not valid. Give ${expected}.`);
  }
}

function readKeyWindow(text: string): number {
  return withErrorPrefix('keyWindow', () => parseDuration(text));
}

export function readStoreOptions(options: StoreOptions): EngineOptions {
  check(options, STORE_RULES, 'openStore');
  const { data, store, schema, memoryMb = MEMORY_MIB_DEFAULT, workers, queryTimeout, keyWindow } = options;
  if ((data === undefined) === (store === undefined))
    throw badInput('openStore needs one place. Give either data, a folder, or store, a MongoDB URL.');
  if (data?.includes('://')) throw badInput('The option data is a folder. Give a MongoDB URL as store.');
  const limits = Object.entries<Limit>(LIMITS).map(([name, limit]) => [
    name,
    options[optionOf(limit)] ?? limit.byDefault,
  ]);
  return {
    // Resolved here because the host application may change its working directory later.
    dataDir: resolve(data ?? ''),
    storeUrl: store,
    definitions: { given: schema === undefined ? undefined : parseDefinition(schema, 'schema') },
    ...withinMemory(memoryMb, workers),
    limits: Object.fromEntries(limits) as Limits,
    queryTimeoutMs: queryTimeout && queryTimeout * 1000,
    keyWindowMs: keyWindow === undefined ? undefined : readKeyWindow(keyWindow),
  };
}

export function checkHandlerOptions(options: HandlerOptions): void {
  check(options, HANDLER_RULES, 'createHandler');
  // The handler cannot tell where its server listens, so an unset secret must not silently disable authentication.
  if (needsToken(options) || options.allowUnauthenticated) return;
  throw badInput(
    'Without a secret, anyone who can reach the handler could read and change the data. ' +
      'Give jwtSecret to require tokens, or allowUnauthenticated: true if your server guards it.',
  );
}
