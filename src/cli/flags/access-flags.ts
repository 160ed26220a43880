// The flags that say who may use a server.
import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { isLoopback, OriginPolicy } from '../../server/auth/origins.js';
import { checkTokenOptions, needsToken, type TokenOptions } from '../../server/auth/token-options.js';
import type { HandlerOptions } from '../../server/http/handler.js';
import { badInput } from '../../util/errors.js';
import { addSwitch, flag, repeatableList } from './flags.js';

export interface SecretFlags {
  readonly jwtSecret?: string;
  readonly jwtSecretFile?: string;
}

export interface AccessFlags extends SecretFlags, Omit<TokenOptions, 'jwtSecret'> {
  readonly allowUnauthenticated?: boolean;
  readonly allowHost?: string[];
  readonly corsOrigin?: string[];
}

/** The secret has no argument parser, because Commander prints any value that a parser rejects. */
export function addSecretFlags(command: Command): Command {
  return command
    .addOption(flag('--jwt-secret <secret>', 'what tokens are signed with, of 32 bytes or more'))
    .addOption(flag('--jwt-secret-file <file>', 'a file that holds the secret').conflicts('jwtSecret'));
}

export function addAccessFlags(command: Command): Command {
  addSecretFlags(command)
    .addOption(flag('--jwks-url <url>', "accept tokens signed with an identity provider's keys, which are there"))
    .addOption(flag('--jwt-issuer <iss>', "the issuer that a provider's tokens must have"))
    .addOption(flag('--jwt-audience <aud>', "the audience that a provider's tokens must have"))
    .addOption(
      flag('--pin-claim <dimension=claim>', "pin a provider's tokens by this claim").argParser(repeatableList),
    );
  addSwitch(command, '--require-pin', 'refuse tokens that have neither a pin nor the scope admin');
  return addSwitch(command, '--allow-unauthenticated', 'listen beyond loopback without a secret')
    .addOption(flag('--allow-host <names>', 'other names that the server is reached by').argParser(repeatableList))
    .addOption(
      flag('--cors-origin <origins>', 'origins whose web pages may call the server').argParser(repeatableList),
    );
}

export async function readSecret({ jwtSecret, jwtSecretFile }: SecretFlags): Promise<string | undefined> {
  if (jwtSecretFile === undefined) return jwtSecret;
  const text = await readFile(jwtSecretFile, 'utf8').catch(({ code }) => {
    throw badInput(`Cannot read the file given to --jwt-secret-file (${code}). Check its path and permissions.`);
  });
  return text.trim();
}

/** Validates the access flags as the server would, but before a port is opened or a file is loaded. */
export async function readAccess(
  flags: AccessFlags & { readonly host: string },
): Promise<Pick<HandlerOptions, keyof TokenOptions | 'corsOrigins' | 'allowedHosts'>> {
  const { host, allowHost = [], corsOrigin: corsOrigins } = flags;
  const { jwksUrl, jwtIssuer, jwtAudience, pinClaim, requirePin } = flags;
  const tokens = { jwtSecret: await readSecret(flags), jwksUrl, jwtIssuer, jwtAudience, pinClaim, requirePin };
  checkTokenOptions(tokens);
  if (!needsToken(tokens) && !isLoopback(host) && !flags.allowUnauthenticated) {
    throw badInput(
      `Without a secret, anyone who can reach ${host || 'this machine'} could read and change the data. ` +
        'Set TALLYQL_JWT_SECRET (--jwt-secret) to require tokens, or TALLYQL_ALLOW_UNAUTHENTICATED=true ' +
        '(--allow-unauthenticated) if the network is trusted.',
    );
  }
  const isName = /^[a-z][\w.-]*$/i.test(host) && !isLoopback(host);
  const options = { ...tokens, corsOrigins, allowedHosts: isName ? [host, ...allowHost] : allowHost };
  new OriginPolicy(options, needsToken(tokens));
  return options;
}
