// The flags that say who may use a server.
import { readFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { isLoopback, OriginPolicy } from '../../server/auth/origins.js';
import type { HandlerOptions } from '../../server/http/handler.js';
import { badInput } from '../../util/errors.js';
import { addSwitch, flag, repeatableList } from './flags.js';

export interface SecretFlags {
  readonly jwtSecret?: string;
  readonly jwtSecretFile?: string;
}

export interface AccessFlags extends SecretFlags {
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
  return addSwitch(addSecretFlags(command), '--allow-unauthenticated', 'listen beyond loopback without a secret')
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
): Promise<Pick<HandlerOptions, 'jwtSecret' | 'corsOrigins' | 'allowedHosts'>> {
  const { host, allowHost = [], corsOrigin: corsOrigins } = flags;
  const jwtSecret = await readSecret(flags);
  if (jwtSecret !== undefined) new (await import('../../server/auth/tokens.js')).Tokens(jwtSecret);
  else if (!isLoopback(host) && !flags.allowUnauthenticated) {
    throw badInput(
      `Without a secret, anyone who can reach ${host || 'this machine'} could read and change the data. ` +
        'Set TALLYQL_JWT_SECRET (--jwt-secret) to require tokens, or TALLYQL_ALLOW_UNAUTHENTICATED=true ' +
        '(--allow-unauthenticated) if the network is trusted.',
    );
  }
  const isName = /^[a-z][\w.-]*$/i.test(host) && !isLoopback(host);
  const options = { jwtSecret, corsOrigins, allowedHosts: isName ? [host, ...allowHost] : allowHost };
  new OriginPolicy(options, jwtSecret !== undefined);
  return options;
}
